from keras import ops

from ..backend import Tensor
from ..engine.state import REASONS, Kept, State, choose
from .callback import Callback, Entry, Wait


class EarlyStopping(Callback):
    """Keeps the best epoch's weights, and stops after `patience` epochs without a gain of `min_delta`."""

    def start(self, state: State) -> tuple[State, tuple[Wait, Tensor]]:
        wait = Wait.begin(state)
        return state, (wait, wait.mark)

    def review(
        self, state: State, memory: tuple[Wait, Tensor], entry: Entry
    ) -> tuple[State, tuple[Wait, Tensor]]:
        (wait, record), value = memory, self.monitored(entry)
        # An accuracy, or a loss from before the last step, can look fine when the weights are not.
        is_best = ops.logical_and(value < record, ops.not_equal(state.reason, REASONS.index("diverged")))
        now = Kept(self.method.result(state), ops.broadcast_to(state.epoch, state.best.epoch.shape))
        wait = wait.after(value, self.settings.min_delta)
        state = state._replace(best=choose(is_best, now, state.best))
        return state.stop(wait.epochs >= self.settings.patience, "early_stopping"), (
            wait,
            ops.where(is_best, value, record),
        )
