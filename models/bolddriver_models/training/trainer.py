"""One job, from its prepared rows to its judged networks."""

from contextlib import suppress
from functools import cached_property
from typing import Protocol

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Epoch

from ..core.errors import TrainingError
from ..encoding.prepared import TrainingData, prepare_refit
from ..engine.run import ANY_NUMBER_OF_STEPS, Stopwatch
from ..network.fitted import FittedNetworks
from ..serving.reports import JobReport
from ..serving.stored import StoredModel
from ..spec import Spec
from .checkpoints import Checkpoint, pack_checkpoint
from .fitting import Fitting, JudgedFitting
from .judging import Refitted, findings_before_training, judge
from .plan_trainer import PlanTrainer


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
        return findings_before_training(self.spec, self.data)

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
        return judge(
            self.spec,
            self.data,
            judged,
            epochs_run=self.epoch,
            stop_reason=StopReason.STOPPED if self._is_stopped else stop_reason,
            findings_before=self.findings,
            findings_of_training=self._judged.findings_on(judged, stop_reason),
            refit=self._refit_outcome(),
            parent=self._parent,
        )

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

    def _refit_outcome(self) -> Refitted | StopReason:
        if refit := self._finished_refit():
            return Refitted(refit.data, refit.networks(), refit.epoch)
        if self._is_stopped:
            return StopReason.STOPPED
        if self._refit and self._refit.stop_reason == StopReason.TIME_LIMIT:
            return StopReason.TIME_LIMIT
        return StopReason.DIVERGED
