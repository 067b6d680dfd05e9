"""What optimizers and callbacks work on: the objective, and the state of a run."""

from typing import NamedTuple, Protocol, Self

from bolddriver_answers.outcomes import StopReason

from ..core.tensors import Tensor, Tree, ops

RUNNING = 0
REASON_CODES = {reason: code for code, reason in enumerate(StopReason, start=1)}


class Point(NamedTuple):
    weights: Tensor
    value: Tensor
    loss: Tensor
    """The value without the penalty."""
    gradient: Tensor


class Objective(Protocol):
    def value(self, weights: Tensor) -> Tensor: ...
    def evaluate(self, weights: Tensor) -> Point: ...
    def hessian(self, weights: Tensor) -> Tensor: ...
    def gauss_newton(self, weights: Tensor) -> Tensor: ...


class Snapshot(NamedTuple):
    weights: Tensor
    epoch: Tensor


class State(NamedTuple):
    """Everything that affects a run's result. A checkpoint holds this tree, under these names."""

    weights: Tensor
    memory: Tree
    """The optimizer's."""
    rate: Tensor
    callbacks: tuple[Tree, ...]
    """Each callback's memory."""
    epoch: Tensor
    """Whole epochs done. All networks share this and `step`."""
    step: Tensor
    loss_sum: Tensor
    gradient_sum: Tensor
    reason: Tensor
    """`RUNNING`, or one of `REASON_CODES`."""
    running: Tensor
    """As of the epoch's start. A network that has stopped is still computed, but `last` and `best` stand."""
    last: Snapshot
    best: Snapshot

    def stop(self, where: Tensor, reason: StopReason) -> Self:
        """The first reason given is the one that stays."""
        newly = ops.logical_and(where, ops.equal(self.reason, RUNNING))
        return self._replace(reason=ops.where(newly, REASON_CODES[reason], self.reason))
