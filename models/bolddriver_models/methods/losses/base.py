from dataclasses import dataclass
from typing import ClassVar, Literal

from bolddriver_answers.results import MetricName

from ...core.tensors import Tensor, ops

Output = Literal["linear", "sigmoid", "softmax", "exponential"]


@dataclass(frozen=True)
class Loss:
    """A function of logits and targets, both [K, rows, outputs]."""

    activation: str
    """The output units'."""

    needs_output: ClassVar[Output | None] = None
    metric: ClassVar[MetricName] = "rmse"
    """The metric of a regression that it lowers."""
    suits_classes: ClassVar[bool] = True
    smooth: ClassVar[bool] = True
    """Whether it has the second derivatives that optimizers with curvature go by."""
    additive: ClassVar[bool] = True
    """Whether it is a sum over rows, and so can be computed a chunk at a time."""
    wander: ClassVar[float] = 0.1
    """By what share of itself it may rise from one noisy epoch to the next, when all is well."""

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError

    def whitened(self, logits: Tensor) -> Tensor:
        """Values whose Jacobian J makes JᵀJ the Gauss-Newton matrix of this loss."""
        raise NotImplementedError

    def total(self, logits: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        """[K, 1]: the rows' losses, each times its share."""
        return ops.sum(ops.sum(self.terms(logits, targets), axis=2) * shares, axis=1, keepdims=True)

    def is_right(self, logits: Tensor, targets: Tensor) -> Tensor:
        """[K, rows]: whether the likeliest class is the true one."""
        if targets.shape[2] == 1:
            return ops.equal(logits[:, :, 0] > 0, targets[:, :, 0] > 0.5)
        if self.activation == "linear":
            logits = ops.clip(logits, 1e-7, 1.0)
        return ops.equal(ops.argmax(logits, axis=2), ops.argmax(targets, axis=2))

    def activate(self, logits: Tensor) -> Tensor:
        if self.activation == "exponential":
            return ops.exp(logits)
        return logits if self.activation == "linear" else getattr(ops, self.activation)(logits)
