"""The rule that ends each phase of cascade correlation. A spec cannot list it among its callbacks."""

from dataclasses import dataclass

from bolddriver_answers.outcomes import StopReason

from ...core.shapes import PerNetwork
from ...core.tensors import ops
from ..state import State
from .base import Callback, Context, Logs, Wait


@dataclass(frozen=True)
class Stall(Callback[Wait]):
    """Stops a network whose training loss has not fallen by a `share` of itself for `patience` epochs."""

    share: PerNetwork
    patience: PerNetwork = 8.0

    def start(self, state: State, context: Context) -> tuple[State, Wait]:
        return state, Wait.begin(state)

    def review(self, state: State, memory: Wait, logs: Logs, context: Context) -> tuple[State, Wait]:
        wait = memory.after(logs["train_loss"], self.share * ops.abs(logs["train_loss"]))
        return state.stop(wait.epochs >= self.patience, StopReason.STALLED), wait
