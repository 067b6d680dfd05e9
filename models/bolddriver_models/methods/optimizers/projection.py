"""Projected gradient descent: any rule's steps, with each weight kept between two bounds.

After each step, a weight that has crossed a bound is set back onto it. So the weights are within their bounds
at every moment, whenever training stops. `network/monotone.py` makes the bounds that a monotone model needs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tensor, backend, is_known, ops
from ..state import Point
from .base import Memory, StepInfo
from .wrappers import Wrapper


class Bounds(NamedTuple):
    """The least and the most that each flat weight may be, for all networks of a run.

    The second axis is empty if the weights are free.
    """

    lower: Annotated[Tensor, "1 weights"]
    upper: Annotated[Tensor, "1 weights"]

    def clip(self, weights: Weights) -> Weights:
        """Give the nearest weights that are within the bounds."""
        return self.if_any(lambda each: ops.minimum(ops.maximum(each, self.lower), self.upper), weights)

    def if_any(self, change: Callable[[Weights], Weights], values: Weights) -> Weights:
        """Give `change(values)`, or just the values if the weights are free."""
        if is_known(width := ops.shape(self.lower)[1]):
            return change(values) if width else values
        # A graph that runs without XLA is traced once, for runs with bounds and without.
        return backend.cond(width > 0, change, values)


@dataclass(frozen=True)
class Projected(Wrapper[Memory]):
    """Shortens each weight's step so that it ends within the bounds. The weights must start within them."""

    bounds: Bounds

    def init(self, weights: Weights) -> Memory:
        return self.rule.init(weights)

    def update(
        self, point: Point, rate: PerNetwork, memory: Memory, step_info: StepInfo
    ) -> tuple[Weights, Memory]:
        weights, (lower, upper) = point.weights, self.bounds

        def unblocked(gradient: Weights) -> Weights:
            # A weight on its bound would push against it for ever. Muon mixes the gradients of a whole
            # kernel, so that push would also turn the steps of the weights that can move.
            has_room = ops.where(gradient > 0, weights > lower, weights < upper)
            return ops.where(has_room, gradient, 0.0)

        def shortened(change: Weights) -> Weights:
            return ops.minimum(ops.maximum(change, lower - weights), upper - weights)

        point = point._replace(gradient=self.bounds.if_any(unblocked, point.gradient))
        change, memory = self.rule.update(point, rate, memory, step_info)
        return self.bounds.if_any(shortened, change), memory

    def result(self, weights: Weights, memory: Memory) -> Tensor:
        # A running mean of the weights has taken in the steps from before they were shortened.
        return self.bounds.clip(self.rule.result(weights, memory))

    def without_momentum(self, memory: Memory) -> Memory:
        return self.rule.without_momentum(memory)
