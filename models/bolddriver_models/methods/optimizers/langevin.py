"""Langevin updating: noise on the weights helps them off plateaus early on (Rögnvaldsson 1994)."""

from typing import Literal

from ...core.settings import NonNegative, Portion, Positive
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tree, ops
from ..randomness import normal
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo


class Langevin(OptimizerSettings, Rule[Tree]):
    """Gradient descent plus Gaussian noise that fades."""

    type: Literal["langevin"] = "langevin"
    learning_rate: Positive = 0.05
    noise: NonNegative = 0.003
    """The noise's standard deviation in the first epoch."""
    noise_decay: Portion = 0.95

    def update(
        self, point: Point, rate: PerNetwork, memory: Tree, step_info: StepInfo
    ) -> tuple[Weights, Tree]:
        """In epoch t, the step is −ηg + noise · noise_decay^t · N(0, 1)."""
        gradient = point.gradient
        size = self.noise * self.noise_decay ** ops.cast(step_info.epoch, gradient.dtype)
        return size * normal(step_info.key, gradient.shape[1:], gradient.dtype) - rate * gradient, memory
