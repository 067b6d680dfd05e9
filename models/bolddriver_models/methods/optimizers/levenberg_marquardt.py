"""Levenberg-Marquardt: Newton's method with the Gauss-Newton matrix for the Hessian (Marquardt 1963)."""

from typing import Literal

from ...core.settings import NonNegative
from ...core.shapes import Matrices, Weights
from ..state import Objective
from .base import OptimizerSettings
from .newton import NewtonSearch


class LevenbergMarquardt(OptimizerSettings):
    """Damped Newton steps with the Gauss-Newton matrix."""

    full_batch = curvature = dense_matrix = True
    type: Literal["levenberg_marquardt"] = "levenberg_marquardt"
    damping: NonNegative = 0.001
    """What is added to the matrix's diagonal on each step's first try."""

    def build(self) -> "GaussNewtonSearch":
        return GaussNewtonSearch(self.damping)


class GaussNewtonSearch(NewtonSearch):
    """Takes damped Newton steps with a matrix that never curves downwards, and needs only first
    derivatives.
    """

    def matrix(self, objective: Objective, weights: Weights) -> Matrices:
        return objective.gauss_newton(weights)
