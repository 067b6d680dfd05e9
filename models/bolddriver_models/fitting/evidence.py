"""MacKay's (1992) evidence approximation: the training rows alone choose the L2 penalty.

The penalty is read as a Gaussian prior on the weights, with precision α, and a regression's errors as
Gaussian noise, with precision β. The penalty `l2` is then α / β, and a value in the spec is only where it
starts. Training takes turns between a short *run* at a fixed `l2` and these new estimates, until `l2`
settles:

    γ = W − α tr(A⁻¹)                         how many of the W penalised weights the data determine
    α = γ / Σ w²
    β = (values − γ − biases) / Σ (t − y)²    where `values` counts the known targets; a classifier's β is 1

Here w is a weight, t a target and y its prediction. Biases are not penalised, so W, Σ w² and the trace leave
them out, and `biases` is their count. A is the curvature (the Hessian) of the penalised loss, by the
Gauss-Newton approximation. The same curvature, for the last layer alone, gives a regression its error bars.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from keras import ops
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason

from .. import backend
from ..core.tensors import Tensor, count_parts
from ..engine.batches import RowLists, WholeBatch
from ..engine.curvature import CurvedObjective
from ..engine.examples import Examples
from ..engine.run import Run
from ..methods.hyperparameters import Penalty
from ..methods.losses.base import Loss
from ..network.architecture import Architecture
from ..network.fitted import FittedNetworks, Posterior
from ..network.network import Network
from .checkpoints import SavedArray
from .round import Kept, Round, RoundProgress

RUNS = 20
"""A run takes at most the spec's epochs divided by this. If runs end early, there may be more of them."""
FIRST_L2 = {"regression": 0.003, "classification": 0.1, "multilabel": 0.1}
"""`l2` starts here, unless the spec or the model in `init_from` has one. These are small, because a network
that is held back from the start finds no evidence for doing more."""
LARGEST_CHANGE = 4.0
"""One estimate moves `l2` by at most this factor, since the formulas hold only near a minimum."""
SETTLED = 0.01
"""Training ends when a run stops before its last epoch, and `l2` then changes by less than this share."""


class EvidenceProgress(RoundProgress):
    """The weights after the latest run, and what was estimated from them."""

    weights: Annotated[SavedArray, "1 weights"]
    epoch: int = 0
    """The epoch that the weights are from."""
    l2: float
    precision: float = 1.0
    """This is β, the precision of the noise."""
    gamma: float = 0.0
    """This is γ, the effective number of weights."""


