from keras import ops

from ..backend import Tensor, Tree
from ..engine.objective import Point
from .method import Clock, Rule


class Manhattan(Rule):
    """Δw = −η sign(g)"""

    def update(self, point: Point, rate: Tensor, memory: Tree, clock: Clock) -> tuple[Tensor, Tree]:
        return -rate * ops.sign(point.gradient), memory
