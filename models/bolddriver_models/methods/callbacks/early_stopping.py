import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from bolddriver_answers.outcomes import StopReason

from ...core.partial import FromRecipe
from ...core.settings import NonNegative, Patience
from ...core.tensors import Tensor, choose, ops
from ..state import REASON_CODES, Snapshot, State
from .base import Callback, Context, Logs, Monitor, MonitorSettings, Wait, monitored

FAR_BEHIND = 2
"""A validation loss, as a multiple of a rival's."""
CATCHING_UP = 0.25
"""The least fall that counts from far behind, as a share of the loss that is left."""


class EarlyStopping(MonitorSettings):
    """Stop when the monitored value no longer improves, and keep the best epoch's weights."""

    type: Literal["early_stopping"] = "early_stopping"
    patience: FromRecipe[Patience]
    """In epochs: 20 for mini-batches, 50 for full batches and 400 for a cascade."""
    min_delta: NonNegative = 0.0
    """The least improvement that restarts the count."""

    def build(self) -> "KeepBest":
        return KeepBest(self.monitor, float(self.patience), self.min_delta)


class Record(NamedTuple):
    wait: Wait
    value: Tensor


@dataclass(frozen=True)
class KeepBest(Callback[Record]):
    """With endless patience it only tracks the best epoch."""

    monitor: Monitor = "validation_loss"
    patience: Tensor = math.inf
    min_delta: Tensor = 0.0
    rival: Tensor = math.inf
    """The validation loss to beat. Far behind it, an overfitted network has half the patience."""

    def start(self, state: State, context: Context) -> tuple[State, Record]:
        wait = Wait.begin(state)
        return state, Record(wait, wait.mark)

    def review(self, state: State, memory: Record, logs: Logs, context: Context) -> tuple[State, Record]:
        value = monitored(logs, self.monitor)
        # An accuracy, or a loss from before the last step, can look fine when the weights are not.
        is_finite = ops.not_equal(state.reason, REASON_CODES[StopReason.DIVERGED])
        is_best = ops.logical_and(value < memory.value, is_finite)
        weights = context.optimizer.result(state.weights, state.memory)
        now = Snapshot(weights, ops.broadcast_to(state.epoch, state.best.epoch.shape))
        state = state._replace(best=choose(is_best, now, state.best))

        # A running mean of the weights lags, so one that learns fast also looks overfitted for a while.
        is_behind = ops.logical_and(logs["train_loss"] < self.rival, value > FAR_BEHIND * self.rival)
        margin = ops.where(is_behind, ops.maximum(CATCHING_UP * value, self.min_delta), self.min_delta)
        patience = ops.where(is_behind, self.patience / 2, self.patience)
        wait = memory.wait.after(value, margin)
        state = state.stop(wait.epochs >= patience, StopReason.EARLY_STOPPING)
        return state, Record(wait, ops.where(is_best, value, memory.value))
