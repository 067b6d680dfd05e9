"""What the loop asks of an optimizer, and the simplest kind: a rule from gradient to step."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from ..backend import Tensor, Tree
from ..engine.objective import Objective, Point
from ..engine.state import State


class Clock(NamedTuple):
    epoch: Tensor
    """From 0."""
    key: Tensor
    """Differs at every step."""


@dataclass(frozen=True)
class Method:
    settings: Any
    """The spec's class of the same name. Its numbers may be tensors, [K, 1]."""

    def start(self, objective: Objective, weights: Tensor) -> Tree:
        """The method's memory before the first step."""
        raise NotImplementedError

    def step(self, objective: Objective, state: State, clock: Clock) -> tuple[State, Point]:
        """The state after one step, and the point that the step was taken from."""
        raise NotImplementedError

    def result(self, state: State) -> Tensor:
        """The weights to judge and to keep."""
        return state.weights

    def without_momentum(self, memory: Tree) -> Tree:
        """The memory with nothing left that would repeat the last step."""
        return memory


class Rule(Method):
    """A pure function of the gradient and its own memory. `bolddriver.keras` offers the same ones."""

    def init(self, weights: Tensor) -> Tree:
        return ()

    def update(self, point: Point, rate: Tensor, memory: Tree, clock: Clock) -> tuple[Tensor, Tree]:
        """The change to the weights, and the new memory."""
        raise NotImplementedError

    def start(self, objective: Objective, weights: Tensor) -> Tree:
        return self.init(weights)

    def step(self, objective: Objective, state: State, clock: Clock) -> tuple[State, Point]:
        point = objective.evaluate(state.weights)
        change, memory = self.update(point, state.rate, state.memory, clock)
        return state._replace(weights=state.weights + change, memory=memory), point
