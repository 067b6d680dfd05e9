from typing import Literal

from ...core.settings import Positive
from ...core.tensors import Tensor, Tree, ops
from ..state import Point
from .base import Clock, OptimizerSettings, Rule


class Manhattan(OptimizerSettings):
    """Steps of one size, against the gradient's sign."""

    type: Literal["manhattan"] = "manhattan"
    learning_rate: Positive = 0.003

    def build(self) -> "ManhattanRule":
        return ManhattanRule()


class ManhattanRule(Rule[Tree]):
    """Δw = −η sign(g)"""

    def update(self, point: Point, rate: Tensor, memory: Tree, clock: Clock) -> tuple[Tensor, Tree]:
        return -rate * ops.sign(point.gradient), memory
