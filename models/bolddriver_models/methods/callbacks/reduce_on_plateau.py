"""A learning rate that is cut whenever a monitored value has stopped improving."""

from dataclasses import dataclass
from typing import Literal

from bolddriver_answers.outcomes import StopReason

from ...core.settings import Patience, Shrinkage
from ...core.shapes import PerNetwork
from ...core.tensors import ops
from ..state import State
from .base import Callback, Context, Logs, Monitor, MonitorSettings, Wait, monitored


class ReduceOnPlateau(MonitorSettings):
    """Lower the rate when the monitored value stalls, and stop when it has fallen to `min_factor`."""

    sets_rate = True
    type: Literal["reduce_on_plateau"] = "reduce_on_plateau"
    patience: Patience = 10
    factor: Shrinkage = 0.5
    min_factor: Shrinkage = 1 / 128

    def build(self) -> "PlateauCallback":
        return PlateauCallback(self.monitor, float(self.patience), self.factor, self.min_factor)


@dataclass(frozen=True)
class PlateauCallback(Callback[Wait]):
    """Cuts the rate by `factor` after `patience` epochs without improvement, and then waits anew."""

    monitor: Monitor
    patience: PerNetwork
    factor: PerNetwork
    min_factor: PerNetwork

    def start(self, state: State, context: Context) -> tuple[State, Wait]:
        return state, Wait.begin(state)

    def review(self, state: State, memory: Wait, logs: Logs, context: Context) -> tuple[State, Wait]:
        wait = memory.after(monitored(logs, self.monitor))
        stalled = wait.epochs >= self.patience
        state = state._replace(rate=ops.where(stalled, state.rate * self.factor, state.rate))
        # The margin allows for rounding in the repeated multiplication.
        lowest = state.rate <= context.initial_rate * self.min_factor * (1 + 1e-5)
        wait = wait._replace(epochs=ops.where(stalled, 0 * wait.epochs, wait.epochs))
        return state.stop(ops.logical_and(stalled, lowest), StopReason.MIN_RATE), wait
