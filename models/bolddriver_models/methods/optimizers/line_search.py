"""Optimizers that choose a direction and search along it for a step that meets the strong Wolfe conditions.

The search brackets and zooms as in Nocedal and Wright (2006, section 3.5), in one loop for all K networks.
"""

from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from ...core.tensors import Tensor, backend, choose, dot, for_each_network, ops
from ..state import Objective, Point
from .descent import Descent

Estimate = TypeVar("Estimate")
"""What directions are chosen by."""

SUFFICIENT_DECREASE = 1e-4
MOST_TRIES = 25


class Course(NamedTuple, Generic[Estimate]):
    estimate: Estimate
    restarts: Tensor
    """Whether the next search forgets the estimate, and goes straight downhill."""


class LineSearch(Descent[Course[Estimate]]):
    flatness: ClassVar[float] = 0.9
    """A step is long enough once the slope has shrunk to this share."""

    def first_estimate(self, weights: Tensor) -> Estimate:
        raise NotImplementedError

    def direction(self, here: Point, estimate: Estimate) -> Tensor:
        """The step to try first."""
        raise NotImplementedError

    def learn(self, estimate: Estimate, here: Point, there: Point) -> Estimate:
        raise NotImplementedError

    def init(self, weights: Tensor) -> Course[Estimate]:
        return Course(self.first_estimate(weights), for_each_network(weights, True, "bool"))

    def search(
        self, objective: Objective, here: Point, known: Course[Estimate]
    ) -> tuple[Point, Course[Estimate], Tensor]:
        direction = self.direction(here, known.estimate)
        restarts = ops.logical_or(known.restarts, ops.logical_not(dot(direction, here.gradient) < 0))
        downhill = -here.gradient / ops.maximum(ops.sqrt(dot(here.gradient, here.gradient)), 1e-100)
        there = wolfe_search(objective, here, ops.where(restarts, downhill, direction), self.flatness)
        failed = ops.logical_not(there.value < here.value)
        estimate = choose(restarts, self.first_estimate(here.weights), known.estimate)
        return there, Course(self.learn(estimate, here, there), failed), ops.logical_and(failed, restarts)


def secant(here: Point, there: Point) -> tuple[Tensor, Tensor, Tensor]:
    """The step s, the gradient's change y, and whether they show positive curvature."""
    step = there.weights - here.weights
    change = there.gradient - here.gradient
    return step, change, dot(step, change) > 1e-10 * ops.sqrt(dot(step, step) * dot(change, change))


class Probe(NamedTuple):
    length: Tensor
    value: Tensor
    slope: Tensor


class Search(NamedTuple):
    best: Point
    low: Probe
    """The lowest probe so far, which is where `best` is."""
    high: Probe
    """The bracket's other end, infinitely far until one is found."""
    length: Tensor
    done: Tensor
    tries: Tensor


def wolfe_search(objective: Objective, here: Point, direction: Tensor, flatness: float) -> Point:
    zero = for_each_network(here.weights)
    origin = Probe(zero, here.value, dot(here.gradient, direction))

    def narrow(search: Search) -> Search:
        point = objective.evaluate(here.weights + search.length * direction)
        probe = Probe(search.length, point.value, dot(point.gradient, direction))
        enough = probe.value <= origin.value + SUFFICIENT_DECREASE * probe.length * origin.slope
        lower = ops.logical_and(ops.logical_and(enough, probe.value < search.low.value), ~search.done)
        passed = probe.slope * ops.sign(search.high.length - search.low.length) >= 0
        high = choose(lower, choose(passed, search.low, search.high), probe)
        low = choose(lower, probe, search.low)
        flat = ops.logical_and(lower, ops.abs(probe.slope) <= -flatness * origin.slope)
        length = ops.where(ops.isinf(high.length), 3 * low.length, _cubic_minimum(low, high))
        best = choose(lower, point, search.best)
        return Search(best, low, high, length, ops.logical_or(search.done, flat), search.tries + 1)

    far = origin._replace(length=zero + np.inf)
    return backend.while_loop(
        lambda search: ops.logical_and(~ops.all(search.done), search.tries < MOST_TRIES),
        narrow,
        Search(here, origin, far, zero + 1, ~(origin.slope < 0), ops.zeros((), "int32")),
    ).best


def _cubic_minimum(low: Probe, high: Probe) -> Tensor:
    """Kept off the bracket's ends, so that it always shrinks."""
    width = high.length - low.length
    bend = low.slope + high.slope - 3 * (high.value - low.value) / width
    root = ops.sign(width) * ops.sqrt(bend * bend - low.slope * high.slope)
    share = 1 - (high.slope + root - bend) / (high.slope - low.slope + 2 * root)
    share = ops.where(ops.isfinite(share), ops.clip(share, 0.05, 0.95), ops.zeros_like(share) + 0.25)
    return low.length + width * share
