from dataclasses import dataclass
from typing import Literal

from ...core.settings import NonNegative, Portion, Positive
from ...core.tensors import Tensor, Tree, ops
from ..randomness import normal
from ..state import Point
from .base import Clock, OptimizerSettings, Rule


class Langevin(OptimizerSettings):
    """Gradient descent plus Gaussian noise that fades."""

    type: Literal["langevin"] = "langevin"
    learning_rate: Positive = 0.05
    noise: NonNegative = 0.003
    """The noise's standard deviation in the first epoch."""
    noise_decay: Portion = 0.95

    def build(self) -> "LangevinRule":
        return LangevinRule(self.noise, self.noise_decay)


@dataclass(frozen=True)
class LangevinRule(Rule[Tree]):
    """Δw = −ηg + noise · noise_decay^t · N(0, 1) in epoch t (Rögnvaldsson 1994)."""

    noise: Tensor
    noise_decay: Tensor

    def update(self, point: Point, rate: Tensor, memory: Tree, clock: Clock) -> tuple[Tensor, Tree]:
        gradient = point.gradient
        size = self.noise * self.noise_decay ** ops.cast(clock.epoch, gradient.dtype)
        return size * normal(clock.key, gradient.shape[1:], gradient.dtype) - rate * gradient, memory
