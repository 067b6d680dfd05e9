"""Weight decay and weight averaging, each as a wrapper around a `Rule`, which turns a gradient into a step.

A wrapper whose setting is 0 for every network changes nothing, and `is_used` then leaves its arithmetic out.
"""

from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self

from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tensor, full_column, is_used
from ..state import Point
from .base import Kernel, Memory, Rule, StepInfo


@dataclass(frozen=True)
class Wrapper(Rule[Memory]):
    """A rule that adds something to another. What it does not change, it passes on to that one."""

    rule: Rule[Any]

    @property
    def suits_interpreting(self) -> bool:
        return self.rule.suits_interpreting

    def for_kernels(self, kernels: tuple[Kernel, ...]) -> Self:
        return replace(self, rule=self.rule.for_kernels(kernels))


@dataclass(frozen=True)
class WeightDecay(Wrapper[Memory]):
    """Adds −η · strength · w to every step. Unlike an L2 penalty, it bypasses the rule (Loshchilov and Hutter
    2019).
    """

    strength: PerNetwork

    def init(self, weights: Weights) -> Memory:
        return self.rule.init(weights)

    def update(
        self, point: Point, rate: PerNetwork, memory: Memory, step_info: StepInfo
    ) -> tuple[Weights, Memory]:
        change, memory = self.rule.update(point, rate, memory, step_info)
        if is_used(self.strength):
            change -= rate * self.strength * point.weights
        return change, memory

    def result(self, weights: Weights, memory: Memory) -> Tensor:
        return self.rule.result(weights, memory)

    def without_momentum(self, memory: Memory) -> Memory:
        return self.rule.without_momentum(memory)


class Average(NamedTuple, Generic[Memory]):
    """The wrapped rule's memory, the running mean of the weights, and how many steps that covers.

    The last two are empty if nothing is averaged.
    """

    rule: Memory
    weights: Weights = ()
    steps: PerNetwork = ()


@dataclass(frozen=True)
class Averaging(Wrapper[Average[Memory]]):
    """Trains as the wrapped rule does, but gives a running mean of the weights as the result.

    The mean smooths out the noise of the last steps. Its bias is corrected as Adam's is, so that the initial
    weights do not linger in it.
    """

    momentum: PerNetwork

    def init(self, weights: Weights) -> Average[Memory]:
        inner = self.rule.init(weights)
        if not is_used(self.momentum):
            return Average(inner)
        return Average(inner, weights, full_column(weights))

    def update(
        self, point: Point, rate: PerNetwork, memory: Average[Memory], step_info: StepInfo
    ) -> tuple[Weights, Average[Memory]]:
        change, inner = self.rule.update(point, rate, memory.rule, step_info)
        if not is_used(self.momentum):
            return change, Average(inner)
        steps = memory.steps + 1
        share = (1 - self.momentum) / (1 - self.momentum**steps)
        mean = memory.weights + (point.weights + change - memory.weights) * share
        return change, Average(inner, mean, steps)

    def result(self, weights: Weights, memory: Average[Memory]) -> Tensor:
        return memory.weights if is_used(self.momentum) else weights

    def without_momentum(self, memory: Average[Memory]) -> Average[Memory]:
        return memory._replace(rule=self.rule.without_momentum(memory.rule))
