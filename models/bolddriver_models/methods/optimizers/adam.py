"""Adam, which scales the step of each weight by the recent size of its gradient (Kingma and Ba 2015)."""

from typing import Any, Literal, NamedTuple

from ...core.settings import NonNegative, Positive, Share
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import full_column, ops
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo
from .wrappers import Averaging, WeightDecay


class Moments(NamedTuple):
    """The running means of the gradient and of its square, and how many steps they cover."""

    mean: Weights
    square: Weights
    steps: PerNetwork


class Adam(OptimizerSettings, Rule[Moments]):
    """Steps scaled by running means of the gradient and its square."""

    type: Literal["adam"] = "adam"
    learning_rate: Positive = 0.001
    beta_1: Share = 0.9
    beta_2: Share = 0.999
    epsilon: Positive = 1e-7
    weight_decay: NonNegative = 0.0
    ema_momentum: Share = 0.0
    """Above 0, the model is a running mean of the weights, which keeps this share of itself at each step."""

    def build(self) -> Rule[Any]:
        return Averaging(WeightDecay(self.rule(), self.weight_decay), self.ema_momentum)

    def rule(self) -> Rule[Any]:
        """Gives the rule that the wrappers surround. Muon puts another in its place."""
        return self

    def init(self, weights: Weights) -> Moments:
        return Moments(ops.zeros_like(weights), ops.zeros_like(weights), full_column(weights))

    def update(
        self, point: Point, rate: PerNetwork, memory: Moments, step_info: StepInfo
    ) -> tuple[Weights, Moments]:
        """The step is −η m / (√v + ε), with running means m of g and v of g². It corrects their bias as Keras
        does.
        """
        steps = memory.steps + 1
        mean = memory.mean + (point.gradient - memory.mean) * (1 - self.beta_1)
        square = memory.square + (point.gradient * point.gradient - memory.square) * (1 - self.beta_2)
        unbiased = rate * ops.sqrt(1 - self.beta_2**steps) / (1 - self.beta_1**steps)
        return -unbiased * mean / (ops.sqrt(square) + self.epsilon), Moments(mean, square, steps)

    def without_momentum(self, memory: Moments) -> Moments:
        return memory._replace(mean=ops.zeros_like(memory.mean))
