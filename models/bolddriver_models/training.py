"""One job, from its table to its files, in moments short enough to report, checkpoint or stop between."""

from importlib.metadata import version
from typing import Any

import numpy as np

from bolddriver_tables.table import Table

from . import history, judging
from .engine.run import Stopwatch
from .ensemble import Ensemble
from .export import export
from .leaks import leak_notes
from .plans import Trainee, plan_for
from .problem import prepare
from .results import Epoch, ModelCard, Result, Trained, TrainingError
from .spec import Spec
from .stored import StoredModel, pack_arrays, unpack_arrays

BLOWN_UP = 10
"""A model has diverged when its training loss is this many times the initial one."""
LIBRARIES = ("bolddriver", "keras", "tensorflow", "numpy", "onnx")


class Training:
    def __init__(
        self,
        spec: Spec,
        table: Table,
        *,
        validation: Table | None = None,
        parent: StoredModel | None = None,
        checkpoint: bytes | None = None,
    ) -> None:
        """`spec` is a resolved one."""
        self.spec = spec
        self._problem = prepare(spec, table, validation, parent.encoding if parent else None)
        self.notes = [*self._problem.notes, *leak_notes(self._problem)]
        self._plan = plan_for(spec, self._problem, parent)
        self._stopwatch = Stopwatch()
        self._memory, self._epochs_before, self._earlier_seconds = self._plan.begin(), 0, 0.0
        self._reason, self._last_loss = "", 0.0

        saved = unpack_arrays(checkpoint) if checkpoint else {}
        if saved:
            self._memory = self._memory._make(saved[f"plan_{name}"][()] for name in self._memory._fields)
            self._epochs_before, self._earlier_seconds = int(saved["epochs_before"]), float(saved["seconds"])
            self._reason, self._last_loss = str(saved["reason"]), float(saved["last_loss"])
        self._run = self._plan.run(self._memory, self._epochs_before)
        if saved:
            self._run.restore(saved)

    @property
    def epoch(self) -> int:
        return self._epochs_before + self._run.epoch

    @property
    def finished(self) -> bool:
        return bool(self._reason)

    @property
    def compile_seconds(self) -> float:
        return self._stopwatch.compiling

    @property
    def train_seconds(self) -> float:
        return self._stopwatch.training

    def advance(self, most_steps: int = 2**30) -> list[Epoch]:
        """Train for a moment, and give the epochs that ended in it."""
        epochs = []
        if not self._run.finished:
            stretch = self._plan.report(self._memory, self._run.advance(self._stopwatch, most_steps))
            epochs = history.entries(stretch, self._epochs_before)
        if epochs:
            self._last_loss = np.inf if epochs[-1].train_loss is None else epochs[-1].train_loss
            self._last_loss = epochs[-1].objective or self._last_loss
        if self._run.finished:
            self._end_stage()
        limits = [callback.seconds for callback in self.spec.callbacks if callback.type == "time_limit"]
        if limits and self._earlier_seconds + self.train_seconds >= limits[0]:
            self.stop("time_limit")
        return epochs

    def stop(self, reason: str = "stopped") -> None:
        self._reason = self._reason or reason

    def checkpoint(self) -> bytes:
        own = {
            "epochs_before": self._epochs_before,
            "seconds": self._earlier_seconds + self.train_seconds,
            "reason": self._reason,
            "last_loss": self._last_loss,
        }
        memory = {f"plan_{name}": value for name, value in self._memory._asdict().items()}
        return pack_arrays(own | memory | self._run.save())

    def trainee(self) -> Trainee:
        """The networks that the model would hold if training ended now."""
        return self._plan.trainee(self._plan.absorb(self._memory, self._run, self._epochs_before)[0])

    def finish(self) -> Trained:
        trainee, problem = self.trainee(), self._problem
        ensemble = self._plan.ensemble(trainee.architecture, trainee.weights)
        reason = self._check_for_divergence(trainee, ensemble)
        metrics, importance = judging.split_metrics(problem, ensemble), judging.importance(problem, ensemble)
        notes = [*self.notes, *judging.guessing_note(metrics)]
        if reason == "diverged":
            notes.append(f"Training blew up, so the model is epoch {trainee.best_epoch}'s. {self._advice()}")
        reported: dict[str, Any] = {"metrics": metrics, "importance": importance}
        return Trained(
            card=ModelCard(
                task=self.spec.task,
                inputs=problem.encoding.inputs,
                classes=problem.encoding.target.classes,
                weight_count=ensemble.network.size,
                spec=self.spec,
                versions={library: version(library) for library in LIBRARIES},
                **reported,
            ),
            result=Result(
                epochs_run=self.epoch, best_epoch=trainee.best_epoch, **reported, **trainee.results
            ),
            stop_reason=reason,
            notes=notes,
            files=export(self.spec, problem.encoding, trainee),
        )

    def _end_stage(self) -> None:
        memory, reason = self._plan.absorb(self._memory, self._run, self._epochs_before)
        if reason:
            self.stop(reason)
        else:
            self._memory, self._epochs_before = memory, self.epoch
            self._run = self._plan.run(memory, self._epochs_before)

    def _check_for_divergence(self, trainee: Trainee, ensemble: Ensemble) -> str:
        """Fails the job if the model has blown up, and otherwise gives the reason why training stopped."""
        untrained = self._plan.ensemble(self._plan.architecture, self._plan.initial_weights())
        before, after = (judging.training_losses(self._problem, each) for each in (untrained, ensemble))
        bound = BLOWN_UP * before + 1e-9
        if not np.isfinite(before).all():
            raise TrainingError(
                "diverged",
                "The numbers are too large to train on as they are. Leave `scaling` at its default.",
            )
        blew_up = self._reason == "diverged" or self._last_loss > bound.max()
        if not (np.isfinite(trainee.weights).all() and (after <= (before if blew_up else bound)).all()):
            worst = max(after.max(), self._last_loss)
            end = f"{worst:.3g}" if np.isfinite(worst) else "infinity"
            raise TrainingError(
                "diverged", f"The training loss went from {before.mean():.3g} to {end}. {self._advice()}"
            )
        return "diverged" if blew_up else self._reason

    def _advice(self) -> str:
        optimizer = self.spec.optimizer
        for name in ("learning_rate", "initial_step"):
            if rate := getattr(optimizer, name, None):
                return f"The `{name}` of {rate:g} is too high for `{optimizer.type}` here: try a tenth of it or less."
        return f"`{optimizer.type}` did not suit this problem: try `lbfgs` or `adam`."
