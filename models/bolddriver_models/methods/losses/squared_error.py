from ...core.tensors import Tensor, ops
from .base import Loss


class SquaredError(Loss):
    """½ Σ (target − y)²"""

    wander = 0.4  # It can come close to 0.

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        return 0.5 * ops.square(self.activate(logits) - targets)

    def whitened(self, logits: Tensor) -> Tensor:
        return self.activate(logits)
