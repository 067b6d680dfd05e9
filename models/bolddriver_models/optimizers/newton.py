from keras import ops

from .. import backend
from ..backend import Tensor, Tree
from ..engine.curvature import hessian
from ..engine.objective import Objective, Point
from ..engine.state import choose, for_each_network
from .descent import Descent

DAMPING_GROWTH = 5.0
MOST_TRIES = 30


class Newton(Descent):
    """Δw = −(H + λI)⁻¹ g. λ starts at `damping`, and grows until H + λI is positive definite and E falls."""

    def matrix(self, objective: Objective, weights: Tensor) -> Tensor:
        return hessian(objective, weights)

    def search(self, objective: Objective, here: Point, known: Tree) -> tuple[Point, Tree, Tensor]:
        matrix = self.matrix(objective, here.weights)
        identity = ops.eye(matrix.shape[1], dtype=matrix.dtype)
        floor = 1e-9 * ops.max(ops.abs(matrix * identity), axis=(1, 2))[:, None] + 1e-30

        def failed(best: Point) -> Tensor:
            return ops.logical_not(best.value < here.value)

        def attempt(carry: tuple[Point, Tensor, Tensor]) -> tuple[Point, Tensor, Tensor]:
            best, damping, tries = carry
            step = backend.cholesky_solve(matrix + damping[:, :, None] * identity, here.gradient)
            trial = objective.evaluate(here.weights - step)
            best = choose(ops.logical_and(failed(best), trial.value < here.value), trial, best)
            return best, ops.maximum(damping * DAMPING_GROWTH, floor), tries + 1

        there = backend.while_loop(
            lambda carry: ops.logical_and(ops.any(failed(carry[0])), carry[2] < MOST_TRIES),
            attempt,
            (here, for_each_network(here.weights) + self.settings.damping, ops.zeros((), "int32")),
        )[0]
        return there, known, failed(there)
