"""The base of the optimizers that try several points in each step, until the objective falls.

Newton's method and the line searches are of this kind. They work on all rows at once, and never accept a
higher objective. So they can tell when they are done: the gradient has vanished, or no point that they try is
lower.
"""

from typing import Generic, NamedTuple, TypeVar, cast

from bolddriver_answers.outcomes import StopReason

from ...core.shapes import Weights
from ...core.tensors import Tensor, ops
from ..state import Objective, Point, State
from .base import Optimizer, StepInfo

Known = TypeVar("Known")
"""What a method has learned about the objective so far, such as an estimate of its curvature."""

VANISHED = 1e-10
"""A network has converged when no part of its gradient is this large. These methods run in float64."""


class DescentMemory(NamedTuple, Generic[Known]):
    """What such an optimizer carries from one step to the next."""

    point: Point
    """The current weights with their objective and gradient, kept so that those are not computed twice."""
    known: Known


class Descent(Optimizer[DescentMemory[Known]]):
    """An optimizer that only ever moves downhill. A subclass supplies `search`."""

    def init(self, weights: Weights) -> Known:
        """Gives what is known before the first step, which by default is nothing."""
        return cast(Known, ())

    def search(self, objective: Objective, here: Point, known: Known) -> tuple[Point, Known, Tensor]:
        """Looks for a point that is lower than `here`, for each network.

        Returns:
            The lower point, or `here` if none was found; what is known now; and whether the network is stuck,
            with nothing left to try.
        """
        raise NotImplementedError

    def start(self, objective: Objective, weights: Weights) -> DescentMemory[Known]:
        return DescentMemory(objective.evaluate(weights), self.init(weights))

    def step(self, objective: Objective, state: State, step_info: StepInfo) -> tuple[State, Point]:
        here, known = state.memory
        there, known, stuck = self.search(objective, here, known)
        steepest = ops.max(ops.abs(there.gradient), axis=1, keepdims=True)
        state = state.stop(steepest < VANISHED, StopReason.CONVERGED).stop(stuck, StopReason.STALLED)
        return state._replace(weights=there.weights, memory=DescentMemory(there, known)), here
