"""The bold driver: a learning rate that grows until an epoch does harm (Battiti 1989).

After each epoch the objective is measured on all training rows. If it fell, the rate grows a little. If it
rose by more than the tolerance, the epoch is undone and the rate is cut sharply. In between, nothing changes.
"""

from typing import ClassVar, Literal, NamedTuple

from bolddriver_answers.outcomes import StopReason

from ...core.partial import FromRecipe
from ...core.settings import Growth, NonNegative, Shrinkage
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tensor, Tree, choose, full_column, ops
from ..state import State
from .base import Callback, CallbackSettings, Context, Logs

SMALLEST_RATE = 1e-12
"""A network stops as stalled if even a rate this low raises the objective."""
LARGEST_RATE = 1e12
"""This keeps the rate finite on a surface that falls for ever."""
NOISELESS_TOLERANCE = 1e-4
"""The tolerance for full batches, where only rounding can raise the objective by chance."""


class Accepted(NamedTuple):
    """The state after the last epoch that was kept, to go back to."""

    weights: Weights
    memory: Tree
    """The optimizer's memory at that time."""
    value: PerNetwork
    """The objective at those weights."""
    undone: PerNetwork
    """How many epochs have been undone so far. `fitting/climbing.py` reads it."""


class BoldDriver(CallbackSettings, Callback[Accepted]):
    """Raise the rate while the objective falls; undo an epoch that raises it, and lower the rate."""

    sets_rate = True
    type: Literal["bold_driver"] = "bold_driver"
    increase: Growth = 1.05
    decrease: Shrinkage = 0.5
    tolerance: FromRecipe[NonNegative]
    """The relative rise that is put up with: 1e-4 for full batches without noise; otherwise 0.1, or 0.4
    for `squared_error`."""

    reports: ClassVar = ("objective", "rejected")

    def drive(self, rate: PerNetwork, before: PerNetwork, after: PerNetwork) -> tuple[Tensor, Tensor]:
        """Gives the next rate, and whether to undo the epoch.

        `before` and `after` are the objective's values at the epoch's start and end.
        """
        # Some of Keras' losses can be negative, and the limit must still lie above the value.
        highest = before * (1 + self.tolerance * ops.sign(before))
        rejected = ~ops.logical_and(after <= highest, ops.isfinite(after))
        rate = ops.where(after < before, ops.minimum(rate * self.increase, LARGEST_RATE), rate)
        return ops.where(rejected, rate * self.decrease, rate), rejected

    def start(self, state: State, context: Context) -> tuple[State, Accepted]:
        value = context.objective.value(state.weights)
        return state, Accepted(state.weights, state.memory, value, undone=full_column(state.weights))

    def revise(self, state: State, memory: Accepted, context: Context) -> tuple[State, Accepted, Logs]:
        """Adapts the rate after each epoch, and undoes an epoch that raised the objective."""
        now = Accepted(state.weights, state.memory, context.objective.value(state.weights), memory.undone)
        rate, rejected = self.drive(state.rate, memory.value, now.value)
        # With its momentum, the optimizer would repeat the bad step for ever.
        at_rest = context.optimizer.without_momentum(memory.memory)
        kept = choose(rejected, memory._replace(memory=at_rest, undone=memory.undone + 1), now)
        state = state._replace(weights=kept.weights, memory=kept.memory, rate=rate)
        state = state.stop(ops.logical_and(rejected, rate < SMALLEST_RATE), StopReason.STALLED)
        return state, kept, {"objective": kept.value, "rejected": ops.cast(rejected, rate.dtype)}
