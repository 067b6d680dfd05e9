from typing import Literal

from ...core.tensors import Tensor, choose, dot, ops
from ..state import Point
from .base import OptimizerSettings
from .line_search import LineSearch, secant


class BFGS(OptimizerSettings):
    """Line searches along a direction from a full estimate of the inverse Hessian."""

    full_batch = curvature = dense_matrix = True
    type: Literal["bfgs"] = "bfgs"

    def build(self) -> "BFGSSearch":
        return BFGSSearch()


class BFGSSearch(LineSearch[Tensor]):
    """Searches along −Bg, and updates the inverse Hessian's estimate: B ← (I − ρsyᵀ) B (I − ρysᵀ) + ρssᵀ."""

    def first_estimate(self, weights: Tensor) -> Tensor:
        networks, size = weights.shape
        return ops.broadcast_to(ops.eye(size, dtype=weights.dtype), (networks, size, size))

    def direction(self, here: Point, estimate: Tensor) -> Tensor:
        return -project(estimate, here.gradient)

    def learn(self, estimate: Tensor, here: Point, there: Point) -> Tensor:
        step, change, curved = secant(here, there)
        rho = 1 / dot(step, change)
        mapped = project(estimate, change)
        half = rho * ((1 + rho * dot(change, mapped)) / 2 * step - mapped)
        updated = estimate + half[:, :, None] * step[:, None] + step[:, :, None] * half[:, None]
        return choose(curved, updated, estimate)


def project(vectors: Tensor, onto: Tensor) -> Tensor:
    """[K, n, P] and [K, P] give [K, n]."""
    return ops.sum(vectors * onto[:, None], axis=2)
