"""The squared error, for a regression that should predict the mean."""

from ...core.shapes import Outputs
from ...core.tensors import ops
from .base import Loss


class SquaredError(Loss):
    """The loss is ½ Σ (t − y)², for targets t and outputs y."""

    noisy_tolerance = 0.4  # This loss can come close to 0, where a small rise is a large share.

    def terms(self, logits: Outputs, targets: Outputs) -> Outputs:
        return 0.5 * ops.square(self.activate(logits) - targets)

    def whitened(self, logits: Outputs) -> Outputs:
        return self.activate(logits)
