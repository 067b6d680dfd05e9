"""Local learning rates: each weight has a rate of its own.

A gradient that keeps its sign shows that the steps are too short, and one that flips shows that they
overshoot.
"""

from typing import Literal, NamedTuple

from ...core.settings import Growth, Positive, Shrinkage
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import ops
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo


class Gains(NamedTuple):
    """Each weight's multiple of the learning rate, and its previous gradient."""

    gains: Weights
    previous: Weights


class LocalRates(OptimizerSettings, Rule[Gains]):
    """One rate for each weight, which grows while its gradient keeps its sign."""

    full_batch = True
    type: Literal["local_rates"] = "local_rates"
    learning_rate: Positive = 0.05
    increase: Growth = 1.05
    decrease: Shrinkage = 0.5

    def init(self, weights: Weights) -> Gains:
        return Gains(ops.ones_like(weights), ops.zeros_like(weights))

    def update(
        self, point: Point, rate: PerNetwork, memory: Gains, step_info: StepInfo
    ) -> tuple[Weights, Gains]:
        """The step is −η · gain · g. Each gain grows while its gradient keeps its sign, and shrinks when that
        flips.

        The rates are held as gains on η, so that a callback that changes η scales them all. A gain stays
        between a millionth and a million.
        """
        agreement = ops.sign(point.gradient) * ops.sign(memory.previous)
        gains = ops.where(agreement > 0, memory.gains * self.increase, memory.gains)
        gains = ops.clip(ops.where(agreement < 0, gains * self.decrease, gains), 1e-6, 1e6)
        return -rate * gains * point.gradient, Gains(gains, point.gradient)
