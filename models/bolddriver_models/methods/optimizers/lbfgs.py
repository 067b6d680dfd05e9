"""L-BFGS, a quasi-Newton method that estimates the curvature from its last few steps alone (Nocedal 1980).

It holds no matrix of weights × weights, and so suits networks of any size.
"""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tensor, choose, dot, full_column, ops
from ..state import Point
from .base import OptimizerSettings
from .bfgs import Vectors, project
from .line_search import LineSearch, secant


class Pairs(NamedTuple):
    """The last steps, and how each changed the gradient, oldest first. Unused places hold zeros."""

    steps: Vectors
    changes: Vectors
    scale: PerNetwork
    """The multiple of the identity that the estimate of the inverse Hessian starts from."""


class LBFGS(OptimizerSettings, LineSearch[Pairs]):
    """BFGS from the last few steps only, for networks of any size."""

    full_batch = curvature = True
    type: Literal["lbfgs"] = "lbfgs"
    memory: Annotated[int, Field(ge=1, le=100)] = 10
    """How many steps it remembers."""

    @property
    def copies_of_weights(self) -> int:
        return super().copies_of_weights + 4 * self.memory

    def first_estimate(self, weights: Weights) -> Pairs:
        zeros = ops.zeros((weights.shape[0], self.memory, weights.shape[1]), weights.dtype)
        return Pairs(zeros, zeros, full_column(weights, 1))

    def direction(self, here: Point, estimate: Pairs) -> Weights:
        """Searches along the direction that BFGS would take, had it seen only the last `memory` steps.

        The textbook computes that by the two-loop recursion. Each of those loops amounts to a triangular
        system (Byrd, Nocedal and Schnabel 1994), which is solved here in one operation.
        """
        steps, changes, scale = estimate
        products = ops.einsum("kip,kjp->kij", steps, changes)
        identity = ops.eye(self.memory, dtype=products.dtype)
        diagonal = ops.sum(products * identity, axis=2)
        # A pair that is still empty gets a 1 on the diagonal, so that the system can be solved.
        triangle = ops.triu(products) + identity * ops.cast(ops.equal(diagonal, 0), products.dtype)[:, None]
        first = _solve(triangle, project(steps, here.gradient), lower=False)
        rest = scale * (here.gradient - _combine(changes, first))
        second = _solve(ops.swapaxes(triangle, 1, 2), diagonal * first - project(changes, rest), lower=True)
        return -rest - _combine(steps, second)

    def learn(self, estimate: Pairs, here: Point, there: Point) -> Pairs:
        step, change, curved = secant(here, there)
        steps = ops.concatenate([estimate.steps[:, 1:], step[:, None]], axis=1)
        changes = ops.concatenate([estimate.changes[:, 1:], change[:, None]], axis=1)
        return choose(curved, Pairs(steps, changes, dot(step, change) / dot(change, change)), estimate)


def _combine(vectors: Vectors, amounts: Tensor) -> Tensor:
    """Sums each network's vectors, each times its amount."""
    return ops.sum(vectors * amounts[:, :, None], axis=1)


def _solve(triangle: Tensor, values: Tensor, *, lower: bool) -> Tensor:
    """Solves one triangular system for each network."""
    return ops.solve_triangular(triangle, values[:, :, None], lower=lower)[:, :, 0]
