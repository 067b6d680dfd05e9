from ..backend import Tensor
from ..engine.curvature import gauss_newton
from ..engine.objective import Objective
from .newton import Newton


class LevenbergMarquardt(Newton):
    """Newton's method with the Gauss-Newton matrix, which never curves downwards (Marquardt 1963)."""

    def matrix(self, objective: Objective, weights: Tensor) -> Tensor:
        return gauss_newton(objective, weights)
