"""Stochastic gradient descent, with Polyak's (1964) or Nesterov's momentum."""

from typing import Literal, Self

from pydantic import model_validator

from ...core.settings import Positive, Share
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tree, is_used, ops
from ..state import Point
from .base import OptimizerSettings, Rule, StepInfo


class SGD(OptimizerSettings, Rule[Tree]):
    """Gradient descent, with momentum if asked."""

    type: Literal["sgd"] = "sgd"
    learning_rate: Positive = 0.05
    momentum: Share = 0.0
    nesterov: bool = False
    """Look ahead along the velocity. Needs `momentum`."""

    @model_validator(mode="after")
    def _nesterov_has_momentum(self) -> Self:
        if self.nesterov and not self.momentum:
            raise ValueError("`nesterov` changes nothing while `momentum` is 0. Set `momentum`, say to 0.9.")
        return self

    def init(self, weights: Weights) -> Tree:
        return ops.zeros_like(weights) if is_used(self.momentum) else ()

    def update(
        self, point: Point, rate: PerNetwork, memory: Tree, step_info: StepInfo
    ) -> tuple[Weights, Tree]:
        """The step is the velocity v ← μv − ηg. With Nesterov's momentum it is μv − ηg, for the new v."""
        descent = -rate * point.gradient
        if not is_used(self.momentum):
            return descent, memory
        velocity = self.momentum * memory + descent
        change = self.momentum * velocity + descent if self.nesterov else velocity
        return change, velocity

    def without_momentum(self, memory: Tree) -> Tree:
        return self.init(memory)
