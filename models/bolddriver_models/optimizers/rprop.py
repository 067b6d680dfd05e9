from typing import NamedTuple

from keras import ops

from ..backend import Tensor
from ..engine.objective import Point
from ..engine.state import for_each_network
from .method import Clock, Rule


class Steps(NamedTuple):
    sizes: Tensor
    signs: Tensor
    change: Tensor
    value: Tensor


class RProp(Rule):
    """Δw = −step · sign(g), where each step first adapts to whether g kept its sign.

    Riedmiller and Braun (1993); the variants are named as by Igel and Hüsken (2000).
    """

    def init(self, weights: Tensor) -> Steps:
        zeros = ops.zeros_like(weights)
        return Steps(zeros + self.settings.initial_step, zeros, zeros, for_each_network(weights))

    def update(self, point: Point, rate: Tensor, memory: Steps, clock: Clock) -> tuple[Tensor, Steps]:
        settings, signs = self.settings, ops.sign(point.gradient)
        kept, flipped = signs * memory.signs > 0, signs * memory.signs < 0
        sizes = ops.where(
            kept, ops.minimum(memory.sizes * settings.increase, settings.max_step), memory.sizes
        )
        sizes = ops.where(flipped, ops.maximum(sizes * settings.decrease, settings.min_step), sizes)
        if settings.variant != "rprop-":
            signs = ops.where(flipped, ops.zeros_like(signs), signs)
        change = -sizes * signs
        if settings.variant == "rprop+":
            change = ops.where(flipped, -memory.change, change)
        elif settings.variant == "irprop+":
            change = ops.where(ops.logical_and(flipped, point.value > memory.value), -memory.change, change)
        return change, Steps(sizes, signs, change, point.value)
