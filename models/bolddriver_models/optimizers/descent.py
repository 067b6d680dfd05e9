"""Methods that try points until the objective falls, and so know when to stop."""

from keras import ops

from ..backend import Tensor, Tree
from ..engine.objective import Objective, Point
from ..engine.state import State
from .method import Clock, Method

VANISHED = 1e-10


class Descent(Method):
    def forget(self, weights: Tensor) -> Tree:
        """What the method knows of the objective before it has seen any."""
        return ()

    def search(self, objective: Objective, here: Point, known: Tree) -> tuple[Point, Tree, Tensor]:
        """A lower point or else `here`, what is known now, and whether nothing is left to try."""
        raise NotImplementedError

    def start(self, objective: Objective, weights: Tensor) -> Tree:
        return objective.evaluate(weights), self.forget(weights)

    def step(self, objective: Objective, state: State, clock: Clock) -> tuple[State, Point]:
        here, known = state.memory
        there, known, stuck = self.search(objective, here, known)
        steepest = ops.max(ops.abs(there.gradient), axis=1, keepdims=True)
        state = state.stop(steepest < VANISHED, "converged").stop(stuck, "stalled")
        return state._replace(weights=there.weights, memory=(there, known)), here
