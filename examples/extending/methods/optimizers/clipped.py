"""An example of an optimizer. It runs once it is copied to the same folder of `bolddriver_models`.

The fields are what people write in a spec, and `update` is the formula. In the training loop each float field
is a tensor, with a value for each network.
"""

from typing import Literal

from ...core.settings import Positive
from ...core.tensors import Tensor, Tree, ops
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo


class Clipped(OptimizerSettings, Rule[Tree]):
    """Gradient descent with a limit on each part of the gradient."""

    type: Literal["clipped"] = "clipped"
    learning_rate: Positive = 0.05
    limit: Positive = 1.0

    def update(self, point: Point, rate: Tensor, memory: Tree, step_info: StepInfo) -> tuple[Tensor, Tree]:
        return -rate * ops.clip(point.gradient, -self.limit, self.limit), memory
