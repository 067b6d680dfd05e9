from ...core.tensors import Tensor, ops
from .base import Loss


class Tweedie(Loss):
    """Σ 2 (√t − √y)² / √y, half the deviance of amounts whose variance is their mean to the power 1.5.

    Those are sums of a Poisson number of gamma amounts, and so often exactly 0.
    """

    needs_output = "exponential"
    metric = "tweedie_deviance"
    suits_classes = False

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        return 2 * ops.square(ops.sqrt(targets) * ops.exp(-logits / 4) - ops.exp(logits / 4))

    def whitened(self, logits: Tensor) -> Tensor:
        return 4 * ops.exp(logits / 4)
