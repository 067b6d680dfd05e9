"""Cascade correlation (Fahlman and Lebiere 1990).

Both phases train a linear layer on the inputs and on the cached values of the frozen units. Every unit that
may come has its column from the start, zero until it is installed, so each phase compiles once.
"""

from dataclasses import replace
from typing import NamedTuple, get_args

import numpy as np
from keras import ops

from bolddriver_answers.outcomes import StopReason

from ...core.tensors import Tensor
from ...encoding.prepared import TrainingData
from ...engine.examples import Examples
from ...engine.log import EpochLog
from ...engine.run import NetworkSetup, Run
from ...methods.callbacks.base import Monitor, monitored
from ...methods.callbacks.early_stopping import EarlyStopping, KeepBest
from ...methods.callbacks.stall import Stall
from ...methods.hyperparameters import Penalty
from ...methods.losses.base import Loss
from ...network.architecture import Architecture
from ...network.fitted import FittedNetworks
from ...network.initializers import draw
from ...network.network import network_of
from ...serving.stored import StoredModel
from ...spec import Spec
from ...spec.networks import Cascade
from ...validation.splits import Fold
from .base import Plan, Refit
from .frozen_units import Array, FrozenUnits, Layer

OUTPUTS_STALL = Stall(share=0.01)
CANDIDATES_STALL = Stall(share=0.03)


