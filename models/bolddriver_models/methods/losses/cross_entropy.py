"""Binary cross-entropy, for sigmoid outputs that each give a probability of their own."""

from ...core.shapes import Outputs
from ...core.tensors import ops
from .base import Loss


class CrossEntropy(Loss):
    """The loss is −Σ [t ln y + (1 − t) ln(1 − y)], for targets t and outputs y."""

    needs_output = "sigmoid"

    def terms(self, logits: Outputs, targets: Outputs) -> Outputs:
        return ops.softplus(logits) - targets * logits

    def whitened(self, logits: Outputs) -> Outputs:
        return ops.stop_gradient(ops.sqrt(ops.sigmoid(logits) * ops.sigmoid(-logits))) * logits
