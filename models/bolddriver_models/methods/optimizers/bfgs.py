"""BFGS, a quasi-Newton method that learns the inverse Hessian from how the gradient changes.

It needs no second derivatives, but holds a matrix of weights × weights. `lbfgs.py` does without that.
"""

from typing import Annotated, Literal

from ...core.shapes import Matrices, Weights
from ...core.tensors import Tensor, choose, dot, ops
from ..state import Point
from .base import OptimizerSettings
from .line_search import LineSearch, secant

Vectors = Annotated[Tensor, "networks vectors weights"]
"""Several vectors as long as the weights, for each network."""


class BFGS(OptimizerSettings, LineSearch[Matrices]):
    """Line searches along a direction from a full estimate of the inverse Hessian."""

    full_batch = curvature = dense_matrix = True
    type: Literal["bfgs"] = "bfgs"

    def first_estimate(self, weights: Weights) -> Matrices:
        networks, size = weights.shape
        return ops.broadcast_to(ops.eye(size, dtype=weights.dtype), (networks, size, size))

    def direction(self, here: Point, estimate: Matrices) -> Weights:
        """Searches along −Bg, where B estimates the inverse Hessian and starts as the identity.

        After a step s that changed the gradient by y, B ← (I − ρsyᵀ) B (I − ρysᵀ) + ρssᵀ, with ρ = 1 / s·y.
        """
        return -project(estimate, here.gradient)

    def learn(self, estimate: Matrices, here: Point, there: Point) -> Matrices:
        step, change, curved = secant(here, there)
        rho = 1 / dot(step, change)
        mapped = project(estimate, change)
        # Multiplied out, the update is B + hsᵀ + shᵀ for this h, which needs no product of two matrices.
        half = rho * ((1 + rho * dot(change, mapped)) / 2 * step - mapped)
        updated = estimate + half[:, :, None] * step[:, None] + step[:, :, None] * half[:, None]
        return choose(curved, updated, estimate)


def project(vectors: Vectors, onto: Weights) -> Annotated[Tensor, "networks vectors"]:
    """Gives the dot product of each of a network's vectors with `onto`."""
    return ops.sum(vectors * onto[:, None], axis=2)
