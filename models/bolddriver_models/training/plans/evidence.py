"""MacKay's (1992) evidence approximation: the data choose the penalty, with no rows held out."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from keras import ops
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason

from ... import backend
from ...core.tensors import Tensor
from ...engine.batches import RowLists, WholeBatch
from ...engine.curvature import CurvedObjective
from ...engine.examples import Examples
from ...engine.run import Run
from ...methods.hyperparameters import Penalty
from ...methods.losses.base import Loss
from ...network.architecture import Architecture
from ...network.fitted import FittedNetworks
from ...network.formula import Posterior
from ...network.network import network_of
from .base import Plan

STAGES = 20
FIRST_L2 = {"regression": 0.003, "classification": 0.1}
"""Small, because a network that is held back from the start finds no evidence for doing more."""
LARGEST_CHANGE = 4.0
SETTLED = 0.01


class Estimates(NamedTuple):
    weights: NDArray[Any]
    l2: float
    """α / β"""
    precision: float = 1.0
    """β"""
    gamma: float = 0.0
    stage: int = 0
    epoch: int = 0


class Evidence(Plan[Estimates]):
    """Between stages: γ = W − α tr(DA⁻¹), α = γ / Σw², and β = (rows × outputs − γ − B) / Σ(t − y)²."""

    def begin(self) -> Estimates:
        l2 = self.spec.regularization.l2 or (self.parent and self.parent.l2) or FIRST_L2[self.spec.task]
        return Estimates(self.initial_weights(), l2)

    def begin_stage(self, progress: Estimates, epochs_before: int) -> Run:
        epochs = min(-(-self.spec.epochs // STAGES), self.spec.epochs - epochs_before)
        hyperparameters = replace(self.hyperparameters, penalty=Penalty(progress.l2))
        return self.run_of(self.setups(progress.weights, hyperparameters, epochs, progress.stage))

    def end_stage(
        self, progress: Estimates, run: Run, epochs_before: int
    ) -> tuple[Estimates, StopReason | None]:
        weights, (epoch,) = run.kept()
        (reason,) = run.stop_reasons
        progress = progress._replace(
            weights=weights, stage=progress.stage + 1, epoch=epochs_before + int(epoch)
        )
        curvature, loss = self._measure(weights)
        if reason == StopReason.DIVERGED or not np.isfinite(curvature).all():
            return progress, StopReason.DIVERGED

        is_weight = network_of(self.architecture).penalised
        # The tiny ridge is for biases that nothing determines, such as a shift of all softmax logits.
        covariance = np.linalg.inv(curvature + np.diag(progress.l2 * is_weight + 1e-9))
        gamma = max(is_weight.sum() - progress.l2 * covariance.diagonal() @ is_weight, 1e-6)
        alpha = gamma / max(weights[0] ** 2 @ is_weight, 1e-12)
        precision = 1.0
        if self.spec.task == "regression":
            values = len(self.data.folds[0].train) * self.architecture.outputs
            precision = max(values - gamma - np.sum(is_weight == 0), 1) / max(2 * loss, 1e-12 * values)
        change = np.clip(alpha / precision / progress.l2, 1 / LARGEST_CHANGE, LARGEST_CHANGE)
        l2 = float(np.clip(progress.l2 * change, 1e-8, 1e8))
        progress = progress._replace(l2=l2, precision=precision, gamma=gamma)
        if abs(change - 1) < SETTLED and reason != StopReason.MAX_EPOCHS:
            return progress, StopReason.CONVERGED
        return progress, StopReason.MAX_EPOCHS if epochs_before + run.epoch >= self.spec.epochs else None

    def networks(self, progress: Estimates) -> FittedNetworks:
        fitted = self.fitted(progress.weights, progress.epoch)
        has_error_bars = self.spec.task == "regression" and np.isfinite(progress.weights).all()
        posterior = self._last_layer(fitted, progress) if has_error_bars else None
        return replace(fitted, l2=progress.l2, gamma=progress.gamma, posterior=posterior)

    def _measure(self, weights: NDArray[Any]) -> tuple[NDArray[np.float64], float]:
        """The Gauss-Newton matrix of the summed loss, and that loss."""
        train = self.data.folds[0].train
        rows = RowLists.of([train], self.data.row_weights, "float64")
        measured = _measurer(self.architecture, self.loss)(
            self.examples, rows, ops.convert_to_tensor(weights)
        )
        curvature, loss = (ops.convert_to_numpy(each)[0] * len(train) for each in measured)
        return curvature, float(loss[0])

    def _last_layer(self, fitted: FittedNetworks, progress: Estimates) -> Posterior:
        train = self.data.folds[0].train
        given = self.data.row_weights
        products: Any = 0.0
        for rows in fitted.chunks(train):
            basis = fitted.basis(self.data.features_of(0, rows))
            products += basis.T * (1 if given is None else given[rows] / given[train].mean()) @ basis
        prior = np.diag([progress.l2] * (len(products) - 1) + [0])
        spectrum, axes = np.linalg.eigh(progress.precision * (products + prior))
        return Posterior(1 / progress.precision, axes / np.sqrt(np.maximum(spectrum, 1e-12)))


@lru_cache(maxsize=4)
def _measurer(architecture: Architecture, loss: Loss) -> Callable[..., tuple[Tensor, Tensor]]:
    def measure(examples: Examples, rows: RowLists, weights: Tensor) -> tuple[Tensor, Tensor]:
        objective = CurvedObjective(network_of(architecture), loss, WholeBatch.of(examples, rows), Penalty())
        return objective.gauss_newton(weights), objective.value(weights)

    return backend.jit(measure)
