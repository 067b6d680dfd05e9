from typing import NamedTuple

from keras import ops

from ..backend import Tensor, Tree
from ..engine.objective import Point
from ..engine.settings import is_used
from ..engine.state import State, for_each_network
from .method import Clock, Rule


class Moments(NamedTuple):
    mean: Tensor
    square: Tensor
    steps: Tensor
    average: Tree


class Adam(Rule):
    """Δw = −η m / (√v + ε), with running means m of g and v of g² (Kingma and Ba 2015), as Keras has it."""

    def init(self, weights: Tensor) -> Moments:
        zeros, average = ops.zeros_like(weights), weights if is_used(self.settings.ema_momentum) else ()
        return Moments(zeros, zeros, for_each_network(weights), average)

    def update(self, point: Point, rate: Tensor, memory: Moments, clock: Clock) -> tuple[Tensor, Moments]:
        settings, gradient, steps = self.settings, point.gradient, memory.steps + 1
        mean = memory.mean + (gradient - memory.mean) * (1 - settings.beta_1)
        square = memory.square + (gradient * gradient - memory.square) * (1 - settings.beta_2)
        unbiased = rate * ops.sqrt(1 - settings.beta_2**steps) / (1 - settings.beta_1**steps)
        change = -unbiased * mean / (ops.sqrt(square) + settings.epsilon)
        if is_used(settings.weight_decay):
            change -= rate * settings.weight_decay * point.weights
        average, keeps = memory.average, settings.ema_momentum
        if is_used(keeps):
            # Unbiased as the moments are, so that the initial weights do not linger.
            average += (point.weights + change - average) * ((1 - keeps) / (1 - keeps**steps))
        return change, Moments(mean, square, steps, average)

    def result(self, state: State) -> Tensor:
        return state.memory.average if is_used(self.settings.ema_momentum) else state.weights

    def without_momentum(self, memory: Moments) -> Moments:
        return memory._replace(mean=ops.zeros_like(memory.mean))
