from typing import Literal, NamedTuple

from ...core.tensors import Tensor, dot, for_each_network, ops
from ..state import Point
from .base import OptimizerSettings
from .line_search import LineSearch


class ConjugateGradient(OptimizerSettings):
    """Polak-Ribière conjugate gradients with restarts."""

    full_batch = curvature = True
    type: Literal["conjugate_gradient"] = "conjugate_gradient"

    def build(self) -> "ConjugateSearch":
        return ConjugateSearch()


class Heading(NamedTuple):
    direction: Tensor
    gradient: Tensor
    """Where that direction was taken from."""
    descent: Tensor
    """The step times that gradient."""


class ConjugateSearch(LineSearch[Heading]):
    """d ← −g + βd with Polak and Ribière's β = g·(g − p) / p·p, restarted from −g where β < 0."""

    flatness = 0.1

    def first_estimate(self, weights: Tensor) -> Heading:
        return Heading(ops.zeros_like(weights), ops.ones_like(weights), for_each_network(weights))

    def direction(self, here: Point, estimate: Heading) -> Tensor:
        direction = self._conjugate(here, estimate)
        # The first try expects the fall that the last step promised. Uphill, it is no step, which restarts.
        return direction * ops.maximum(estimate.descent / dot(direction, here.gradient), 0)

    def learn(self, estimate: Heading, here: Point, there: Point) -> Heading:
        descent = dot(there.weights - here.weights, here.gradient)
        return Heading(self._conjugate(here, estimate), here.gradient, descent)

    def _conjugate(self, here: Point, last: Heading) -> Tensor:
        beta = dot(here.gradient, here.gradient - last.gradient) / dot(last.gradient, last.gradient)
        return ops.maximum(beta, 0) * last.direction - here.gradient
