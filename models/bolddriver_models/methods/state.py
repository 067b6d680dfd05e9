"""What optimizers and callbacks work on: the objective that is minimised, and the state of a training run.

The training loop is compiled as one program, so nothing in it may be changed in place. Each step is a pure
function from one `State` to the next. A run trains several networks side by side, and each may stop at an
epoch of its own. `Weights` has a row for each network, with all of its weights end to end, and `PerNetwork`
is a column with one value for each.
"""

from typing import NamedTuple, Protocol, Self

from bolddriver_answers.outcomes import StopReason

from ..core.shapes import Matrices, PerNetwork, Scalar, Weights
from ..core.tensors import Tree, ops

RUNNING = 0
"""Within the loop, the reason for stopping is an integer. This one means that there is none yet."""
REASON_CODES = {reason: code for code, reason in enumerate(StopReason, start=1)}
"""Checkpoints store these codes, so the order of `StopReason` is part of the stored format."""


class Point(NamedTuple):
    """The objective and its gradient at some weights."""

    weights: Weights
    value: PerNetwork
    """The objective, which is the loss plus any penalty on the weights."""
    loss: PerNetwork
    """The loss alone."""
    gradient: Weights


class Objective(Protocol):
    """The function that training minimises, on one batch of rows or on all of them."""

    def value(self, weights: Weights) -> PerNetwork:
        """Computes the objective without its gradient."""

    def evaluate(self, weights: Weights) -> Point:
        """Computes the objective with its gradient."""

    def hessian(self, weights: Weights) -> Matrices:
        """Computes the exact matrix of second derivatives."""

    def gauss_newton(self, weights: Weights) -> Matrices:
        """Computes the Gauss-Newton approximation of the Hessian."""


class EpochWeights(NamedTuple):
    """Each network's weights as they were at the end of some epoch."""

    weights: Weights
    epoch: PerNetwork


class State(NamedTuple):
    """Everything that affects a run's result. A checkpoint stores it under these field names, so they are
    part of the stored format.
    """

    weights: Weights
    memory: Tree
    """What the optimizer carries from step to step, such as its momentum, as tensors in nested tuples."""
    rate: PerNetwork
    """The current learning rate, which callbacks may change."""
    callbacks: tuple[Tree, ...]
    """What each callback carries from epoch to epoch."""
    epoch: Scalar
    """How many whole epochs are done."""
    step: Scalar
    """How many steps of the current epoch are done."""
    loss_sum: PerNetwork
    """The loss of each step so far in this epoch, times the step's share of the rows, added up. So when the
    epoch ends, it is the mean training loss that the history shows.
    """
    gradient_sum: Weights
    """The same sum for the gradient. Only the history uses it, for each layer's gradient norm."""
    reason: PerNetwork
    """Why each network has stopped, as one of `REASON_CODES`, or `RUNNING`."""
    running: PerNetwork
    """Whether each network was running when this epoch began. One that has stopped is still computed along
    with the others, but its `last` and `best` no longer change.
    """
    last: EpochWeights
    """The weights at the end of the last epoch that each network took part in. Here and in `best` they are
    what the optimizer's method `result` gives: `weights` itself, or a running mean if the optimizer averages.
    """
    best: EpochWeights
    """The weights of the best epoch so far, which the callback `KeepBest` chooses. Until it has, their epoch
    is 0.
    """

    def stop(self, where: PerNetwork, reason: StopReason) -> Self:
        """Stops the networks that `where` flags. One that has stopped already keeps its first reason."""
        newly = ops.logical_and(where, ops.equal(self.reason, RUNNING))
        return self._replace(reason=ops.where(newly, REASON_CODES[reason], self.reason))
