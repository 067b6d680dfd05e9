"""Cascade correlation (Fahlman and Lebiere 1990).

Both phases train a linear layer on the inputs and on the cached values of the frozen units. Every unit that
may come has its column from the start, zero until it is installed, so each phase compiles once.
"""

from dataclasses import replace
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from keras import ops

from ..backend import Tensor
from ..engine.batches import Examples
from ..engine.losses import Loss
from ..engine.run import Member, Run, Stretch
from ..networks.architecture import Architecture
from ..networks.initializers import draw
from ..networks.network import network_of
from ..problem import Problem
from ..spec import Spec
from ..spec.base import Part
from ..spec.callbacks import EarlyStopping, Monitor
from ..spec.job import Regularization
from ..spec.networks import Cascade
from ..stored import StoredModel
from .frozen_units import Array, FrozenUnits, Layer
from .plan import Plan, Trainee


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
    """Even stages train the outputs, and odd ones a pool of candidates."""


class CascadeCorrelation(Plan[Growth]):
    def __init__(self, spec: Spec, problem: Problem, parent: StoredModel | None) -> None:
        super().__init__(spec, problem, parent)
        assert isinstance(spec.network, Cascade)
        self._settings = spec.network
        self._room = max(spec.network.max_units, len(self.architecture.hidden))
        self._frozen = FrozenUnits(problem, self.loss, spec.network.activation, self._room)
        self._stopping = next((each for each in spec.callbacks if isinstance(each, EarlyStopping)), None)

    def begin(self) -> Growth:
        variables = network_of(self.architecture).members(self.initial_weights())[0]
        count = len(self.architecture.hidden)
        *hidden, outputs = (
            self._frozen.layer(variables[f"kernel_{layer}"], variables[f"bias_{layer}"])
            for layer in range(count + 1)
        )
        units = np.hstack([*hidden, np.zeros((len(outputs), self._room - count), np.float32)])
        return Growth(units, count, outputs, outputs)

    def run(self, memory: Growth, epochs_before: int) -> Run:
        frozen, stage = self._frozen, dict[str, Any](epochs=self.spec.epochs - epochs_before)
        frozen.install(memory.units, memory.installed)
        if memory.stage % 2 == 0:
            # Patience is counted across stages, so within one the best epoch is only watched for.
            watch = [self._stopping.model_copy(update={"patience": np.inf})] if self._stopping else []
            spec = self.spec.model_copy(update=stage | {"callbacks": (OUTPUTS_STALL, *watch)})
            members = self.members(spec, memory.outputs.reshape(1, -1))
            return self._train_layer(members, self.loss, self.problem.examples("float32").targets)

        plain = {"callbacks": (CANDIDATES_STALL,), "regularization": Regularization()}
        shape = frozen.inputs + memory.installed + 1, self._settings.candidates
        drawn = draw(self._settings, "kernel", shape, self.random(0, memory.stage, 0))
        pool = self.members(self.spec.model_copy(update=stage | plain), frozen.layer(drawn[:-1], drawn[-1]).T)
        members = [member._replace(validation=member.validation[:0]) for member in pool]
        return self._train_layer(
            members, Covariance(self._settings.activation), frozen.residuals(memory.outputs)
        )

    def absorb(self, memory: Growth, run: Run, epochs_before: int) -> tuple[Growth, str | None]:
        reason, has_epochs_left = None, epochs_before + run.epoch < self.spec.epochs
        if memory.stage % 2 == 0:
            memory = self._take_outputs(memory, run, epochs_before)
            reason = "diverged" if "diverged" in run.outcome().reasons else self._reason_to_stop(memory)
        elif run.finished and has_epochs_left:
            units = memory.units.copy()
            units[:, memory.installed] = self._frozen.best_candidate(run.outcome().weights.T, memory.outputs)
            memory = memory._replace(units=units, installed=memory.installed + 1)
        return memory._replace(stage=memory.stage + 1), reason or (None if has_epochs_left else "max_epochs")

    def trainee(self, memory: Growth) -> Trainee:
        count, outputs, epoch = int(memory.installed), memory.outputs, memory.epoch
        if memory.best_epoch:
            count, outputs, epoch = int(memory.best_installed), memory.best_outputs, memory.best_epoch
        flat = []
        for earlier, layer in enumerate([*(memory.units[:, [unit]] for unit in range(count)), outputs]):
            flat += [layer[: self._frozen.inputs + earlier].ravel(), layer[-1]]
        architecture = replace(self.architecture, hidden=(1,) * count)
        return Trainee(architecture, np.concatenate(flat)[None], int(epoch), {"hidden_units": count})

    def report(self, memory: Growth, stretch: Stretch) -> Stretch:
        """Candidates are not part of the network, so its losses stand still while they train."""
        if memory.stage % 2 == 0 or not stretch.seconds:
            return stretch
        scores, shape = self._frozen.scores(memory.outputs), stretch.history["train_loss"].shape
        standing = {name: np.full(shape, scores[name]) for name in get_args(Monitor) if name in scores}
        return stretch._replace(history=stretch.history | standing)

    def _train_layer(self, members: list[Member], loss: Loss, targets: Array) -> Run:
        width = self._frozen.values.shape[1]
        layer = Architecture(width, hidden=(), outputs=len(members[0].weights) // (width + 1))
        examples = Examples(self._frozen.values, targets).placed("float32")
        return Run(layer, loss, examples, members, row_weights=self.problem.row_weights)

    def _take_outputs(self, memory: Growth, run: Run, epochs_before: int) -> Growth:
        last = ops.convert_to_numpy(run.state.weights).reshape(memory.outputs.shape)
        memory = memory._replace(outputs=last, epoch=epochs_before + run.epoch)
        if not self._stopping:
            return memory
        outcome, monitor = run.outcome(), self._stopping.monitor
        best, epoch = outcome.weights.reshape(last.shape), epochs_before + int(outcome.epochs[0])
        score = self._frozen.scores(best)[monitor] * (-1 if monitor == "validation_accuracy" else 1)
        if score + self._stopping.min_delta < memory.best_score:
            memory = memory._replace(improved_at=epoch)
        if score < memory.best_score:
            memory = memory._replace(
                best_outputs=best, best_installed=memory.installed, best_score=score, best_epoch=epoch
            )
        return memory

    def _reason_to_stop(self, memory: Growth) -> str | None:
        if self._frozen.scores(memory.outputs).get("train_accuracy") == 1:
            return "all_correct"
        if self._stopping and memory.epoch - memory.improved_at >= self._stopping.patience:
            return "early_stopping"
        return "max_units" if memory.installed >= self._settings.max_units else None
