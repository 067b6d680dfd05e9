from ...core.tensors import Tensor, ops
from .base import Loss


class Poisson(Loss):
    """Σ [t ln(t / y) − t + y], half the deviance of counts whose variance is their mean."""

    needs_output = "exponential"
    metric = "poisson_deviance"
    suits_classes = False

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        log_targets = ops.log(ops.where(targets > 0, targets, ops.ones_like(targets)))
        return targets * (log_targets - logits) - targets + ops.exp(logits)

    def whitened(self, logits: Tensor) -> Tensor:
        return 2 * ops.exp(logits / 2)
