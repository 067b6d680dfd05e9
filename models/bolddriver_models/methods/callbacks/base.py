"""The interface between the training loop and a callback.

Unlike a Keras callback, one of these runs inside the compiled loop, for many networks at once. So it cannot
change anything in place, or branch on a value. Its methods are pure functions of the run's state and of the
callback's own *memory*, a tuple of tensors that the loop carries for it.

`CallbackSettings` holds the fields that a person sets, and `Callback` the steps that the loop runs. Most
callbacks are one class with both bases.

At the end of an epoch the loop calls every `revise`, then validates, and then calls every `review`.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self

from ...core.settings import Settings
from ...core.shapes import PerNetwork
from ...core.tensors import Tensor, Tree, full_column, ops
from ..optimizers.base import Memory, Optimizer
from ..state import Objective, State

Monitor = Literal["validation_loss", "validation_accuracy", "train_loss"]
Logs = Mapping[str, Tensor]
"""The losses and other figures of one epoch, by their names in the job's history."""
OWN = "own_"
"""A monitored value is the mean over a model's networks. With this before its name, it is each one's own."""


class Context(NamedTuple):
    """What a callback may need that stays the same through a run."""

    objective: Objective
    """It covers all training rows, without dropout or other noise."""
    optimizer: Optimizer[Any]
    initial_rate: PerNetwork
    epochs: PerNetwork
    """How many epochs each network may train for."""


class Callback(Generic[Memory]):
    """The steps of a callback. A subclass must supply `start`, and overrides `revise` or `review`."""

    reports: ClassVar[tuple[str, ...]] = ()
    """The names of the values that `revise` adds to the history."""

    def start(self, state: State, context: Context) -> tuple[State, Memory]:
        """Gives the state to start from, and the first memory."""
        raise NotImplementedError

    def revise(self, state: State, memory: Memory, context: Context) -> tuple[State, Memory, Logs]:
        """Acts before validation, and so may change the weights that are validated.

        Gives the new state, the new memory, and a value for each name in `reports`.
        """
        return state, memory, {}

    def review(self, state: State, memory: Memory, logs: Logs, context: Context) -> tuple[State, Memory]:
        """Acts after validation, and gives the new state and memory.

        `logs` holds the values that can be monitored. Where several networks make one model, each has their
        mean.
        """
        return state, memory


class RateSchedule(Callback[Tree]):
    """A callback that sets the learning rate from the number of the epoch alone."""

    def factor(self, epoch: Tensor, epochs: Tensor) -> Tensor:
        """Gives the multiple of the initial rate for an epoch, counted from 0, in a run of `epochs`."""
        raise NotImplementedError

    def start(self, state: State, context: Context) -> tuple[State, Tree]:
        return self.review(state, (), {}, context)

    def review(self, state: State, memory: Tree, logs: Logs, context: Context) -> tuple[State, Tree]:
        factor = self.factor(*(ops.cast(each, state.rate.dtype) for each in (state.epoch, context.epochs)))
        return state._replace(rate=context.initial_rate * factor), memory


class CallbackSettings(Settings):
    """What a spec says about one callback."""

    type: str

    sets_rate: ClassVar[bool] = False
    """Whether it changes the learning rate. Two such callbacks would work against each other."""

    def build(self) -> Callback[Any] | None:
        """Gives what the loop runs: usually these settings themselves, or None if they act outside it."""
        return self if isinstance(self, Callback) else None


class MonitorSettings(CallbackSettings):
    """The settings of a callback that watches one value of the history."""

    monitor: Monitor = "validation_loss"
    """When left out, it is `validation_loss`, or `train_loss` if no rows are held out."""


def monitored(logs: Logs, monitor: Monitor, prefix: str = "") -> Tensor:
    """Gives the epoch's monitored value, with the sign that makes lower better. `prefix` may be `OWN`."""
    value = logs[prefix + monitor]
    return -value if monitor == "validation_accuracy" else value


class Wait(NamedTuple):
    """How long a value has gone without improving."""

    mark: PerNetwork
    """The value at its last improvement."""
    epochs: Tensor
    """How many epochs have passed since."""

    @classmethod
    def begin(cls, state: State) -> Self:
        return cls(full_column(state.weights, math.inf), full_column(state.weights))

    def after(self, value: PerNetwork, margin: PerNetwork = 0.0) -> "Wait":
        """Takes in one more epoch. It is an improvement if `value` is more than `margin` below the mark."""
        better = value + margin < self.mark
        return Wait(ops.where(better, value, self.mark), ops.where(better, 0 * self.epochs, self.epochs + 1))
