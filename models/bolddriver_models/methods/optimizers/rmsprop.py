"""RMSProp, which divides each gradient by its recent size (Tieleman and Hinton 2012)."""

from typing import Any, Literal, NamedTuple

from ...core.settings import NonNegative, Positive, Share
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import is_used, ops
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo
from .wrappers import WeightDecay


class Means(NamedTuple):
    """The running means of the squared gradient and, if `centered`, of the gradient; and the last step, for
    momentum.
    """

    square: Weights
    mean: Weights
    velocity: Weights


class RMSProp(OptimizerSettings, Rule[Means]):
    """Steps divided by a running root mean square of the gradient."""

    type: Literal["rmsprop"] = "rmsprop"
    learning_rate: Positive = 0.001
    rho: Share = 0.9
    momentum: Share = 0.0
    epsilon: Positive = 1e-7
    centered: bool = False
    weight_decay: NonNegative = 0.0

    def build(self) -> Rule[Any]:
        return WeightDecay(self, self.weight_decay)

    def init(self, weights: Weights) -> Means:
        return Means(*(ops.zeros_like(weights) for _ in Means._fields))

    def update(
        self, point: Point, rate: PerNetwork, memory: Means, step_info: StepInfo
    ) -> tuple[Weights, Means]:
        """The step is −η g / √(v + ε), with a running mean v of g². Momentum and centring are as in Keras."""
        square, mean, velocity = memory
        spread = square = self.rho * square + (1 - self.rho) * point.gradient * point.gradient
        if self.centered:
            mean = self.rho * mean + (1 - self.rho) * point.gradient
            spread = ops.maximum(square - mean * mean, 0)
        change = -rate * point.gradient / ops.sqrt(spread + self.epsilon)
        if is_used(self.momentum):
            change = velocity = change + self.momentum * velocity
        return change, Means(square, mean, velocity)

    def without_momentum(self, memory: Means) -> Means:
        return memory._replace(velocity=ops.zeros_like(memory.velocity))
