"""What can be added to any rule. At a strength of 0 each leaves its rule as it is."""

from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Self

from ...core.tensors import Tensor, for_each_network, is_used
from ..state import Point
from .base import Clock, Kernel, Memory, Rule


@dataclass(frozen=True)
class WeightDecay(Rule[Memory]):
    """Δw −= η · strength · w, whatever the gradient (Loshchilov and Hutter 2019)."""

    rule: Rule[Memory]
    strength: Tensor

    @property
    def suits_interpreting(self) -> bool:
        return self.rule.suits_interpreting

    def for_kernels(self, kernels: tuple[Kernel, ...]) -> Self:
        return replace(self, rule=self.rule.for_kernels(kernels))

    def init(self, weights: Tensor) -> Memory:
        return self.rule.init(weights)

    def update(self, point: Point, rate: Tensor, memory: Memory, clock: Clock) -> tuple[Tensor, Memory]:
        change, memory = self.rule.update(point, rate, memory, clock)
        if is_used(self.strength):
            change -= rate * self.strength * point.weights
        return change, memory

    def result(self, weights: Tensor, memory: Memory) -> Tensor:
        return self.rule.result(weights, memory)

    def without_momentum(self, memory: Memory) -> Memory:
        return self.rule.without_momentum(memory)


class Average(NamedTuple, Generic[Memory]):
    rule: Memory
    weights: Tensor = ()
    steps: Tensor = ()


@dataclass(frozen=True)
class Averaging(Rule[Average[Memory]]):
    """The result is a running mean of the weights, unbiased so that the initial ones do not linger."""

    rule: Rule[Memory]
    momentum: Tensor

    @property
    def suits_interpreting(self) -> bool:
        return self.rule.suits_interpreting

    def for_kernels(self, kernels: tuple[Kernel, ...]) -> Self:
        return replace(self, rule=self.rule.for_kernels(kernels))

    def init(self, weights: Tensor) -> Average[Memory]:
        inner = self.rule.init(weights)
        return (
            Average(inner, weights, for_each_network(weights)) if is_used(self.momentum) else Average(inner)
        )

    def update(
        self, point: Point, rate: Tensor, memory: Average[Memory], clock: Clock
    ) -> tuple[Tensor, Average[Memory]]:
        change, inner = self.rule.update(point, rate, memory.rule, clock)
        if not is_used(self.momentum):
            return change, Average(inner)
        steps = memory.steps + 1
        share = (1 - self.momentum) / (1 - self.momentum**steps)
        mean = memory.weights + (point.weights + change - memory.weights) * share
        return change, Average(inner, mean, steps)

    def result(self, weights: Tensor, memory: Average[Memory]) -> Tensor:
        return memory.weights if is_used(self.momentum) else weights

    def without_momentum(self, memory: Average[Memory]) -> Average[Memory]:
        return memory._replace(rule=self.rule.without_momentum(memory.rule))
