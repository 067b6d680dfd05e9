"""Everything that affects a run's result. A checkpoint is this tree.

Weights are [K, P], and a value for each network is [K, 1], so that the two broadcast.
"""

from typing import NamedTuple, Self, TypeVar

import keras
from keras import ops

from ..backend import Tensor, Tree

T = TypeVar("T")

REASONS = ("running", "max_epochs", "early_stopping", "converged", "stalled", "diverged", "min_rate")
RUNNING = 0


class Kept(NamedTuple):
    weights: Tensor
    epoch: Tensor


class State(NamedTuple):
    weights: Tensor
    memory: Tree
    """The optimizer's."""
    rate: Tensor
    callbacks: tuple[Tree, ...]
    epoch: Tensor
    """Whole epochs done. All networks share this and `step`."""
    step: Tensor
    loss_sum: Tensor
    gradient_sum: Tensor
    reason: Tensor
    """A place in `REASONS`."""
    running: Tensor
    """As of the epoch's start. A network that has stopped is still computed, but `last` and `best` stand."""
    last: Kept
    best: Kept

    def stop(self, where: Tensor, reason: str) -> Self:
        """The first reason given is the one that stays."""
        newly = ops.logical_and(where, ops.equal(self.reason, RUNNING))
        return self._replace(reason=ops.where(newly, REASONS.index(reason), self.reason))


def choose(condition: Tensor, chosen: T, otherwise: T) -> T:
    """Each network's part of one tree or the other."""

    def pick(first: Tensor, second: Tensor) -> Tensor:
        return ops.where(ops.reshape(condition, (-1,) + (1,) * (len(first.shape) - 1)), first, second)

    return keras.tree.map_structure(pick, chosen, otherwise)


def for_each_network(weights: Tensor, value: float = 0, dtype: str | None = None) -> Tensor:
    return ops.full((weights.shape[0], 1), value, dtype or weights.dtype)


def dot(first: Tensor, second: Tensor) -> Tensor:
    return ops.sum(first * second, axis=1, keepdims=True)
