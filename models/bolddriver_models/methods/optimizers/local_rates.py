from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...core.settings import Growth, Positive, Shrinkage
from ...core.tensors import Tensor, ops
from ..state import Point
from .base import Clock, OptimizerSettings, Rule


class LocalRates(OptimizerSettings):
    """One rate for each weight, which grows while its gradient keeps its sign."""

    full_batch = True
    type: Literal["local_rates"] = "local_rates"
    learning_rate: Positive = 0.05
    increase: Growth = 1.05
    decrease: Shrinkage = 0.5

    def build(self) -> "LocalRatesRule":
        return LocalRatesRule(self.increase, self.decrease)


class Gains(NamedTuple):
    gains: Tensor
    previous: Tensor


@dataclass(frozen=True)
class LocalRatesRule(Rule[Gains]):
    """Δw = −η · gain · g. Each gain grows while its gradient keeps its sign, and shrinks when that flips.

    The rates are gains on η so that a callback that changes η scales them all.
    """

    increase: Tensor
    decrease: Tensor

    def init(self, weights: Tensor) -> Gains:
        return Gains(ops.ones_like(weights), ops.zeros_like(weights))

    def update(self, point: Point, rate: Tensor, memory: Gains, clock: Clock) -> tuple[Tensor, Gains]:
        agreement = ops.sign(point.gradient) * ops.sign(memory.previous)
        gains = ops.where(agreement > 0, memory.gains * self.increase, memory.gains)
        gains = ops.clip(ops.where(agreement < 0, gains * self.decrease, gains), 1e-6, 1e6)
        return -rate * gains * point.gradient, Gains(gains, point.gradient)
