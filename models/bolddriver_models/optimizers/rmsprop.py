from typing import NamedTuple

from keras import ops

from ..backend import Tensor
from ..engine.objective import Point
from ..engine.settings import is_used
from .method import Clock, Rule


class Averages(NamedTuple):
    square: Tensor
    mean: Tensor
    velocity: Tensor


class RMSProp(Rule):
    """Δw = −η g / √(v + ε), with a running mean v of g² (Tieleman and Hinton 2012), as Keras has it."""

    def init(self, weights: Tensor) -> Averages:
        return Averages(*(ops.zeros_like(weights) for _ in Averages._fields))

    def update(self, point: Point, rate: Tensor, memory: Averages, clock: Clock) -> tuple[Tensor, Averages]:
        settings, gradient = self.settings, point.gradient
        square = settings.rho * memory.square + (1 - settings.rho) * gradient * gradient
        memory, spread = memory._replace(square=square), square
        if settings.centered:
            memory = memory._replace(mean=settings.rho * memory.mean + (1 - settings.rho) * gradient)
            spread = ops.maximum(square - memory.mean * memory.mean, 0)
        change = -rate * gradient / ops.sqrt(spread + settings.epsilon)
        if is_used(settings.momentum):
            change += settings.momentum * memory.velocity
            memory = memory._replace(velocity=change)
        if is_used(settings.weight_decay):
            change -= rate * settings.weight_decay * point.weights
        return change, memory

    def without_momentum(self, memory: Averages) -> Averages:
        return memory._replace(velocity=ops.zeros_like(memory.velocity))
