"""Cascade correlation (Fahlman and Lebiere 1990).

Both phases train a linear layer on the inputs and on the cached values of the frozen units. Every unit that
may come has its column from the start, zero until it is installed, so each phase compiles once.
"""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from ..backend import Tensor
from ..engine.batches import Examples
from ..engine.losses import Loss
from ..engine.run import Run, Stretch
from ..networks.architecture import Architecture
from ..networks.initializers import draw
from ..networks.network import network_of
from ..problem import Problem
from ..spec import Spec
from ..spec.base import Part
from ..spec.callbacks import EarlyStopping
from ..spec.job import Regularization
from ..spec.networks import Cascade
from ..stored import StoredModel
from .plan import Plan, Trainee

Array = NDArray[Any]


class Stall(Part):
    type: Literal["stall"] = "stall"
    share: float
    patience: int = 8


OUTPUTS_STALL, CANDIDATES_STALL = Stall(share=0.01), Stall(share=0.03)


class Covariance(Loss):
    """−Σ over outputs of |covariance(unit, residual)|. The targets are the centred residuals."""

    additive = False

    def total(self, logits: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        covariances = ops.sum(self.activate(logits) * targets * shares[:, :, None], axis=1)
        return -ops.sum(ops.abs(covariances), axis=1, keepdims=True)


class Growth(NamedTuple):
    """Each matrix has a row for every input and every possible unit, and last a row of biases."""

    units: Array
    """A column of input weights for each unit."""
    installed: int
    outputs: Array
    stage: int
    """Even stages train the outputs, and odd ones a pool of candidates."""
    losses: Array
    """The network's training loss, validation loss and accuracy, which candidates do not change."""
    best_outputs: Array
    best_installed: int
    best_score: float
    best_epoch: int
    improved_at: int
    epoch: int


class CascadeCorrelation(Plan[Growth]):
    def __init__(self, spec: Spec, problem: Problem, parent: StoredModel | None) -> None:
        super().__init__(spec, problem, parent)
        assert isinstance(spec.network, Cascade)
        self.settings = spec.network
        self.inputs = self.architecture.features
        self.room = max(spec.network.max_units, len(self.architecture.hidden))
        self.output_layer = Architecture(self.inputs + self.room, (), self.architecture.outputs)
        self.stopping = next((each for each in spec.callbacks if isinstance(each, EarlyStopping)), None)
        self._values = np.pad(problem.features, [(0, 0), (0, self.room)])
        self._cached = 0

    def begin(self) -> Growth:
        variables = network_of(self.architecture).members(self.initial_weights())[0]
        count = len(self.architecture.hidden)
        *hidden, outputs = (
            self._pad(variables[f"kernel_{each}"], variables[f"bias_{each}"]) for each in range(count + 1)
        )
        units = np.hstack([*hidden, np.zeros((len(outputs), self.room - count), np.float32)])
        return Growth(units, count, outputs, 0, np.zeros(3), outputs, count, np.inf, 0, 0, 0)

    def run(self, memory: Growth, epochs_before: int) -> Run:
        spec = self.spec.model_copy(update={"epochs": self.spec.epochs - epochs_before})
        values = ops.convert_to_tensor(self._unit_values(memory))
        if memory.stage % 2 == 0:
            watch = [self.stopping.model_copy(update={"patience": np.inf})] if self.stopping else []
            spec = spec.model_copy(update={"callbacks": (OUTPUTS_STALL, *watch)})
            members = self.members(spec, memory.outputs.reshape(1, -1))
            examples = Examples(values, self.examples.targets)
            return Run(self.output_layer, self.loss, examples, members, row_weights=self.problem.row_weights)

        spec = spec.model_copy(update={"callbacks": (CANDIDATES_STALL,), "regularization": Regularization()})
        random, fan_in = self.random(0, memory.stage, 0), self.inputs + memory.installed
        pool = [
            self._pad(
                draw(self.settings, "kernel", (fan_in, 1), random),
                draw(self.settings, "kernel", (fan_in, 1), random)[0],
            )
            for _ in range(self.settings.candidates)
        ]
        members = [
            each._replace(validation=np.arange(0)) for each in self.members(spec, np.array(pool)[:, :, 0])
        ]
        return Run(
            replace(self.output_layer, outputs=1),
            Covariance(self.settings.activation),
            Examples(values, ops.convert_to_tensor(self._residuals(memory))),
            members,
            row_weights=self.problem.row_weights,
        )

    def absorb(self, memory: Growth, run: Run, epochs_before: int) -> tuple[Growth, str | None]:
        epoch = epochs_before + run.epoch
        if memory.stage % 2 == 0:
            memory, reason = self._take_outputs(memory, run, epochs_before)
        elif run.finished and epoch < self.spec.epochs:
            memory, reason = self._install(memory, run.outcome().weights), None
        else:
            reason = None
        memory = memory._replace(stage=memory.stage + 1)
        return memory, reason or ("max_epochs" if epoch >= self.spec.epochs else None)

    def trainee(self, memory: Growth) -> Trainee:
        count, outputs, epoch = memory.installed, memory.outputs, memory.epoch
        if memory.best_epoch:
            count, outputs, epoch = memory.best_installed, memory.best_outputs, memory.best_epoch
        layers = [*(memory.units[:, [unit]] for unit in range(count)), outputs]
        flat = [
            part.ravel()
            for each, layer in enumerate(layers)
            for part in (layer[: self.inputs + each], layer[-1])
        ]
        architecture = replace(self.architecture, hidden=(1,) * int(count))
        return Trainee(architecture, np.concatenate(flat)[None], int(epoch), {"hidden_units": int(count)})

    def report(self, memory: Growth, stretch: Stretch) -> Stretch:
        if memory.stage % 2 == 0:
            return stretch
        names = ["train_loss", "validation_loss", "validation_accuracy"]
        shape = stretch.history["train_loss"].shape
        standing = {
            name: np.full(shape, value)
            for name, value in zip(names, memory.losses, strict=True)
            if not np.isnan(value)
        }
        return stretch._replace(history=stretch.history | standing)

    def _take_outputs(self, memory: Growth, run: Run, epochs_before: int) -> tuple[Growth, str | None]:
        weights, epochs, (reason,) = run.outcome()
        best = weights.reshape(memory.outputs.shape)
        last = ops.convert_to_numpy(run.state.weights).reshape(best.shape)
        memory = memory._replace(outputs=last, epoch=epochs_before + run.epoch)
        memory = memory._replace(losses=self._scores(memory, last))
        if self.stopping:
            monitored = ["train_loss", "validation_loss", "validation_accuracy"].index(self.stopping.monitor)
            score = self._scores(memory, best)[monitored] * (-1 if monitored == 2 else 1)
            epoch = epochs_before + int(epochs[0])
            if score + self.stopping.min_delta < memory.best_score:
                memory = memory._replace(improved_at=epoch)
            if score < memory.best_score:
                memory = memory._replace(
                    best_outputs=best, best_installed=memory.installed, best_score=score, best_epoch=epoch
                )

        train = self.problem.folds[0].train
        if reason == "diverged":
            return memory, reason
        if self.spec.task == "classification" and self._judge(memory, last, train)[1] == 1:
            return memory, "all_correct"
        if self.stopping and memory.epoch - memory.improved_at >= self.stopping.patience:
            return memory, "early_stopping"
        return memory, "max_units" if memory.installed >= self.settings.max_units else None

    def _install(self, memory: Growth, pool: Array) -> Growth:
        train, values = self.problem.folds[0].train, self._unit_values(memory)
        weighted = self._residuals(memory)[train] * self._shares(train)[:, None]
        covariances = self._activate(values[train] @ pool[:, :-1].T + pool[:, -1]).T @ weighted
        units = memory.units.copy()
        units[:, memory.installed] = pool[np.nanargmax(np.abs(covariances).sum(axis=1))]
        return memory._replace(units=units, installed=memory.installed + 1)

    def _residuals(self, memory: Growth) -> Array:
        """Centred, and divided by their squares' sum so that scores do not shrink with the error."""
        train, shares = self.problem.folds[0].train, self._shares(self.problem.folds[0].train)
        outputs = self.loss.activate(self._unit_values(memory) @ memory.outputs[:-1] + memory.outputs[-1])
        errors = ops.convert_to_numpy(outputs - self.examples.targets)
        squared = max(shares @ np.sum(errors[train] ** 2, axis=1), 1e-20)
        return ((errors - shares @ errors[train]) / squared).astype(np.float32)

    def _scores(self, memory: Growth, outputs: Array) -> Array:
        train, validation = self.problem.folds[0]
        loss, accuracy = self._judge(memory, outputs, validation) if len(validation) else (np.nan, np.nan)
        is_classes = self.spec.task == "classification"
        return np.array([self._judge(memory, outputs, train)[0], loss, accuracy if is_classes else np.nan])

    def _judge(self, memory: Growth, outputs: Array, rows: NDArray[np.intp]) -> tuple[float, float]:
        logits = ops.convert_to_tensor(self._unit_values(memory)[rows] @ outputs[:-1] + outputs[-1])[None]
        targets = ops.take(self.examples.targets, rows, axis=0)[None]
        loss = self.loss.total(logits, targets, self._shares(rows)[None])
        return float(loss[0, 0]), ops.convert_to_numpy(self.loss.is_right(logits, targets)).mean()

    def _shares(self, rows: NDArray[np.intp]) -> Array:
        weights = np.ones(len(rows)) if self.problem.row_weights is None else self.problem.row_weights[rows]
        return (weights / weights.sum()).astype(np.float32)

    def _unit_values(self, memory: Growth) -> Array:
        """The inputs and the installed units, for every row."""
        for unit in range(self._cached, memory.installed):
            weights = memory.units[:, unit]
            self._values[:, self.inputs + unit] = self._activate(self._values @ weights[:-1] + weights[-1])
        self._cached = max(self._cached, memory.installed)
        return self._values

    def _activate(self, sums: Array) -> Array:
        return ops.convert_to_numpy(keras.activations.get(self.settings.activation)(sums))

    def _pad(self, kernel: Array, bias: Array) -> Array:
        unused = np.zeros((self.inputs + self.room - len(kernel), kernel.shape[1]))
        return np.vstack([kernel, unused, bias]).astype(np.float32)
