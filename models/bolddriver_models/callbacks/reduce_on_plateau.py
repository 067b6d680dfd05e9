from keras import ops

from ..engine.state import State
from .callback import Callback, Entry, Wait


class ReduceOnPlateau(Callback):
    """Multiplies the rate by `factor` after `patience` epochs without a gain, down to `min_factor`."""

    def start(self, state: State) -> tuple[State, Wait]:
        return state, Wait.begin(state)

    def review(self, state: State, memory: Wait, entry: Entry) -> tuple[State, Wait]:
        wait = memory.after(self.monitored(entry))
        stalled = wait.epochs >= self.settings.patience
        state = state._replace(rate=ops.where(stalled, state.rate * self.settings.factor, state.rate))
        lowest = state.rate <= self.initial_rate * self.settings.min_factor * (1 + 1e-5)
        wait = wait._replace(epochs=ops.where(stalled, 0 * wait.epochs, wait.epochs))
        return state.stop(ops.logical_and(stalled, lowest), "min_rate"), wait
