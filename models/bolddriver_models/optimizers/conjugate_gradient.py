from typing import NamedTuple

from keras import ops

from ..backend import Tensor
from ..engine.objective import Point
from ..engine.state import dot, for_each_network
from .line_search import LineSearchMethod


class Heading(NamedTuple):
    direction: Tensor
    gradient: Tensor
    """Where that direction was taken from."""
    descent: Tensor
    """The step times that gradient."""


class ConjugateGradient(LineSearchMethod):
    """d ← −g + βd with Polak and Ribière's β = g·(g − p) / p·p, restarted from −g where β < 0."""

    flatness = 0.1

    def blank(self, weights: Tensor) -> Heading:
        return Heading(ops.zeros_like(weights), ops.ones_like(weights), for_each_network(weights))

    def direction(self, here: Point, known: Heading) -> Tensor:
        direction = self._conjugate(here, known)
        # The first try expects the fall that the last step promised. Uphill, it is no step, which restarts.
        return direction * ops.maximum(known.descent / dot(direction, here.gradient), 0)

    def learn(self, known: Heading, here: Point, there: Point) -> Heading:
        descent = dot(there.weights - here.weights, here.gradient)
        return Heading(self._conjugate(here, known), here.gradient, descent)

    def _conjugate(self, here: Point, known: Heading) -> Tensor:
        beta = dot(here.gradient, here.gradient - known.gradient) / dot(known.gradient, known.gradient)
        return ops.maximum(beta, 0) * known.direction - here.gradient
