from keras import ops

from ..engine.state import State
from .callback import Callback, Entry, Wait


class Stall(Callback):
    """Stops when the training loss has not fallen by a `share` of itself for `patience` epochs."""

    def start(self, state: State) -> tuple[State, Wait]:
        return state, Wait.begin(state)

    def review(self, state: State, memory: Wait, entry: Entry) -> tuple[State, Wait]:
        wait = memory.after(entry["train_loss"], self.settings.share * ops.abs(entry["train_loss"]))
        return state.stop(wait.epochs >= self.settings.patience, "stalled"), wait