class Covariance(Loss):
    """−Σ over outputs of |covariance(unit, residual)|. The targets are the centred residuals."""

    additive = False

    def total(self, logits: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        covariances = ops.sum(self.activate(logits) * targets * shares[:, :, None], axis=1)
        return -ops.sum(ops.abs(covariances), axis=1, keepdims=True)


class Growth(NamedTuple):
    units: Layer
    installed: int
    outputs: Layer
    best_outputs: Layer
    best_installed: int = 0
    best_score: float = np.inf
    best_epoch: int = 0
    improved_at: int = 0
    epoch: int = 0
    stage: int = 0

    @property
    def trains_outputs(self) -> bool:
        """Every other stage trains a pool of candidates instead."""
        return self.stage % 2 == 0


class CascadeCorrelation(Plan[Growth]):
    def __init__(self, spec: Spec, data: TrainingData, parent: StoredModel | None) -> None:
        super().__init__(spec, data, parent)
        assert isinstance(spec.network, Cascade)
        self._settings = spec.network
        self._room = max(spec.network.max_units, len(self.architecture.hidden))
        self._frozen = FrozenUnits(data, self.loss, spec.network.activation, self._room)
        self._stopping = spec.callback(EarlyStopping)

    def first_hidden_layers(self) -> tuple[int, ...]:
        return ()

    def begin(self) -> Growth:
        (variables,) = network_of(self.architecture).host_variables(self.initial_weights())
        count = len(self.architecture.hidden)
        *hidden, outputs = (
            self._frozen.layer(variables[f"kernel_{layer}"], variables[f"bias_{layer}"])
            for layer in range(count + 1)
        )
        units = np.hstack([*hidden, np.zeros((len(outputs), self._room - count), np.float32)])
        return Growth(units, count, outputs, outputs)

    def begin_stage(self, progress: Growth, epochs_before: int) -> Run:
        frozen = self._frozen
        frozen.install(progress.units, progress.installed)
        epochs = self.spec.epochs - epochs_before
        if progress.trains_outputs:
            # Patience is counted across stages, so within one the best epoch is only watched for.
            watch = [KeepBest(self._stopping.monitor)] if self._stopping else []
            hyperparameters = replace(self.hyperparameters, callbacks=(OUTPUTS_STALL, *watch))
            setups = self.setups(progress.outputs.reshape(1, -1), hyperparameters, epochs)
            return self._train_layer(setups, self.loss, frozen.targets)

        shape = frozen.inputs + progress.installed + 1, self._settings.candidates
        drawn = draw(self._settings, "kernel", shape, self.random(0, progress.stage, 0))
        hyperparameters = replace(self.hyperparameters, callbacks=(CANDIDATES_STALL,), penalty=Penalty())
        pool = self.setups(frozen.layer(drawn[:-1], drawn[-1]).T, hyperparameters, epochs)
        unvalidated = Fold(self.data.folds[0].train, np.arange(0))
        setups = [candidate._replace(fold=unvalidated) for candidate in pool]
        return self._train_layer(
            setups, Covariance(self._settings.activation), frozen.residuals(progress.outputs)
        )

    def end_stage(self, progress: Growth, run: Run, epochs_before: int) -> tuple[Growth, StopReason | None]:
        has_epochs_left = epochs_before + run.epoch < self.spec.epochs
        reason = None if has_epochs_left else StopReason.MAX_EPOCHS
        if progress.trains_outputs:
            progress = self._take_outputs(progress, run, epochs_before)
            reason = self._reason_to_stop(progress, run) or reason
        elif run.finished and has_epochs_left:
            units = progress.units.copy()
            units[:, progress.installed] = self._frozen.best_candidate(run.kept().weights.T, progress.outputs)
            progress = progress._replace(units=units, installed=progress.installed + 1)
        return progress._replace(stage=progress.stage + 1), reason

    def networks(self, progress: Growth) -> FittedNetworks:
        if progress.best_epoch:
            progress = progress._replace(
                installed=progress.best_installed, outputs=progress.best_outputs, epoch=progress.best_epoch
            )
        units = [progress.units[:, [unit]] for unit in range(progress.installed)]
        flat = []
        for earlier, layer in enumerate([*units, progress.outputs]):
            flat += [layer[: self._frozen.inputs + earlier].ravel(), layer[-1]]
        architecture = replace(self.architecture, hidden=(1,) * len(units))
        fitted = self.fitted(np.concatenate(flat)[None], progress.epoch)
        return replace(fitted, architecture=architecture, hidden_units=len(units))

    def refit(self, judged: FittedNetworks, epochs_run: int) -> Refit:
        """It grows as many units as were kept."""
        network = self._settings.model_copy(update={"max_units": judged.hidden_units})
        return Refit(super().refit(judged, epochs_run).spec.model_copy(update={"network": network}))

    def as_history(self, progress: Growth, log: EpochLog) -> EpochLog:
        """Candidates are not part of the network, so its losses stand still while they train."""
        if progress.trains_outputs or not log.seconds:
            return log
        scores = self._frozen.scores(progress.outputs)
        shape = log.values["train_loss"].shape
        standing = {name: np.full(shape, scores[name]) for name in get_args(Monitor) if name in scores}
        return log._replace(values=log.values | standing)

    def _train_layer(self, setups: list[NetworkSetup], loss: Loss, targets: Array) -> Run:
        width = self._frozen.values.shape[1]
        layer = Architecture(width, hidden=(), outputs=len(setups[0].weights) // (width + 1))
        examples = Examples(self._frozen.values, targets).padded("float32").placed()
        classifies = self.spec.task == "classification"
        return Run(layer, loss, examples, setups, row_weights=self.data.row_weights, classifies=classifies)

    def _take_outputs(self, progress: Growth, run: Run, epochs_before: int) -> Growth:
        last = ops.convert_to_numpy(run.state.weights).reshape(progress.outputs.shape)
        progress = progress._replace(outputs=last, epoch=epochs_before + run.epoch)
        if not self._stopping:
            return progress
        kept = run.kept()
        best = kept.weights.reshape(last.shape)
        epoch = epochs_before + int(kept.epoch[0])
        score = monitored(self._frozen.scores(best), self._stopping.monitor)
        if score + self._stopping.min_delta < progress.best_score:
            progress = progress._replace(improved_at=epoch)
        if score < progress.best_score:
            progress = progress._replace(
                best_outputs=best, best_installed=progress.installed, best_score=score, best_epoch=epoch
            )
        return progress

    def _reason_to_stop(self, progress: Growth, run: Run) -> StopReason | None:
        if StopReason.DIVERGED in run.stop_reasons:
            return StopReason.DIVERGED
        if self._frozen.scores(progress.outputs).get("train_accuracy") == 1:
            return StopReason.ALL_CORRECT
        if self._stopping and progress.epoch - progress.improved_at >= self._stopping.patience:
            return StopReason.EARLY_STOPPING
        return StopReason.MAX_UNITS if progress.installed >= self._settings.max_units else None
