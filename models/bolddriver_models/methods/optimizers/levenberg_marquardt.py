"""Levenberg-Marquardt: Newton's method with the Gauss-Newton matrix for the Hessian (Marquardt 1963)."""

from typing import Literal

from ...core.settings import NonNegative
from ...core.shapes import Matrices, Weights
from ..state import Objective
from .newton import Newton


class LevenbergMarquardt(Newton):
    """Damped Newton steps with the Gauss-Newton matrix."""

    type: Literal["levenberg_marquardt"] = "levenberg_marquardt"  # type: ignore[assignment]
    damping: NonNegative = 0.001
    """What is added to the matrix's diagonal on each step's first try."""

    def matrix(self, objective: Objective, weights: Weights) -> Matrices:
        """Gives a matrix that never curves downwards, and needs only first derivatives."""
        return objective.gauss_newton(weights)
