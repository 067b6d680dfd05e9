from keras import ops

from ..backend import Tensor
from ..engine.objective import Point
from ..engine.state import choose, dot
from .line_search import LineSearchMethod, secant


class BFGS(LineSearchMethod):
    """Searches along −Bg, and updates the inverse Hessian's estimate: B ← (I − ρsyᵀ) B (I − ρysᵀ) + ρssᵀ."""

    def blank(self, weights: Tensor) -> Tensor:
        networks, size = weights.shape
        return ops.broadcast_to(ops.eye(size, dtype=weights.dtype), (networks, size, size))

    def direction(self, here: Point, known: Tensor) -> Tensor:
        return -_apply(known, here.gradient)

    def learn(self, known: Tensor, here: Point, there: Point) -> Tensor:
        step, change, curved = secant(here, there)
        rho, mapped = 1 / dot(step, change), _apply(known, change)
        half = rho * ((1 + rho * dot(change, mapped)) / 2 * step - mapped)
        return choose(
            curved, known + half[:, :, None] * step[:, None] + step[:, :, None] * half[:, None], known
        )


def _apply(matrices: Tensor, vectors: Tensor) -> Tensor:
    return ops.sum(matrices * vectors[:, None], axis=2)
