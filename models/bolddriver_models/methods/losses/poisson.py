"""The Poisson loss, for counts and rates."""

from ...core.shapes import Outputs
from ...core.tensors import ops
from .base import Loss


class Poisson(Loss):
    """The loss is Σ [t ln(t / y) − t + y], half the deviance of counts t whose variance is their mean y."""

    needs_output = "exponential"
    metric = "poisson_deviance"
    suits_classes = False

    def terms(self, logits: Outputs, targets: Outputs) -> Outputs:
        log_targets = ops.log(ops.where(targets > 0, targets, ops.ones_like(targets)))
        return targets * (log_targets - logits) - targets + ops.exp(logits)

    def whitened(self, logits: Outputs) -> Outputs:
        return 2 * ops.exp(logits / 2)
