"""Newton's method with damping.

A plain Newton step jumps to the stationary point of a quadratic model of the objective. Far from a minimum
that may be a saddle, or far outside where the model holds. Adding λ to the Hessian's diagonal turns the step
towards plain descent and shortens it, so λ is raised until the step leads downhill.

Several networks take their steps side by side. Each keeps its first try that leads downhill, and the tries go
on until all have one.
"""

from typing import Literal

from ...core.settings import NonNegative
from ...core.shapes import Matrices, Weights
from ...core.tensors import Tensor, Tree, backend, choose, full_column, ops
from ..state import Objective, Point
from .base import OptimizerSettings
from .descent import Descent

DAMPING_GROWTH = 5.0
"""Each failed try multiplies λ by this."""
MOST_DAMPINGS_TRIED = 30
"""After so many tries λ has grown by 20 orders of magnitude, and the network has stalled."""


class Newton(OptimizerSettings, Descent[Tree]):
    """Damped Newton steps with the exact Hessian."""

    full_batch = curvature = dense_matrix = True
    type: Literal["newton"] = "newton"
    damping: NonNegative = 0.01
    """What is added to the matrix's diagonal on each step's first try."""

    def matrix(self, objective: Objective, weights: Weights) -> Matrices:
        """Gives H, the curvature that the step is solved with. Levenberg-Marquardt puts another here."""
        return objective.hessian(weights)

    def search(self, objective: Objective, here: Point, known: Tree) -> tuple[Point, Tree, Tensor]:
        """Gives a lower point or else `here`, then `known`, and for each network whether every try failed.

        The step is −(H + λI)⁻¹ g. λ starts at `damping`, and grows until H + λI is positive definite and the
        objective falls. `known` is what a method carries from step to step, which here is nothing.
        """
        matrix = self.matrix(objective, here.weights)
        identity = ops.eye(matrix.shape[1], dtype=matrix.dtype)
        # A damping of 0 could never grow, so it first jumps to a value that is small beside the diagonal.
        floor = 1e-9 * ops.max(ops.abs(matrix * identity), axis=(1, 2))[:, None] + 1e-30

        def failed(accepted: Point) -> Tensor:
            return ops.logical_not(accepted.value < here.value)

        def attempt(carry: tuple[Point, Tensor, Tensor]) -> tuple[Point, Tensor, Tensor]:
            accepted, damping, tries = carry
            # A matrix that is not positive definite gives NaN, which never counts as lower.
            step = backend.cholesky_solve(matrix + damping[:, :, None] * identity, here.gradient)
            trial = objective.evaluate(here.weights - step)
            accepted = choose(ops.logical_and(failed(accepted), trial.value < here.value), trial, accepted)
            return accepted, ops.maximum(damping * DAMPING_GROWTH, floor), tries + 1

        def goes_on(carry: tuple[Point, Tensor, Tensor]) -> Tensor:
            accepted, _, tries = carry
            return ops.logical_and(ops.any(failed(accepted)), tries < MOST_DAMPINGS_TRIED)

        first_damping = full_column(here.weights) + self.damping
        there, _, _ = backend.while_loop(goes_on, attempt, (here, first_damping, ops.zeros((), "int32")))
        return there, known, failed(there)
