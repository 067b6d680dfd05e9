from typing import Any, NamedTuple

from keras import ops

from ..backend import Tensor, Tree
from ..engine.state import State, choose
from .callback import Callback, Entry

SMALLEST_RATE = 1e-12
LARGEST_RATE = 1e12


class Accepted(NamedTuple):
    weights: Tensor
    memory: Tree
    value: Tensor


def drive(settings: Any, rate: Tensor, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
    """The next rate, and whether to undo the epoch that took the objective from `before` to `after`."""
    rejected = ~ops.logical_and(after <= before * (1 + settings.tolerance), ops.isfinite(after))
    rate = ops.where(after < before, ops.minimum(rate * settings.increase, LARGEST_RATE), rate)
    return ops.where(rejected, rate * settings.decrease, rate), rejected


class BoldDriver(Callback):
    """Raises the rate while E falls; undoes an epoch that raises E, and lowers the rate (Battiti 1989)."""

    reports = ("objective", "rejected")

    def start(self, state: State) -> tuple[State, Accepted]:
        return state, Accepted(state.weights, state.memory, self.objective.value(state.weights))

    def revise(self, state: State, memory: Accepted) -> tuple[State, Accepted, Entry]:
        now = Accepted(state.weights, state.memory, self.objective.value(state.weights))
        rate, rejected = drive(self.settings, state.rate, memory.value, now.value)
        # With its momentum, the optimizer would repeat the bad step for ever.
        kept = choose(rejected, memory._replace(memory=self.method.without_momentum(memory.memory)), now)
        state = state._replace(weights=kept.weights, memory=kept.memory, rate=rate)
        state = state.stop(ops.logical_and(rejected, rate < SMALLEST_RATE), "stalled")
        return state, kept, {"objective": kept.value, "rejected": ops.cast(rejected, rate.dtype)}
