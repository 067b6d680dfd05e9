"""Nonlinear conjugate gradients, by the formula of Polak and Ribière.

Steepest descent zigzags in a narrow valley. Adding a share of the last direction to the new gradient avoids
that, and needs only two more vectors of memory.
"""

from typing import ClassVar, Literal, NamedTuple

from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tensor, dot, full_column, ops
from ..state import Point
from .base import OptimizerSettings
from .line_search import LineSearch


class LastDirection(NamedTuple):
    """What the next direction is built from."""

    direction: Weights
    """The last direction."""
    gradient: Weights
    """The gradient where that direction began."""
    descent: PerNetwork
    """The dot product of the last step with that gradient: the change in the objective that the step
    promised.
    """


class ConjugateGradient(OptimizerSettings, LineSearch[LastDirection]):
    """Polak-Ribière conjugate gradients with restarts."""

    full_batch = curvature = True
    type: Literal["conjugate_gradient"] = "conjugate_gradient"

    flatness: ClassVar[float] = 0.1
    """Directions stay conjugate only if each line search ends close to its minimum."""

    def first_estimate(self, weights: Weights) -> LastDirection:
        return LastDirection(ops.zeros_like(weights), ops.ones_like(weights), full_column(weights))

    def direction(self, here: Point, estimate: LastDirection) -> Weights:
        """Searches along d ← −g + βd, where β = g·(g − p) / p·p for the previous gradient p. If β < 0 it
        restarts from −g.
        """
        direction = self._conjugate(here, estimate)
        # The direction is scaled so that its slope promises the same fall as the last step's did. One that
        # leads uphill is scaled to 0, which makes the line search restart.
        return direction * ops.maximum(estimate.descent / dot(direction, here.gradient), 0)

    def learn(self, estimate: LastDirection, here: Point, there: Point) -> LastDirection:
        descent = dot(there.weights - here.weights, here.gradient)
        return LastDirection(self._conjugate(here, estimate), here.gradient, descent)

    def _conjugate(self, here: Point, last: LastDirection) -> Tensor:
        beta = dot(here.gradient, here.gradient - last.gradient) / dot(last.gradient, last.gradient)
        return ops.maximum(beta, 0) * last.direction - here.gradient
