"""Manhattan updating, which ignores the size of the gradient and uses only its sign."""

from typing import Literal

from ...core.settings import Positive
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tree, ops
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo


class Manhattan(OptimizerSettings, Rule[Tree]):
    """Steps of one size, against the gradient's sign."""

    type: Literal["manhattan"] = "manhattan"
    learning_rate: Positive = 0.003

    def update(
        self, point: Point, rate: PerNetwork, memory: Tree, step_info: StepInfo
    ) -> tuple[Weights, Tree]:
        """The step is −η sign(g)."""
        return -rate * ops.sign(point.gradient), memory
