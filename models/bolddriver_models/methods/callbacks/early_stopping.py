"""Early stopping: end training when a monitored value no longer improves, and keep the best epoch.

`EarlyStopping` is what a person sets, and `KeepBest` is what the compiled loop runs, for many networks at
once. It records each network's best weights in `state.best`, and whoever ends the run takes them from there.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bolddriver_answers.outcomes import StopReason

from ...core.partial import FromRecipe
from ...core.settings import NonNegative, Patience
from ...core.tensors import Tensor, choose, ops
from ..state import REASON_CODES, EpochWeights, State
from .base import OWN, Callback, Context, Logs, Monitor, MonitorSettings, Wait, monitored


class EarlyStopping(MonitorSettings):
    """Stop when the monitored value no longer improves, and keep the best epoch's weights."""

    type: Literal["early_stopping"] = "early_stopping"
    patience: FromRecipe[Patience]
    """How many epochs to wait for an improvement. The default recipe waits a share of the epochs. The
    others wait 20 with mini-batches, 50 with full batches and 400 for a cascade. With `first_epochs` it is
    the first round's, and grows as the rounds do."""
    min_delta: NonNegative = 0.0
    """The least improvement that restarts the count."""

    def build(self) -> "KeepBest":
        # Only a float can differ between the networks of one run.
        return KeepBest(self.monitor, float(self.patience), self.min_delta)


class BestSoFar(NamedTuple):
    """What early stopping remembers of each network."""

    wait: Wait
    """How long the value has gone without improving by `min_delta`."""
    value: Tensor
    """The best value. Any improvement makes an epoch the best, even one too small to restart the count."""


@dataclass(frozen=True)
class KeepBest(Callback[BestSoFar]):
    """Early stopping in the loop. With endless patience it only tracks the best epoch."""

    monitor: Monitor = "validation_loss"
    patience: Tensor = math.inf
    min_delta: Tensor = 0.0
    by_network: bool = False
    """Whether each network keeps its own best epoch, and not the one that is best for its whole model."""

    def start(self, state: State, context: Context) -> tuple[State, BestSoFar]:
        wait = Wait.begin(state)
        return state, BestSoFar(wait, value=wait.mark)  # Both start at infinity.

    def review(
        self, state: State, memory: BestSoFar, logs: Logs, context: Context
    ) -> tuple[State, BestSoFar]:
        value = monitored(logs, self.monitor, OWN if self.by_network else "")
        # An accuracy, or a loss from before the last step, can look fine when the weights are not.
        is_finite = ops.not_equal(state.reason, REASON_CODES[StopReason.DIVERGED])
        is_best = ops.logical_and(value < memory.value, is_finite)
        weights = context.optimizer.result(state.weights, state.memory)
        now = EpochWeights(weights, ops.broadcast_to(state.epoch, state.best.epoch.shape))
        state = state._replace(best=choose(is_best, now, state.best))

        wait = memory.wait.after(monitored(logs, self.monitor), self.min_delta)
        state = state.stop(wait.epochs >= self.patience, StopReason.EARLY_STOPPING)
        return state, BestSoFar(wait, ops.where(is_best, value, memory.value))
