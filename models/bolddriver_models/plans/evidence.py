"""MacKay's (1992) evidence approximation: the data choose the penalty, with no rows held out."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from keras import ops
from numpy.typing import NDArray

from .. import backend
from ..backend import Tensor
from ..engine.batches import Batch, Examples, Rows
from ..engine.curvature import gauss_newton
from ..engine.losses import Loss
from ..engine.objective import Objective
from ..engine.run import Run
from ..networks.architecture import Architecture
from ..networks.network import network_of
from ..spec.job import Regularization
from .plan import Plan, Posterior, Trainee

STAGES = 20
FIRST_L2 = {"regression": 0.003, "classification": 0.1}
"""Small, because a network that is held back from the start finds no evidence for doing more."""
LARGEST_CHANGE = 4.0
SETTLED = 0.01


class Belief(NamedTuple):
    weights: NDArray[Any]
    l2: float
    """α / β"""
    precision: float
    """β"""
    gamma: float
    stage: int
    epoch: int


class Evidence(Plan[Belief]):
    """Between stages: γ = W − α tr(DA⁻¹), α = γ / Σw², and β = (rows × outputs − γ − B) / Σ(t − y)²."""

    def begin(self) -> Belief:
        l2 = self.spec.regularization.l2 or (self.parent and self.parent.l2) or FIRST_L2[self.spec.task]
        return Belief(self.initial_weights(), l2, 1.0, 0.0, 0, 0)

    def run(self, memory: Belief, epochs_before: int) -> Run:
        epochs = min(-(-self.spec.epochs // STAGES), self.spec.epochs - epochs_before)
        penalty = self.spec.regularization.model_copy(update={"l2": float(memory.l2)})
        stage = self.spec.model_copy(update={"epochs": epochs, "regularization": penalty})
        return self.run_of(self.members(stage, memory.weights, memory.stage))

    def absorb(self, memory: Belief, run: Run, epochs_before: int) -> tuple[Belief, str | None]:
        weights, epochs, (reason,) = run.outcome()
        memory = memory._replace(
            weights=weights, stage=memory.stage + 1, epoch=epochs_before + int(epochs[0])
        )
        curvature, loss = self._measure(weights)
        if reason == "diverged" or not np.isfinite(curvature).all():
            return memory, "diverged"

        is_weight = network_of(self.architecture).penalised
        # The tiny ridge is for biases that nothing determines, such as a shift of all softmax logits.
        covariance = np.linalg.inv(curvature + np.diag(memory.l2 * is_weight + 1e-9))
        gamma = max(is_weight.sum() - memory.l2 * covariance.diagonal() @ is_weight, 1e-6)
        alpha, precision = gamma / max(weights[0] ** 2 @ is_weight, 1e-12), 1.0
        if self.spec.task == "regression":
            values = len(self.problem.folds[0].train) * self.architecture.outputs
            precision = max(values - gamma - np.sum(is_weight == 0), 1) / max(2 * loss, 1e-12 * values)
        change = np.clip(alpha / precision / memory.l2, 1 / LARGEST_CHANGE, LARGEST_CHANGE)
        memory = memory._replace(l2=np.clip(memory.l2 * change, 1e-8, 1e8), precision=precision, gamma=gamma)
        if abs(change - 1) < SETTLED and reason != "max_epochs":
            return memory, "converged"
        return memory, "max_epochs" if epochs_before + run.epoch >= self.spec.epochs else None

    def trainee(self, memory: Belief) -> Trainee:
        results = {"l2": float(memory.l2), "gamma": float(memory.gamma)}
        has_error_bars = self.spec.task == "regression" and np.isfinite(memory.weights).all()
        posterior = self._last_layer(memory) if has_error_bars else None
        return Trainee(self.architecture, memory.weights, int(memory.epoch), results, posterior)

    def _measure(self, weights: NDArray[Any]) -> tuple[NDArray[np.float64], float]:
        """The Gauss-Newton matrix of the summed loss, and that loss."""
        train = self.problem.folds[0].train
        rows = Rows.of([train], self.problem.row_weights, "float64")
        measured = _measurer(self.architecture, self.loss)(
            self.examples, rows, ops.convert_to_tensor(weights)
        )
        curvature, loss = (ops.convert_to_numpy(each)[0] * len(train) for each in measured)
        return curvature, float(loss[0])

    def _last_layer(self, memory: Belief) -> Posterior:
        ensemble, train = self.ensemble(self.architecture, memory.weights), self.problem.folds[0].train
        network, given = ensemble.network, self.problem.row_weights
        variables = network.members(memory.weights)[0]
        products: Any = 0.0
        for rows in ensemble.chunks(train):
            features = ops.convert_to_tensor(self.problem.features[rows].astype(np.float64))
            seen = ops.convert_to_numpy(network.call(variables, [features], network.model)[1])
            basis = np.column_stack([seen, np.ones(len(rows))])
            products += basis.T * (1 if given is None else given[rows] / given[train].mean()) @ basis
        prior = np.diag([memory.l2] * (len(products) - 1) + [0])
        spectrum, axes = np.linalg.eigh(memory.precision * (products + prior))
        return Posterior(1 / memory.precision, axes / np.sqrt(np.maximum(spectrum, 1e-12)))


@lru_cache(maxsize=4)
def _measurer(architecture: Architecture, loss: Loss) -> Callable[..., tuple[Tensor, Tensor]]:
    def measure(examples: Examples, rows: Rows, weights: Tensor) -> tuple[Tensor, Tensor]:
        objective = Objective(network_of(architecture), loss, Batch.whole(examples, rows), Regularization())
        return gauss_newton(objective, weights), objective.value(weights)

    return backend.jit(measure)
