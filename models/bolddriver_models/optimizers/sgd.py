from keras import ops

from ..backend import Tensor, Tree
from ..engine.objective import Point
from ..engine.settings import is_used
from .method import Clock, Rule


class SGD(Rule):
    """v ← μv − ηg, then w ← w + v (Polyak 1964). Nesterov: w ← w + μv − ηg, with the new v."""

    def init(self, weights: Tensor) -> Tree:
        return ops.zeros_like(weights) if is_used(self.settings.momentum) else ()

    def update(self, point: Point, rate: Tensor, memory: Tree, clock: Clock) -> tuple[Tensor, Tree]:
        descent, momentum = -rate * point.gradient, self.settings.momentum
        if not is_used(momentum):
            return descent, memory
        velocity = momentum * memory + descent
        return momentum * velocity + descent if self.settings.nesterov else velocity, velocity

    def without_momentum(self, memory: Tree) -> Tree:
        return self.init(memory)
