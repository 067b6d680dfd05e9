"""The negative log-likelihood of softmax outputs, also known as categorical cross-entropy."""

from ...core.shapes import Outputs
from ...core.tensors import ops
from .base import Loss


class LogLikelihood(Loss):
    """The loss is −ln y, where y is the probability of the true class."""

    needs_output = "softmax"

    def terms(self, logits: Outputs, targets: Outputs) -> Outputs:
        return -targets * ops.log_softmax(logits)

    def whitened(self, logits: Outputs) -> Outputs:
        return ops.stop_gradient(ops.sqrt(ops.softmax(logits))) * ops.log_softmax(logits)
