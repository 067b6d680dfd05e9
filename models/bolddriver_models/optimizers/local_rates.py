from typing import NamedTuple

from keras import ops

from ..backend import Tensor
from ..engine.objective import Point
from .method import Clock, Rule


class Gains(NamedTuple):
    gains: Tensor
    previous: Tensor


class LocalRates(Rule):
    """Δw = −η · gain · g. Each gain grows while its gradient keeps its sign, and shrinks when that flips.

    The rates are gains on η so that a callback that changes η scales them all.
    """

    def init(self, weights: Tensor) -> Gains:
        return Gains(ops.ones_like(weights), ops.zeros_like(weights))

    def update(self, point: Point, rate: Tensor, memory: Gains, clock: Clock) -> tuple[Tensor, Gains]:
        agreement = ops.sign(point.gradient) * ops.sign(memory.previous)
        gains = ops.where(agreement > 0, memory.gains * self.settings.increase, memory.gains)
        gains = ops.clip(ops.where(agreement < 0, gains * self.settings.decrease, gains), 1e-6, 1e6)
        return -rate * gains * point.gradient, Gains(gains, point.gradient)
