from ...core.tensors import Tensor, ops
from .base import Loss


class AbsoluteError(Loss):
    """Σ |target − y|, which is least at the median."""

    metric = "mae"
    suits_classes = False
    smooth = False

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        return ops.abs(self.activate(logits) - targets)
