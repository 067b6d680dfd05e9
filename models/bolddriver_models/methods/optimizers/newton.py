from dataclasses import dataclass
from typing import Literal

from ...core.settings import NonNegative
from ...core.tensors import Tensor, Tree, backend, choose, for_each_network, ops
from ..state import Objective, Point
from .base import OptimizerSettings
from .descent import Descent

DAMPING_GROWTH = 5.0
MOST_TRIES = 30


class Newton(OptimizerSettings):
    """Damped Newton steps with the exact Hessian."""

    full_batch = curvature = dense_matrix = True
    type: Literal["newton"] = "newton"
    damping: NonNegative = 0.01
    """What is added to the matrix's diagonal on each step's first try."""

    def build(self) -> "NewtonSearch":
        return NewtonSearch(self.damping)


@dataclass(frozen=True)
class NewtonSearch(Descent[Tree]):
    """Δw = −(H + λI)⁻¹ g. λ starts at `damping`, and grows until H + λI is positive definite and E falls."""

    damping: Tensor

    def matrix(self, objective: Objective, weights: Tensor) -> Tensor:
        return objective.hessian(weights)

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
            (here, for_each_network(here.weights) + self.damping, ops.zeros((), "int32")),
        )[0]
        return there, known, failed(there)
