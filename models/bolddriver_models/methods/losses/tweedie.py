"""The Tweedie loss, for amounts that are often exactly 0, such as insurance claims."""

from ...core.shapes import Outputs
from ...core.tensors import ops
from .base import Loss


class Tweedie(Loss):
    """The loss is Σ 2 (√t − √y)² / √y, for targets t and outputs y.

    That is half the deviance of amounts whose variance is their mean to the power 1.5. Such an amount is the
    sum of a Poisson number of gamma amounts.
    """

    needs_output = "exponential"
    metric = "tweedie_deviance"
    suits_classes = False

    def terms(self, logits: Outputs, targets: Outputs) -> Outputs:
        return 2 * ops.square(ops.sqrt(targets) * ops.exp(-logits / 4) - ops.exp(logits / 4))

    def whitened(self, logits: Outputs) -> Outputs:
        return 4 * ops.exp(logits / 4)
