"""What the loop asks of a callback: pure functions of the state and of the callback's own memory."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Self

from ...core.settings import Settings
from ...core.tensors import Tensor, Tree, for_each_network, ops
from ..optimizers.base import Memory, Optimizer
from ..state import Objective, State

Monitor = Literal["validation_loss", "validation_accuracy", "train_loss"]
Logs = Mapping[str, Tensor]
"""An epoch's values, by their names in the history."""


class Context(NamedTuple):
    """What stays the same through a run."""

    objective: Objective
    """Over all training rows, without noise."""
    optimizer: Optimizer[Any]
    initial_rate: Tensor
    epochs: Tensor


@dataclass(frozen=True)
class Callback(Generic[Memory]):
    reports: ClassVar[tuple[str, ...]] = ()
    """The fields that `revise` adds to the history."""

    def start(self, state: State, context: Context) -> tuple[State, Memory]:
        raise NotImplementedError

    def revise(self, state: State, memory: Memory, context: Context) -> tuple[State, Memory, Logs]:
        """Before validation: may change the weights."""
        return state, memory, {}

    def review(self, state: State, memory: Memory, logs: Logs, context: Context) -> tuple[State, Memory]:
        """After validation."""
        return state, memory


class Schedule(Callback[Tree]):
    """A rate that depends on the epoch alone."""

    def factor(self, epoch: Tensor, epochs: Tensor) -> Tensor:
        """For an epoch counted from 0."""
        raise NotImplementedError

    def start(self, state: State, context: Context) -> tuple[State, Tree]:
        return self.review(state, (), {}, context)

    def review(self, state: State, memory: Tree, logs: Logs, context: Context) -> tuple[State, Tree]:
        factor = self.factor(*(ops.cast(each, state.rate.dtype) for each in (state.epoch, context.epochs)))
        return state._replace(rate=context.initial_rate * factor), memory


class CallbackSettings(Settings):
    type: str

    sets_rate: ClassVar[bool] = False

    def build(self) -> Callback[Any] | None:
        """None where the loop has no part in it."""
        raise NotImplementedError


class MonitorSettings(CallbackSettings):
    monitor: Monitor = "validation_loss"


def monitored(logs: Logs, monitor: Monitor) -> Tensor:
    """Signed so that lower is better."""
    return -logs[monitor] if monitor == "validation_accuracy" else logs[monitor]


class Wait(NamedTuple):
    """How long a value has gone without improving."""

    mark: Tensor
    epochs: Tensor

    @classmethod
    def begin(cls, state: State) -> Self:
        return cls(for_each_network(state.weights, math.inf), for_each_network(state.weights))

    def after(self, value: Tensor, margin: Tensor = 0.0) -> "Wait":
        better = value + margin < self.mark
        return Wait(ops.where(better, value, self.mark), ops.where(better, 0 * self.epochs, self.epochs + 1))
