"""Quickprop, which treats the objective as a parabola in each weight alone (Fahlman 1988).

Two gradients and the step between them fix that parabola, and the weight jumps to its bottom.
"""

from typing import Literal, NamedTuple

from ...core.settings import Growth, Positive
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import ops
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo


class LastStep(NamedTuple):
    """The previous step, and the gradient that it was taken from."""

    change: Weights
    gradient: Weights


class Quickprop(OptimizerSettings, Rule[LastStep]):
    """A jump to the minimum of a parabola fitted for each weight."""

    full_batch = True
    type: Literal["quickprop"] = "quickprop"
    learning_rate: Positive = 0.05
    max_growth: Growth = 1.75

    def init(self, weights: Weights) -> LastStep:
        return LastStep(ops.zeros_like(weights), ops.zeros_like(weights))

    def update(
        self, point: Point, rate: PerNetwork, memory: LastStep, step_info: StepInfo
    ) -> tuple[Weights, LastStep]:
        """The step is d · g / (p − g), for the previous step d and the previous gradient p.

        A step is at most `max_growth` times the previous one. It is just that long where the parabola has no
        bottom ahead. Plain descent is added while the previous step still leads downhill, and it starts a
        weight that stood still.
        """
        step, previous = memory
        gradient = point.gradient
        # Where the gradient has not changed, a 1 avoids dividing by 0. Such a step is capped below, or is 0.
        fall = ops.where(ops.equal(previous, gradient), ops.ones_like(gradient), previous - gradient)
        growth = gradient / fall
        keeps_sign = ops.sign(gradient) * ops.sign(previous) > 0
        steepens = ops.logical_and(keeps_sign, ops.abs(gradient) >= ops.abs(previous))
        is_capped = ops.logical_or(steepens, ops.abs(growth) > self.max_growth)
        change = ops.where(is_capped, self.max_growth * step, growth * step)
        descends = ops.logical_or(ops.sign(gradient) * ops.sign(step) < 0, ops.equal(step, 0))
        change = ops.where(descends, change - rate * gradient, change)
        return change, LastStep(change, gradient)

    def without_momentum(self, memory: LastStep) -> LastStep:
        return memory._replace(change=ops.zeros_like(memory.change))
