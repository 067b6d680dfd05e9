"""Optimizers that try points until the objective falls, and so know when to stop."""

from typing import Generic, NamedTuple, TypeVar, cast

from bolddriver_answers.outcomes import StopReason

from ...core.tensors import Tensor, ops
from ..state import Objective, Point, State
from .base import Clock, Optimizer

Known = TypeVar("Known")
"""What a search has learned about the objective."""

VANISHED = 1e-10


class Position(NamedTuple, Generic[Known]):
    point: Point
    known: Known


class Descent(Optimizer[Position[Known]]):
    def init(self, weights: Tensor) -> Known:
        return cast(Known, ())

    def search(self, objective: Objective, here: Point, known: Known) -> tuple[Point, Known, Tensor]:
        """A lower point or else `here`, what is known now, and whether nothing is left to try."""
        raise NotImplementedError

    def start(self, objective: Objective, weights: Tensor) -> Position[Known]:
        return Position(objective.evaluate(weights), self.init(weights))

    def step(self, objective: Objective, state: State, clock: Clock) -> tuple[State, Point]:
        here, known = state.memory
        there, known, stuck = self.search(objective, here, known)
        steepest = ops.max(ops.abs(there.gradient), axis=1, keepdims=True)
        state = state.stop(steepest < VANISHED, StopReason.CONVERGED).stop(stuck, StopReason.STALLED)
        return state._replace(weights=there.weights, memory=Position(there, known)), here
