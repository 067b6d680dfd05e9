"""The interface of a loss.

A loss takes logits, the output units' values before their activation, and applies that itself. So it can use
a form that stays exact where a sigmoid or a softmax saturates.

Several networks train at once, so `Outputs` has the axes networks, rows and output units. Class targets come
one-hot, or as a single 0 or 1 for one sigmoid output. With several targets, one that a row lacks is NaN, and
adds nothing to the loss.
"""

from dataclasses import dataclass
from typing import ClassVar, Literal

from bolddriver_answers.results import MetricName

from ...core.shapes import Outputs, PerNetwork, PerRow
from ...core.tensors import ops

Output = Literal["linear", "sigmoid", "softmax", "exponential"]


@dataclass(frozen=True)
class Loss:
    """A loss, together with the activation of the output units that it is used with."""

    activation: str
    several_targets: bool = False
    """Whether the outputs stand for several targets, which may have gaps. Only then are those masked."""

    needs_output: ClassVar[Output | None] = None
    """The only output activation that it works with, or None if any will do."""
    metric: ClassVar[MetricName] = "rmse"
    """The metric of a regression that this loss lowers, and that the job is then scored by."""
    suits_classes: ClassVar[bool] = True
    """Whether it can train a classifier."""
    smooth: ClassVar[bool] = True
    """Whether it has the second derivatives that Newton's method and its kin rely on."""
    additive: ClassVar[bool] = True
    """Whether it is a sum over rows, and so can be computed a chunk of rows at a time."""
    noisy_tolerance: ClassVar[float] = 0.1
    """By what share it may rise from one noisy epoch to the next in healthy training. It is the bold driver's
    default tolerance. With a smaller one, a lucky epoch gets all later ones undone until the rate is gone.

    Of the values from 0.03 to 1, this one and the squared error's did best on made-up regressions and
    classifications, with batches of 16 and dropout.
    """

    def terms(self, logits: Outputs, targets: Outputs) -> Outputs:
        """Gives the loss of each output in each row."""
        raise NotImplementedError

    def whitened(self, logits: Outputs) -> Outputs:
        """Gives values whose Jacobian J makes JᵀJ the Gauss-Newton matrix of this loss.

        J is taken with respect to the weights. For the squared error these values are just the outputs. For
        another loss they are scaled, so that their slope is the square root of its expected curvature.
        """
        raise NotImplementedError

    def known_terms(self, logits: Outputs, targets: Outputs) -> Outputs:
        """Gives `terms`, with 0 for a gap."""
        if not self.several_targets:
            return self.terms(logits, targets)
        # The NaN must go before the formula meets it, or it would reach the gradient whatever came after.
        is_gap = ops.isnan(targets)
        terms = self.terms(logits, ops.where(is_gap, ops.zeros_like(targets), targets))
        return ops.where(is_gap, ops.zeros_like(terms), terms)

    def total(self, logits: Outputs, targets: Outputs, shares: PerRow) -> PerNetwork:
        """Gives the weighted sum of the rows' losses, where `shares` holds each row's weight."""
        return ops.sum(ops.sum(self.known_terms(logits, targets), axis=2) * shares, axis=1, keepdims=True)

    def is_right(self, logits: Outputs, targets: Outputs) -> PerRow:
        """Tells for each row whether the likeliest class is the true one, or what share of its labels are."""
        if self.several_targets:
            known = ops.cast(ops.logical_not(ops.isnan(targets)), logits.dtype)
            right = ops.cast(ops.equal(logits > 0, targets > 0.5), logits.dtype)
            return ops.sum(right * known, axis=2) / ops.sum(known, axis=2)
        if targets.shape[2] == 1:
            return ops.equal(logits[:, :, 0] > 0, targets[:, :, 0] > 0.5)
        if self.activation == "linear":
            # Predictions clip linear outputs like this to get probabilities, so ties fall the same way here.
            logits = ops.clip(logits, 1e-7, 1.0)
        return ops.equal(ops.argmax(logits, axis=2), ops.argmax(targets, axis=2))

    def activate(self, logits: Outputs) -> Outputs:
        """Applies the output activation."""
        if self.activation == "exponential":
            return ops.exp(logits)
        return logits if self.activation == "linear" else getattr(ops, self.activation)(logits)
