from ...core.tensors import Tensor, ops
from .base import Loss


class LogLikelihood(Loss):
    """−ln y of the true class"""

    needs_output = "softmax"

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        return -targets * ops.log_softmax(logits)

    def whitened(self, logits: Tensor) -> Tensor:
        return ops.stop_gradient(ops.sqrt(ops.softmax(logits))) * ops.log_softmax(logits)
