from dataclasses import dataclass

from bolddriver_answers.outcomes import StopReason

from ...core.tensors import Tensor, ops
from ..state import State
from .base import Callback, Context, Logs, Wait


@dataclass(frozen=True)
class Stall(Callback[Wait]):
    """Ends a cascade's stage when the loss has not fallen by a `share` of itself for `patience` epochs."""

    share: Tensor
    patience: Tensor = 8.0

    def start(self, state: State, context: Context) -> tuple[State, Wait]:
        return state, Wait.begin(state)

    def review(self, state: State, memory: Wait, logs: Logs, context: Context) -> tuple[State, Wait]:
        wait = memory.after(logs["train_loss"], self.share * ops.abs(logs["train_loss"]))
        return state.stop(wait.epochs >= self.patience, StopReason.STALLED), wait
