from keras import ops

from ..backend import Tensor, Tree
from ..engine.objective import Point
from ..engine.randomness import normal
from .method import Clock, Rule


class Langevin(Rule):
    """Δw = −ηg + noise · noise_decay^t · N(0, 1) in epoch t (Rögnvaldsson 1994)."""

    def update(self, point: Point, rate: Tensor, memory: Tree, clock: Clock) -> tuple[Tensor, Tree]:
        gradient = point.gradient
        size = self.settings.noise * self.settings.noise_decay ** ops.cast(clock.epoch, gradient.dtype)
        return size * normal(clock.key, gradient.shape[1:], gradient.dtype) - rate * gradient, memory
