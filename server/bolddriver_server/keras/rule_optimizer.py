"""One of the engine's rules as a Keras optimizer: each variable is a network of its own, [1, size]."""

import math
from typing import Any, ClassVar

import keras
from keras import ops

from bolddriver_models.core.tensors import Tensor, Tree
from bolddriver_models.methods.optimizers import OPTIMIZERS
from bolddriver_models.methods.optimizers.base import Clock, Rule
from bolddriver_models.methods.state import Point


class RuleOptimizer(keras.optimizers.Optimizer):
    """Takes the fields of the job spec's optimizer of the same name, and Keras' own options."""

    kind: ClassVar[str]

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
        place = self._get_variable_index(variable)
        # An embedding's gradient is sparse.
        gradient = ops.convert_to_tensor(gradient, variable.dtype, sparse=False)
        weights, gradient = (ops.reshape(each, (1, -1)) for each in (variable, gradient))
        point = Point(weights, ops.zeros_like(weights[:, :1]), None, gradient)
        rate = ops.cast(learning_rate, variable.dtype)
        change, memory = self._rule.update(point, rate, self._recall(place), self.clock(place))
        if not self.settings.rate:
            change *= rate
        self._remember(place, memory)
        self.assign_add(variable, ops.reshape(change, variable.shape))

    def clock(self, place: int) -> Clock:
        return Clock(self.iterations, None)

    def clear_momentum(self) -> None:
        for place in range(len(self._memories)):
            self._remember(place, self._rule.without_momentum(self._recall(place)))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | self.settings.model_dump(exclude={"type", "learning_rate"})

    def _add_memory(self, place: int, variable: keras.Variable) -> list[keras.Variable]:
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
        leaves = [ops.convert_to_tensor(each) for each in self._memories[place]]
        return keras.tree.pack_sequence_as(self._rule.init(ops.zeros((1, 1))), leaves)

    def _remember(self, place: int, memory: Tree) -> None:
        for variable, value in zip(self._memories[place], keras.tree.flatten(memory), strict=True):
            self.assign(variable, value)
