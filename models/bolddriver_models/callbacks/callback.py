"""What the loop asks of a callback: pure functions of the state and of the callback's own memory."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from keras import ops

from ..backend import Tensor, Tree
from ..engine.objective import Objective
from ..engine.state import State, for_each_network
from ..optimizers import Method

Entry = dict[str, Tensor]
"""An epoch's line in the history."""


@dataclass(frozen=True)
class Callback:
    settings: Any
    objective: Objective
    """Over all training rows, without noise."""
    method: Method
    initial_rate: Tensor
    epochs: Tensor

    reports: ClassVar[tuple[str, ...]] = ()
    """The fields that `revise` adds to the history."""

    def start(self, state: State) -> tuple[State, Tree]:
        return state, ()

    def revise(self, state: State, memory: Tree) -> tuple[State, Tree, Entry]:
        """Before validation: may change the weights."""
        return state, memory, {}

    def review(self, state: State, memory: Tree, entry: Entry) -> tuple[State, Tree]:
        """After validation."""
        return state, memory

    def monitored(self, entry: Entry) -> Tensor:
        """The value that `settings.monitor` names, signed so that lower is better."""
        value = entry[self.settings.monitor]
        return -value if self.settings.monitor == "validation_accuracy" else value


class Schedule(Callback):
    """A rate that depends on the epoch alone."""

    def factor(self, epoch: Tensor) -> Tensor:
        """For an epoch counted from 0."""
        raise NotImplementedError

    def start(self, state: State) -> tuple[State, Tree]:
        return self.review(state, (), {})

    def review(self, state: State, memory: Tree, entry: Entry) -> tuple[State, Tree]:
        return state._replace(
            rate=self.initial_rate * self.factor(ops.cast(state.epoch, state.rate.dtype))
        ), memory


class Wait(NamedTuple):
    """How long a value has gone without improving."""

    mark: Tensor
    epochs: Tensor

    @classmethod
    def begin(cls, state: State) -> Self:
        return cls(for_each_network(state.weights, np.inf), for_each_network(state.weights))

    def after(self, value: Tensor, margin: Tensor = 0.0) -> "Wait":
        better = value + margin < self.mark
        return Wait(ops.where(better, value, self.mark), ops.where(better, 0 * self.epochs, self.epochs + 1))
