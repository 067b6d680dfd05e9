from typing import NamedTuple

from keras import ops

from ..backend import Tensor
from ..engine.objective import Point
from ..engine.state import choose, dot, for_each_network
from .line_search import LineSearchMethod, secant


class Pairs(NamedTuple):
    """The last steps and gradient changes, oldest first; zeros until there are enough."""

    steps: Tensor
    changes: Tensor
    scale: Tensor


class LBFGS(LineSearchMethod):
    """BFGS from the last `memory` steps (Nocedal 1980).

    Each of the usual two loops is a triangular system (Byrd, Nocedal and Schnabel 1994), solved here as one.
    """

    def blank(self, weights: Tensor) -> Pairs:
        zeros = ops.zeros((weights.shape[0], self.settings.memory, weights.shape[1]), weights.dtype)
        return Pairs(zeros, zeros, for_each_network(weights, 1))

    def direction(self, here: Point, known: Pairs) -> Tensor:
        steps, changes, scale = known
        products = ops.einsum("kip,kjp->kij", steps, changes)
        identity = ops.eye(self.settings.memory, dtype=products.dtype)
        diagonal = ops.sum(products * identity, axis=2)
        triangle = ops.triu(products) + identity * ops.cast(ops.equal(diagonal, 0), products.dtype)[:, None]
        first = _solve(triangle, _project(steps, here.gradient), lower=False)
        rest = scale * (here.gradient - _combine(changes, first))
        second = _solve(ops.swapaxes(triangle, 1, 2), diagonal * first - _project(changes, rest), lower=True)
        return -rest - _combine(steps, second)

    def learn(self, known: Pairs, here: Point, there: Point) -> Pairs:
        step, change, curved = secant(here, there)
        steps = ops.concatenate([known.steps[:, 1:], step[:, None]], axis=1)
        changes = ops.concatenate([known.changes[:, 1:], change[:, None]], axis=1)
        return choose(curved, Pairs(steps, changes, dot(step, change) / dot(change, change)), known)


def _project(vectors: Tensor, onto: Tensor) -> Tensor:
    return ops.sum(vectors * onto[:, None], axis=2)


def _combine(vectors: Tensor, amounts: Tensor) -> Tensor:
    return ops.sum(vectors * amounts[:, :, None], axis=1)


def _solve(triangle: Tensor, values: Tensor, *, lower: bool) -> Tensor:
    return ops.solve_triangular(triangle, values[:, :, None], lower=lower)[:, :, 0]
