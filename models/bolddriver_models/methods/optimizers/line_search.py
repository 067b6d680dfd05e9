"""The base of the optimizers that choose a direction, and then search along it for a good length of step.

A length is good if it meets the strong Wolfe conditions: the objective has fallen by enough, and its slope
along the direction has flattened by enough. The search follows Nocedal and Wright (2006, section 3.5). It
triples the length until a minimum is bracketed, and then shrinks the bracket by cubic interpolation. One loop
serves all networks of a run, and goes on until the last is done.

If a search finds no lower point, the next one goes straight downhill. If that fails too, the network has
stalled.
"""

from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from ...core.shapes import PerNetwork, Scalar, Weights
from ...core.tensors import Tensor, backend, choose, dot, full_column, ops
from ..state import Objective, Point
from .descent import Descent

Estimate = TypeVar("Estimate")
"""What a method chooses its directions by, such as an estimate of the inverse Hessian."""

SUFFICIENT_DECREASE = 1e-4
"""The share of the fall that the slope promises which a step must deliver. This is Nocedal and Wright's c₁.
"""
MOST_LENGTHS_TRIED = 25
"""After this many lengths, the lowest point so far is taken."""


class LineSearchMemory(NamedTuple, Generic[Estimate]):
    """What a line search carries from one step to the next."""

    estimate: Estimate
    restarts: PerNetwork
    """Whether the next search forgets the estimate, and goes straight downhill."""


class LineSearch(Descent[LineSearchMemory[Estimate]]):
    """An optimizer that searches along one direction in each step. A subclass chooses the direction."""

    flatness: ClassVar[float] = 0.9
    """A step is long enough once the slope has shrunk to this share of its first. This is Nocedal and
    Wright's c₂.
    """

    def first_estimate(self, weights: Weights) -> Estimate:
        """Gives the estimate to start or restart from."""
        raise NotImplementedError

    def direction(self, here: Point, estimate: Estimate) -> Weights:
        """Gives the direction to search along. Its length is the first that is tried."""
        raise NotImplementedError

    def learn(self, estimate: Estimate, here: Point, there: Point) -> Estimate:
        """Updates the estimate after a step from `here` to `there`."""
        raise NotImplementedError

    def init(self, weights: Weights) -> LineSearchMemory[Estimate]:
        return LineSearchMemory(self.first_estimate(weights), full_column(weights, True, "bool"))

    def search(
        self, objective: Objective, here: Point, known: LineSearchMemory[Estimate]
    ) -> tuple[Point, LineSearchMemory[Estimate], Tensor]:
        direction = self.direction(here, known.estimate)
        # A direction that does not lead downhill also causes a restart. The negation catches NaN too.
        restarts = ops.logical_or(known.restarts, ops.logical_not(dot(direction, here.gradient) < 0))
        downhill = -here.gradient / ops.maximum(ops.sqrt(dot(here.gradient, here.gradient)), 1e-100)
        there = wolfe_search(objective, here, ops.where(restarts, downhill, direction), self.flatness)
        failed = ops.logical_not(there.value < here.value)
        estimate = choose(restarts, self.first_estimate(here.weights), known.estimate)
        is_stuck = ops.logical_and(failed, restarts)
        return there, LineSearchMemory(self.learn(estimate, here, there), failed), is_stuck


def secant(here: Point, there: Point) -> tuple[Tensor, Tensor, Tensor]:
    """Gives a step s, the change y of the gradient over it, and whether they show positive curvature."""
    step = there.weights - here.weights
    change = there.gradient - here.gradient
    return step, change, dot(step, change) > 1e-10 * ops.sqrt(dot(step, step) * dot(change, change))


class Probe(NamedTuple):
    """The objective and its slope at one length along the direction."""

    length: PerNetwork
    value: PerNetwork
    slope: PerNetwork


class Bracket(NamedTuple):
    """The state of the search for a length."""

    best: Point
    low: Probe
    """The lowest probe so far that fell by enough, which is where `best` lies."""
    high: Probe
    """The other end of the bracket. It is infinitely far away until one is found."""
    length: PerNetwork
    """The length to try next."""
    done: PerNetwork
    tries: Scalar


def wolfe_search(objective: Objective, here: Point, direction: Weights, flatness: float) -> Point:
    """Gives the lowest point along `direction` at which the objective fell by enough, or else `here`."""
    zero = full_column(here.weights)
    origin = Probe(zero, here.value, dot(here.gradient, direction))

    def narrow(bracket: Bracket) -> Bracket:
        point = objective.evaluate(here.weights + bracket.length * direction)
        probe = Probe(bracket.length, point.value, dot(point.gradient, direction))
        enough = probe.value <= origin.value + SUFFICIENT_DECREASE * probe.length * origin.slope
        lower = ops.logical_and(ops.logical_and(enough, probe.value < bracket.low.value), ~bracket.done)
        # If the slope now rises towards `high`, the minimum lies back towards the old `low`.
        passed = probe.slope * ops.sign(bracket.high.length - bracket.low.length) >= 0
        high = choose(lower, choose(passed, bracket.low, bracket.high), probe)
        low = choose(lower, probe, bracket.low)
        flat = ops.logical_and(lower, ops.abs(probe.slope) <= -flatness * origin.slope)
        length = ops.where(ops.isinf(high.length), 3 * low.length, _cubic_minimum(low, high))
        best = choose(lower, point, bracket.best)
        return Bracket(best, low, high, length, ops.logical_or(bracket.done, flat), bracket.tries + 1)

    def goes_on(bracket: Bracket) -> Tensor:
        return ops.logical_and(~ops.all(bracket.done), bracket.tries < MOST_LENGTHS_TRIED)

    far = origin._replace(length=zero + np.inf)
    first = Bracket(here, origin, far, zero + 1, done=~(origin.slope < 0), tries=ops.zeros((), "int32"))
    return backend.while_loop(goes_on, narrow, first).best


def _cubic_minimum(low: Probe, high: Probe) -> Tensor:
    """Gives the length at which a cubic through both probes is least.

    It is kept a twentieth away from the bracket's ends, so that the bracket always shrinks. If the cubic has
    no minimum, the length is a quarter of the way from `low` to `high`.
    """
    width = high.length - low.length
    bend = low.slope + high.slope - 3 * (high.value - low.value) / width
    root = ops.sign(width) * ops.sqrt(bend * bend - low.slope * high.slope)
    share = 1 - (high.slope + root - bend) / (high.slope - low.slope + 2 * root)
    share = ops.where(ops.isfinite(share), ops.clip(share, 0.05, 0.95), ops.zeros_like(share) + 0.25)
    return low.length + width * share