class EvidenceRound(Round):
    """Trains one network, and estimates its penalty along the way.

    `Round` calls `_begin_run` and `_end_run` in turn, until the latter gives a reason to stop. `_kept` then
    gives the result.
    """

    progress: EvidenceProgress

    def _first_progress(self) -> EvidenceProgress:
        parent = self.shared.parent  # This is the model in `init_from`, if there is one.
        l2 = self.spec.regularization.l2 or (parent and parent.l2) or FIRST_L2[self.spec.task]
        return EvidenceProgress(weights=self.initial_weights, l2=l2)

    def _begin_run(self) -> Run:
        spec, progress = self.spec, self.progress
        epochs = min(count_parts(spec.epochs, RUNS), spec.epochs - progress.epochs_before)
        hyperparameters = replace(spec.build_hyperparameters(), penalty=Penalty(progress.l2))
        return self.run_of(self.setups(spec, progress.weights, hyperparameters, epochs, progress.runs))

    def _end_run(self) -> StopReason | None:
        progress = self.progress
        progress.weights, (epoch,) = self.run.kept()
        progress.epoch = progress.epochs_before + int(epoch)
        (reason,) = self.run.stop_reasons
        curvature, loss = self._measure()
        if reason == StopReason.DIVERGED or not np.isfinite(curvature).all():
            return StopReason.DIVERGED

        # A penalty gain is how strongly the penalty takes a parameter. Only an `mlp` may be Bayesian, and
        # there it is 1 for a weight and 0 for a bias.
        is_weight = Network(self.architecture).penalty_gains
        # The matrix is A / β, so `l2` times the trace of its inverse is the formula's α tr(A⁻¹).
        # The tiny ridge is for biases that nothing determines, such as a shift of all softmax logits.
        inverse = np.linalg.inv(curvature + np.diag(progress.l2 * is_weight + 1e-9))
        progress.gamma = float(max(is_weight.sum() - progress.l2 * inverse.diagonal() @ is_weight, 1e-6))
        alpha = progress.gamma / max(progress.weights[0] ** 2 @ is_weight, 1e-12)
        if self.spec.task == "regression":
            values = np.count_nonzero(~np.isnan(self.data.truth[self.data.folds[0].train]))
            freedom = max(values - progress.gamma - np.sum(is_weight == 0), 1)
            # The loss is ½ Σ (t − y)².
            progress.precision = float(freedom / max(2 * loss, 1e-12 * values))
        change = np.clip(alpha / progress.precision / progress.l2, 1 / LARGEST_CHANGE, LARGEST_CHANGE)
        progress.l2 = float(np.clip(progress.l2 * change, 1e-8, 1e8))
        if abs(change - 1) < SETTLED and reason != StopReason.MAX_EPOCHS:
            return StopReason.CONVERGED
        return StopReason.MAX_EPOCHS if self.epoch >= self.spec.epochs else None

    def _kept(self) -> Kept:
        progress = self.progress
        networks = self.shared.networks(self.spec, progress.weights, l2=progress.l2, gamma=progress.gamma)
        if self.spec.task == "regression" and np.isfinite(progress.weights).all():
            networks = replace(networks, posterior=self._last_layer_posterior(networks))
        return networks, np.array([progress.epoch])

    def _measure(self) -> tuple[Annotated[NDArray[np.float64], "weights weights"], float]:
        """Compute the Gauss-Newton matrix of the summed training loss, and that loss."""
        train = self.data.folds[0].train
        rows = RowLists.of([train], self.data.loss_weights, "float64")
        measure = _compiled_measure(self.architecture, self.spec.build_loss())
        measured = measure(self.examples, rows, ops.convert_to_tensor(self.progress.weights))
        curvature, loss = (ops.convert_to_numpy(each)[0] * len(train) for each in measured)
        return curvature, float(loss[0])

    def _last_layer_posterior(self, networks: FittedNetworks) -> Posterior:
        """Treat the last layer as a Bayesian linear regression on the values that it sees."""
        train, given = self.data.folds[0].train, self.data.loss_weights
        products: Any = 0.0
        for rows in networks.chunks(train):
            basis = networks.basis(self.data.features_of(0, rows))
            # All targets share one posterior, so a row counts by the share of them that it has.
            known = np.mean(~np.isnan(self.data.truth[rows]), axis=1)
            products += (
                basis.T * (known if given is None else known * given[rows] / given[train].mean()) @ basis
            )
        prior = np.diag([self.progress.l2] * (len(products) - 1) + [0])  # The bias comes last, and is free.
        # `root` times its transpose is the weights' covariance, which is the inverse of their precision.
        spectrum, axes = np.linalg.eigh(self.progress.precision * (products + prior))
        return Posterior(noise=1 / self.progress.precision, root=axes / np.sqrt(np.maximum(spectrum, 1e-12)))


@lru_cache(maxsize=4)
def _compiled_measure(architecture: Architecture, loss: Loss) -> Callable[..., tuple[Tensor, Tensor]]:
    """Compile the function that gives the unpenalised mean loss's Gauss-Newton matrix, and that loss."""

    def measure(examples: Examples, rows: RowLists, weights: Tensor) -> tuple[Tensor, Tensor]:
        objective = CurvedObjective(Network(architecture), loss, WholeBatch.of(examples, rows), Penalty())
        return objective.gauss_newton(weights), objective.value(weights)

    return backend.jit(measure)
