"""Cascade correlation (Fahlman and Lebiere 1990): a network that grows one hidden unit at a time.

It starts with no hidden units, and takes turns between two kinds of *run* of the training loop:

1. The output layer trains on the features and on all hidden units so far, until its loss stalls.
2. A *pool* of new units trains side by side on those same values, each to covary as much as it can with the
   outputs' errors. The best one is *installed*: it joins the network, and its weights never change again.
   The paper calls the pool's units candidates.

Either kind trains just one layer on top of values that are cached in `FrozenUnits`. So the engine sees a
network without hidden layers, and each kind of run compiles once. Such a layer's weights have a row for each
*source*, which is a feature or a hidden unit, and one more row for the biases.

The base class calls `_begin_run` and `_end_run` in turn, until the latter gives a reason to stop. `_kept`
then gives the result. The runs of both kinds count towards the spec's `epochs`.
"""

from dataclasses import replace
from typing import Annotated, get_args

import numpy as np
from keras import ops

from bolddriver_answers.outcomes import StopReason

from ..core.tensors import Tensor
from ..engine.examples import Examples
from ..engine.log import EpochLog
from ..engine.run import NetworkSetup, Run
from ..methods.callbacks.base import Monitor, monitored
from ..methods.callbacks.early_stopping import EarlyStopping, KeepBest
from ..methods.callbacks.stall import Stall
from ..methods.hyperparameters import Penalty
from ..methods.losses.base import Loss
from ..network.architecture import Architecture
from ..network.initializers import draw
from ..spec.networks import Cascade
from ..validation.splits import Fold
from .candidates import Candidate, SharedData
from .checkpoints import SavedArray
from .frozen_units import ByRow, FrozenUnits
from .round import Kept, Round, RoundProgress, generator

OUTPUTS_STALL = Stall(share=0.01)
"""The output layer's run ends once its loss has not fallen by this share of itself for some epochs."""
POOL_STALL = Stall(share=0.03)
"""A unit of the pool stops once its covariance has not grown by this share of itself for some epochs."""


