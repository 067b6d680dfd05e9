"""The losses, from logits and targets of shape [K, rows, outputs]."""

from dataclasses import dataclass
from typing import ClassVar

import keras
from keras import ops

from ..backend import Tensor


@dataclass(frozen=True)
class Loss:
    activation: str
    """The output units'."""

    additive: ClassVar[bool] = True
    """Whether it is a sum over rows, and so can be computed a chunk at a time."""

    def total(self, logits: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        """[K, 1]: the rows' losses, each times its share."""
        return ops.sum(ops.sum(self.terms(logits, targets), axis=2) * shares, axis=1, keepdims=True)

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError

    def whitened(self, logits: Tensor) -> Tensor:
        """Values whose Jacobian J makes JᵀJ the Gauss-Newton matrix of this loss."""
        raise NotImplementedError

    def is_right(self, logits: Tensor, targets: Tensor) -> Tensor:
        """[K, rows]: whether the likeliest class is the true one."""
        if logits.shape[2] == 1:
            return ops.equal(logits[:, :, 0] > 0, targets[:, :, 0] > 0.5)
        if self.activation == "linear":
            logits = ops.clip(logits, 1e-7, 1.0)
        return ops.equal(ops.argmax(logits, axis=2), ops.argmax(targets, axis=2))

    def activate(self, logits: Tensor) -> Tensor:
        return keras.activations.get(self.activation)(logits)


class SquaredError(Loss):
    """½ Σ (target − y)²"""

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        return 0.5 * ops.square(self.activate(logits) - targets)

    def whitened(self, logits: Tensor) -> Tensor:
        return self.activate(logits)


class CrossEntropy(Loss):
    """−Σ [t ln y + (1 − t) ln(1 − y)] for sigmoid outputs y"""

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        return ops.softplus(logits) - targets * logits

    def whitened(self, logits: Tensor) -> Tensor:
        return ops.stop_gradient(ops.sqrt(ops.sigmoid(logits) * ops.sigmoid(-logits))) * logits


class LogLikelihood(Loss):
    """−ln y of the true class, for softmax outputs y"""

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        return -targets * ops.log_softmax(logits)

    def whitened(self, logits: Tensor) -> Tensor:
        return ops.stop_gradient(ops.sqrt(ops.softmax(logits))) * ops.log_softmax(logits)


LOSSES = {"squared_error": SquaredError, "cross_entropy": CrossEntropy, "log_likelihood": LogLikelihood}
