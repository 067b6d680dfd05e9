"""A warning for a bold driver that had not found its learning rate when training ended.

The bold driver is a callback that raises the rate after each epoch that lowers the loss. When an epoch raises
the loss by more than a tolerance, it undoes that epoch and cuts the rate. If it never had to do so, the rate
was too low all along, and the model is probably undertrained.
"""

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import StopReason

from ..core.findings import TrainingFinding
from ..core.tensors import ops
from ..methods.callbacks.bold_driver import Accepted, BoldDriver
from ..methods.state import State
from ..spec import Spec
from .divergence import LossTrend

NEXT_TO_NOTHING = 0.01
"""This share of the first epoch's loss counts as no loss left, or as no gain. It is a rule of thumb."""


def climbing_findings(spec: Spec, state: State, trend: LossTrend, reason: StopReason) -> list[Finding]:
    """Warn if none of one model's networks had an epoch undone. `state` and `trend` are that model's alone.

    There is no warning if next to no loss is left, or if early stopping ended the training after a real gain.
    """
    driver = spec.callback(BoldDriver)
    if driver is None or driver.increase == 1:
        return []
    (memory,) = (each for each in state.callbacks if isinstance(each, Accepted))
    (first,), (last,) = trend.first, trend.last
    has_loss_left = last > NEXT_TO_NOTHING * first
    was_fast_enough = reason == StopReason.EARLY_STOPPING and last < (1 - NEXT_TO_NOTHING) * first
    if ops.any(memory.undone > 0) or not has_loss_left or was_fast_enough:
        return []
    rate = float(ops.max(state.rate))
    detail = (
        f"The bold driver was still climbing when training ended: the rate went from {spec.optimizer.rate:g} "
        f"to {rate:.3g} and never proved too high, so the model is undertrained. Start from a far "
        "higher `learning_rate`: the driver brings one that is too high down in a few epochs."
    )
    return [TrainingFinding.RATE_STILL_CLIMBING.finding(detail)]