class Covariance(Loss):
    """The pool's loss: −Σ over outputs of |covariance(unit, residual)|. Its targets are the residuals.

    The residuals are centred and the rows' `shares` sum to 1, so a weighted sum of products is a covariance.
    """

    additive = False

    def total(self, logits: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        covariances = ops.sum(self.activate(logits) * targets * shares[:, :, None], axis=1)
        return -ops.sum(ops.abs(covariances), axis=1, keepdims=True)


class CascadeProgress(RoundProgress):
    """The cascade so far. The fields from `best_outputs` on are for early stopping, which spans the runs."""

    units: Annotated[SavedArray, "sources+1 units"]
    """The weights of every hidden unit that there is room for. Only the first `installed` are in use."""
    installed: int
    outputs: Annotated[SavedArray, "sources+1 outputs"]
    """The output layer's weights after its latest run."""
    epoch: int = 0
    """The epoch that `outputs` are from."""
    best_outputs: Annotated[SavedArray, "sources+1 outputs"]
    """The output layer that has had the best score, when `best_installed` units were in use."""
    best_installed: int = 0
    best_score: float = np.inf
    best_epoch: int = 0
    """It stays 0 without early stopping. The latest weights are then the result."""
    improved_at: int = 0
    """The last epoch that lowered the best score by more than `min_delta`."""

    @property
    def trains_outputs(self) -> bool:
        """Whether the current run trains the output layer. If not, it trains a pool."""
        return self.runs % 2 == 0


class CascadeRound(Round):
    """Grows one cascade."""

    progress: CascadeProgress

    def __init__(self, candidates: list[Candidate], shared: SharedData) -> None:
        super().__init__(candidates, shared)
        assert isinstance(self.spec.network, Cascade)
        self._settings = self.spec.network
        if shared.parent is None:
            self.architecture = shared.architecture(self.spec, hidden=())
        self._room = max(self._settings.max_units, len(self.architecture.hidden))
        self._frozen = FrozenUnits(self.data, self.spec.build_loss(), self._settings.activation, self._room)
        self._stopping = self.spec.callback(EarlyStopping)

    def _first_progress(self) -> CascadeProgress:
        """Start with no hidden units, or with those of the model in `init_from`."""
        variables = self.architecture.unflatten(self.initial_weights)
        count = len(self.architecture.hidden)
        *hidden, outputs = (
            self._frozen.layer(variables[f"kernel_{layer}"][0], variables[f"bias_{layer}"][0])
            for layer in range(count + 1)
        )
        units = np.hstack([*hidden, np.zeros((len(outputs), self._room - count), np.float32)])
        return CascadeProgress(units=units, installed=count, outputs=outputs, best_outputs=outputs)

    def _begin_run(self) -> Run:
        spec, progress, frozen = self.spec, self.progress, self._frozen
        frozen.install(progress.units, progress.installed)
        epochs = spec.epochs - progress.epochs_before
        if progress.trains_outputs:
            # Patience is counted across runs, so within one the best epoch is only watched for.
            watch = [KeepBest(self._stopping.monitor)] if self._stopping else []
            hyperparameters = replace(spec.build_hyperparameters(), callbacks=(OUTPUTS_STALL, *watch))
            setups = self.setups(spec, progress.outputs.reshape(1, -1), hyperparameters, epochs)
            return self._layer_run(setups, spec.build_loss(), frozen.targets)

        # To the engine, each unit of the pool is a network with one output. The draw's last row is biases.
        shape = frozen.feature_count + progress.installed + 1, self._settings.candidates
        # No other stream of random numbers has a purpose of three numbers, so this one is independent.
        drawn = draw(self._settings, "kernel", shape, generator(spec, 0, progress.runs, 0))
        hyperparameters = replace(spec.build_hyperparameters(), callbacks=(POOL_STALL,), penalty=Penalty())
        pool = self.setups(spec, frozen.layer(drawn[:-1], drawn[-1]).T, hyperparameters, epochs)
        unvalidated = Fold(self.data.folds[0].train, np.arange(0))
        setups = [unit._replace(fold=unvalidated) for unit in pool]
        residuals = frozen.residuals(progress.outputs)
        return self._layer_run(setups, Covariance(self._settings.activation), residuals)

    def _end_run(self) -> StopReason | None:
        progress = self.progress
        out_of_epochs = StopReason.MAX_EPOCHS if self.epoch >= self.spec.epochs else None
        if progress.trains_outputs:
            self._take_outputs()
            return self._reason_to_stop() or out_of_epochs
        if self.run.finished and not out_of_epochs:
            pool = self.run.kept().weights.T
            progress.units[:, progress.installed] = self._frozen.best_unit(pool, progress.outputs)
            progress.installed += 1
        return out_of_epochs

    def _kept(self) -> Kept:
        """Lay the cascade out as an ordinary network, in which each hidden unit is a layer with shortcuts."""
        progress = self.progress
        count, outputs, epoch = progress.installed, progress.outputs, progress.epoch
        if progress.best_epoch:
            count, outputs, epoch = progress.best_installed, progress.best_outputs, progress.best_epoch
        flat = []
        # Each layer keeps the rows of the features and of the units before it, and then its biases.
        for earlier, layer in enumerate([*(progress.units[:, [unit]] for unit in range(count)), outputs]):
            flat += [layer[: self._frozen.feature_count + earlier].ravel(), layer[-1]]
        weights = np.concatenate(flat)[None]
        return self.shared.networks(self.spec, weights, [1] * count, hidden_units=count), np.array([epoch])

    def _as_history(self, log: EpochLog) -> EpochLog:
        """While a pool trains, show the network's unchanged scores in place of the pool's own loss."""
        if self.progress.trains_outputs or not log.seconds:
            return log
        scores = self._frozen.scores(self.progress.outputs)
        shape = log.values["train_loss"].shape
        unchanged = {name: np.full(shape, scores[name]) for name in get_args(Monitor) if name in scores}
        return log._replace(values=log.values | unchanged)

    def _layer_run(self, setups: list[NetworkSetup], loss: Loss, targets: ByRow) -> Run:
        """Make a run that trains one layer on top of the cached values."""
        width = self._frozen.values.shape[1]
        layer = Architecture(width, hidden=(), outputs=len(setups[0].weights) // (width + 1))
        examples = Examples(self._frozen.values, targets).padded("float32").placed()
        classifies = self.spec.task != "regression"
        return Run(layer, loss, examples, setups, row_weights=self.data.loss_weights, classifies=classifies)

    def _take_outputs(self) -> None:
        """Go on from the output layer's last weights, and remember its best if no earlier run did better."""
        progress = self.progress
        progress.outputs = ops.convert_to_numpy(self.run.state.weights).reshape(progress.outputs.shape)
        progress.epoch = self.epoch
        if not self._stopping:
            return
        kept = self.run.kept()
        best = kept.weights.reshape(progress.outputs.shape)
        epoch = progress.epochs_before + int(kept.epoch[0])
        score = float(monitored(self._frozen.scores(best), self._stopping.monitor))
        if score + self._stopping.min_delta < progress.best_score:
            progress.improved_at = epoch
        if score < progress.best_score:
            progress.best_outputs, progress.best_installed = best, progress.installed
            progress.best_score, progress.best_epoch = score, epoch

    def _reason_to_stop(self) -> StopReason | None:
        """Tell why no more units should be grown after this run of the output layer, if there is a reason."""
        progress = self.progress
        if StopReason.DIVERGED in self.run.stop_reasons:
            return StopReason.DIVERGED
        if self._frozen.scores(progress.outputs).get("train_accuracy") == 1:
            return StopReason.ALL_CORRECT
        if self._stopping and progress.epoch - progress.improved_at >= self._stopping.patience:
            return StopReason.EARLY_STOPPING
        return StopReason.MAX_UNITS if progress.installed >= self._settings.max_units else None
