from typing import NamedTuple

from keras import ops

from ..backend import Tensor
from ..engine.objective import Point
from .method import Clock, Rule


class LastStep(NamedTuple):
    change: Tensor
    gradient: Tensor


class Quickprop(Rule):
    """Δw = d · g / (p − g), the bottom of a parabola through the last two gradients (Fahlman 1988).

    A step is at most `max_growth` times the last, which it also is where the parabola has no bottom ahead.
    Plain descent is added while the last step still leads downhill, and starts a weight that stood still.
    """

    def init(self, weights: Tensor) -> LastStep:
        return LastStep(ops.zeros_like(weights), ops.zeros_like(weights))

    def update(self, point: Point, rate: Tensor, memory: LastStep, clock: Clock) -> tuple[Tensor, LastStep]:
        (step, previous), gradient, limit = memory, point.gradient, self.settings.max_growth
        growth = gradient / ops.where(
            ops.equal(previous, gradient), ops.ones_like(gradient), previous - gradient
        )
        steepens = ops.logical_and(
            ops.sign(gradient) * ops.sign(previous) > 0, ops.abs(gradient) >= ops.abs(previous)
        )
        change = ops.where(ops.logical_or(steepens, ops.abs(growth) > limit), limit * step, growth * step)
        descends = ops.logical_or(ops.sign(gradient) * ops.sign(step) < 0, ops.equal(step, 0))
        change = ops.where(descends, change - rate * gradient, change)
        return change, LastStep(change, gradient)

    def without_momentum(self, memory: LastStep) -> LastStep:
        return memory._replace(change=ops.zeros_like(memory.change))
