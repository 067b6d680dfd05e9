"""One job, from its prepared rows to its judged networks."""

from contextlib import suppress
from functools import cached_property
from importlib.metadata import version
from typing import Protocol

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Epoch, Metrics, Result, SplitMetrics

from ..core.errors import TrainingError
from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData, prepare_refit
from ..engine.run import ANY_NUMBER_OF_STEPS, Stopwatch
from ..evaluation.error_bars import with_local_noise
from ..evaluation.held_out import HeldOut
from ..evaluation.importance import importance
from ..evaluation.intervals import Intervals
from ..evaluation.leaks import leak_findings
from ..evaluation.scores import guessing_findings, score_held_out, score_training_rows
from ..evaluation.temperature import Calibration, calibrate
from ..network.fitted import FittedNetworks
from ..serving.reference import pack_reference
from ..serving.reports import JobReport, ModelCard, describe_input
from ..serving.stored import StoredModel, pack_records
from ..spec import Spec
from ..validation.splits import training_rows
from .checkpoints import Checkpoint, pack_checkpoint
from .fitting import Fitting, JudgedFitting
from .plan_trainer import PlanTrainer
from .unused import screening_findings

LIBRARIES = ("bolddriver", "keras", "tensorflow", "numpy", "onnx")


class Trainer(Protocol):
    stopwatch: Stopwatch

    @property
    def finished(self) -> bool: ...

    @property
    def has_learned(self) -> bool:
        """Whether stopping now would give more than the initial weights."""

    def advance(self) -> list[Epoch]:
        """Train for a moment, and give what that adds to the work's history."""

    def checkpoint(self) -> bytes: ...


