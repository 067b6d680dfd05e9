"""The adapter that makes one of the service's update rules a Keras optimizer.

The service does not train with Keras' optimizers. Its own *rules* are pure functions: from the gradient and a
*memory*, such as RProp's step sizes, they compute a change of the weights and the next memory. They train
many networks at once, so their arrays have the shape (networks, weights).

Keras instead updates one variable at a time, and keeps state in variables of the optimizer. So each variable
is handed to the rule as a single network, of shape (1, size). Each array of its memory is kept in a Keras
variable, which lets Keras save and restore it.
"""

import math
from typing import Any, ClassVar

import keras
from keras import ops

from bolddriver_models.core.tensors import Tensor, Tree
from bolddriver_models.methods.optimizers import OPTIMIZERS
from bolddriver_models.methods.optimizers.base import Rule, StepInfo
from bolddriver_models.methods.state import Point


class RuleOptimizer(keras.optimizers.Optimizer):
    """The base class of the optimizers. A subclass only has to set `kind`.

    Args:
        learning_rate: A number or a Keras schedule. By default it is the rule's own, or 1 if that has none.
        **options: The fields of a spec's optimizer of this `kind`, and Keras' own options.
    """

    kind: ClassVar[str]
    """The optimizer's `type` in a job's spec."""

    def __init__(self, learning_rate: Any = None, **options: Any) -> None:
        kind = OPTIMIZERS[self.kind]
        settings = kind(**{name: options.pop(name) for name in kind.model_fields if name in options})
        rule = settings.build()
        assert isinstance(rule, Rule)
        default_rate = settings.rate or 1.0
        super().__init__(learning_rate=default_rate if learning_rate is None else learning_rate, **options)
        self.settings = settings
        self._rule = rule

    def build(self, variables: list[keras.Variable]) -> None:
        if self.built:
            return
        super().build(variables)
        self._memories = [self._add_memory(place, variable) for place, variable in enumerate(variables)]

    def update_step(self, gradient: Tensor, variable: keras.Variable, learning_rate: Tensor) -> None:
        """Applies the rule to one variable. Keras calls this for each of them, at every step."""
        place = self._get_variable_index(variable)
        # An embedding's gradient is sparse, and the rules need dense ones.
        gradient = ops.convert_to_tensor(gradient, variable.dtype, sparse=False)
        weights, gradient = (ops.reshape(each, (1, -1)) for each in (variable, gradient))
        # Keras does not tell an optimizer the loss, so a zero stands in for it.
        point = Point(weights, ops.zeros_like(weights[:, :1]), None, gradient)
        rate = ops.cast(learning_rate, variable.dtype)
        change, memory = self._rule.update(point, rate, self._recall(place), self.step_info(place))
        # A rule that sizes its own steps ignores the rate. Scaling them lets Keras' schedules work on it.
        if not self.settings.rate:
            change *= rate
        self._remember(place, memory)
        self.assign_add(variable, ops.reshape(change, variable.shape))

    def step_info(self, place: int) -> StepInfo:
        """Returns the epoch and the random key for the variable at this position."""
        return StepInfo(self.iterations, None)

    def clear_momentum(self) -> None:
        """Makes the rule forget its last step, as `BoldDriver` needs after undoing an epoch."""
        for place in range(len(self._memories)):
            self._remember(place, self._rule.without_momentum(self._recall(place)))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.settings.model_dump(exclude={"type", "learning_rate"})

    def _add_memory(self, place: int, variable: keras.Variable) -> list[keras.Variable]:
        """Adds a Keras variable for each array of the rule's memory of one of the model's variables."""

        def initial() -> list[Tensor]:
            return keras.tree.flatten(
                self._rule.init(ops.zeros((1, math.prod(variable.shape)), variable.dtype))
            )

        return [
            self.add_variable(
                leaf.shape,
                lambda *_, part=part, **__: initial()[part],
                variable.dtype,
                name=f"memory_{place}_{part}",
            )
            for part, leaf in enumerate(initial())
        ]

    def _recall(self, place: int) -> Tree:
        """Returns the memory of the variable at this position, in the structure that the rule expects."""
        leaves = [ops.convert_to_tensor(each) for each in self._memories[place]]
        return keras.tree.pack_sequence_as(self._rule.init(ops.zeros((1, 1))), leaves)

    def _remember(self, place: int, memory: Tree) -> None:
        """Stores the rule's new memory of the variable at this position."""
        for variable, value in zip(self._memories[place], keras.tree.flatten(memory), strict=True):
            self.assign(variable, value)
