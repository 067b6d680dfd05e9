from ...core.tensors import Tensor, ops
from .base import Loss


class CrossEntropy(Loss):
    """−Σ [t ln y + (1 − t) ln(1 − y)]"""

    needs_output = "sigmoid"

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        return ops.softplus(logits) - targets * logits

    def whitened(self, logits: Tensor) -> Tensor:
        return ops.stop_gradient(ops.sqrt(ops.sigmoid(logits) * ops.sigmoid(-logits))) * logits