class JobTrainer:
    """Trains the networks that are judged, and then with `validation.refit` others on all rows.

    Those are the model only if they train to their end. Otherwise the judged ones are.
    """

    def __init__(
        self,
        spec: Spec,
        data: TrainingData,
        parent: StoredModel | None = None,
        checkpoint: bytes | None = None,
    ) -> None:
        self.spec = spec
        self.data = data
        self.stopwatch = Stopwatch()
        self._parent = parent
        self._refit: Fitting | None = None
        self._is_refit_due = spec.refits
        self._is_stopped = False
        saved = Checkpoint(checkpoint, data.encoding.constants) if checkpoint else None
        if saved and "refit" in saved:
            self._judged = self._begin(saved["judged"].tobytes())
            self._begin_refit(saved["refit"].tobytes())
        else:
            self._judged = self._begin(checkpoint)

    @cached_property
    def findings(self) -> list[Finding]:
        """What is known before training."""
        # A smooth series follows its own time closely, and the time is always known.
        leaks = (each for each in leak_findings(self.data) if each.column != self._order_by)
        return [*self.data.findings, *leaks]

    @property
    def epoch(self) -> int:
        return self._judged.epoch + (self._refit.epoch if self._refit else 0)

    @property
    def finished(self) -> bool:
        return self._is_stopped or ((self._refit or self._judged).finished and not self._is_refit_due)

    @property
    def has_learned(self) -> bool:
        return self._judged.has_learned

    def advance(self, most_steps: int = ANY_NUMBER_OF_STEPS) -> list[Epoch]:
        if not self._judged.finished:
            return self._judged.advance(most_steps)
        if self._refit is None:
            self._begin_refit(None)
            return []
        return [
            epoch.model_copy(update={"epoch": self._judged.epoch + epoch.epoch, "refit": True})
            for epoch in self._refit.advance(most_steps)
        ]

    def stop(self) -> None:
        if not self.finished:
            self._is_stopped = True
            (self._refit or self._judged).stop()

    def checkpoint(self) -> bytes:
        if self._refit is None:
            return self._judged.checkpoint()
        return pack_checkpoint(
            self.data.encoding.constants,
            judged=np.frombuffer(self._judged.checkpoint(), np.uint8),
            refit=np.frombuffer(self._refit.checkpoint(), np.uint8),
        )

    def networks(self) -> FittedNetworks:
        """Those that the model would hold if training ended now, before they are calibrated."""
        return (self._finished_refit() or self._judged).networks()

    def judge(self) -> JobReport:
        judged = self._judged.networks()
        stop_reason = self._judged.check(judged)
        refit = self._finished_refit()
        data = refit.data if refit else self.data
        networks = refit.networks() if refit else judged

        held_out, validation, calibration = self._validate(judged)
        if calibration:
            judged = judged.at_temperature(calibration.temperature)
            networks = networks.at_temperature(calibration.temperature)
        intervals = None
        if held_out and self.spec.task == "regression":
            intervals = Intervals.fit(data.encoding, self.data.sources[-1], held_out, self._order_by)
            networks = with_local_noise(networks, data, intervals)
        metrics = SplitMetrics(train=score_training_rows(data, networks), validation=validation)
        ranking = importance(self.data, judged)
        findings = [*self.findings, *guessing_findings(self.data, metrics)]
        findings += self._judged.findings_on(judged, stop_reason)
        if self.spec.network.screening != "never":
            findings += screening_findings(networks)
        if calibration:
            findings.append(calibration.finding)
        if self.spec.refits:
            findings.append(self._on_refit(refit))

        card = ModelCard(
            task=self.spec.task,
            inputs=[describe_input(code) for code in data.encoding.inputs],
            classes=data.encoding.target.classes,
            metrics=metrics,
            importance=ranking,
            weight_count=networks.architecture.size,
            spec=self.spec,
            versions={library: version(library) for library in LIBRARIES},
        )
        result = Result(
            epochs_run=self.epoch,
            best_epoch=judged.epoch,
            refit_epochs=refit.epoch if refit else None,
            metrics=metrics,
            importance=ranking,
            hidden_units=networks.hidden_units,
            l2=networks.l2,
            gamma=networks.gamma,
            temperature=calibration.temperature if calibration else None,
        )
        records = pack_records(data.seen_after_training(self.spec, self._parent), held_out, intervals)
        return JobReport(
            card=card,
            formula=networks.formula,
            result=result,
            stop_reason=StopReason.STOPPED if self._is_stopped else stop_reason,
            findings=findings,
            records=records | pack_reference(data),
        )

    @property
    def _order_by(self) -> str | None:
        return self.spec.validation.order_by if self.spec.validation else None

    def _validate(self, judged: FittedNetworks) -> tuple[HeldOut | None, Metrics | None, Calibration | None]:
        if not self.data.is_scored:
            return None, None, None
        rows, (predicted,) = judged.predict_held_out(self.data)
        calibration = calibrate(self.data, judged, rows, predicted) if self.spec.calibrate else None
        held_out, metrics = score_held_out(
            self.data, rows, calibration.predicted if calibration else predicted
        )
        return held_out, metrics, calibration

    def _begin(self, checkpoint: bytes | None) -> JudgedFitting:
        return PlanTrainer(self.spec, self.data, self._parent, checkpoint, self.stopwatch)

    def _begin_refit(self, checkpoint: bytes | None) -> None:
        self._is_refit_due = False
        try:
            self._judged.check(self._judged.networks())
        except TrainingError:
            return  # Judging them fails the job.
        self._refit = self._judged.refit(prepare_refit(self.spec, self.data, self._parent), checkpoint)

    def _finished_refit(self) -> Fitting | None:
        cut_short = (StopReason.STOPPED, StopReason.TIME_LIMIT, StopReason.DIVERGED)
        with suppress(TrainingError):
            if (refit := self._refit) and refit.finished and refit.check(refit.networks()) not in cut_short:
                return refit
        return None

    def _on_refit(self, refit: Fitting | None) -> Finding:
        judged = f"networks that trained on {len(self.data.folds[-1].train):,} rows"
        if len(self.data.folds) > 1:
            judged = f"the networks of {len(self.data.folds)} folds"
        if refit:
            return TrainingFinding.REFITTED.finding(
                f"Validation judged {judged}. The model was then trained again on all "
                f"{len(training_rows(refit.data.folds)):,} rows, for {refit.epoch:,} epochs."
            )
        cause = "blew up"
        if self._is_stopped:
            cause = "was stopped"
        elif self._refit and self._refit.stop_reason == StopReason.TIME_LIMIT:
            cause = "ran out of time"
        return TrainingFinding.NOT_REFITTED.finding(
            f"Training {cause} before the model was refitted on all rows. So it is what validation judged: "
            f"{judged}."
        )
