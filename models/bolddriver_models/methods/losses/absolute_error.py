"""The absolute error, for a regression that should predict the median."""

from ...core.shapes import Outputs
from ...core.tensors import ops
from .base import Loss


class AbsoluteError(Loss):
    """The loss is Σ |t − y|, for targets t and outputs y."""

    metric = "mae"
    suits_classes = False
    smooth = False

    def terms(self, logits: Outputs, targets: Outputs) -> Outputs:
        return ops.abs(self.activate(logits) - targets)
