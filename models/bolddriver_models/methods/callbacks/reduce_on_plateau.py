"""A learning rate that is cut whenever a monitored value has stopped improving."""

from typing import Literal, Self

from bolddriver_answers.outcomes import StopReason

from ...core.settings import Patience, Shrinkage
from ...core.tensors import ops
from ..state import State
from .base import Callback, Context, Logs, MonitorSettings, Wait, monitored


class ReduceOnPlateau(MonitorSettings, Callback[Wait]):
    """Lower the rate when the monitored value stalls, and stop when it has fallen to `min_factor`."""

    sets_rate = True
    type: Literal["reduce_on_plateau"] = "reduce_on_plateau"
    patience: Patience = 10
    factor: Shrinkage = 0.5
    min_factor: Shrinkage = 1 / 128

    def build(self) -> Self:
        # Only a float can differ between the networks of one run.
        return self.model_copy(update={"patience": float(self.patience)})

    def start(self, state: State, context: Context) -> tuple[State, Wait]:
        return state, Wait.begin(state)

    def review(self, state: State, memory: Wait, logs: Logs, context: Context) -> tuple[State, Wait]:
        """Cuts the rate by `factor` after `patience` epochs without improvement, and then waits anew."""
        wait = memory.after(monitored(logs, self.monitor))
        stalled = wait.epochs >= self.patience
        state = state._replace(rate=ops.where(stalled, state.rate * self.factor, state.rate))
        # The margin allows for rounding in the repeated multiplication.
        lowest = state.rate <= context.initial_rate * self.min_factor * (1 + 1e-5)
        wait = wait._replace(epochs=ops.where(stalled, 0 * wait.epochs, wait.epochs))
        return state.stop(ops.logical_and(stalled, lowest), StopReason.MIN_RATE), wait
