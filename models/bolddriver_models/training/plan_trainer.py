"""Carrying out one plan on one split of the rows."""

from typing import Any, NamedTuple

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_answers.results import Epoch

from ..core.errors import TrainingError
from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData
from ..engine.run import ANY_NUMBER_OF_STEPS, Stopwatch
from ..methods.callbacks.time_limit import TimeLimit
from ..network.fitted import FittedNetworks
from ..serving.stored import StoredModel
from ..spec import Spec
from .checkpoints import Checkpoint, pack_checkpoint
from .climbing import climbing_findings
from .divergence import LossTrend, check_divergence
from .plans import plan_for
from .plans.base import Plan

TIME_TO_SPARE = 0.2
"""Of the judged networks' share of a time limit. A refit that is cut short is lost."""


class Tally(NamedTuple):
    epochs_before: int = 0
    """In the stages that have ended."""
    seconds: float = 0.0
    stop_reason: str = ""


class PlanTrainer:
    """`last_epoch` ends a run early, where the spec's `epochs` must stay since they shape a schedule."""

    def __init__(
        self,
        spec: Spec,
        data: TrainingData,
        parent: StoredModel | None,
        checkpoint: bytes | None,
        stopwatch: Stopwatch,
        last_epoch: int | None = None,
        plan: Plan[Any] | None = None,
    ) -> None:
        self.spec = spec
        self.data = data
        self._stopwatch = stopwatch
        self._last_epoch = last_epoch
        self._plan = plan or plan_for(spec, data, parent)
        self._progress = self._plan.begin()
        self._tally = Tally()
        self._trend = LossTrend.begin(models=1)
        saved = Checkpoint(checkpoint, data.encoding.constants) if checkpoint else None
        if saved:
            self._progress = saved.restore("plan", self._progress)
            self._tally = saved.restore("tally", self._tally)
            self._trend = saved.restore("trend", self._trend)
        self._run = self._plan.begin_stage(self._progress, self._tally.epochs_before)
        if saved:
            self._run.restore(saved.restore("state", self._run.save()))

    @property
    def epoch(self) -> int:
        return self._tally.epochs_before + self._run.epoch

    @property
    def stop_reason(self) -> StopReason | None:
        return StopReason(self._tally.stop_reason) if self._tally.stop_reason else None

    @property
    def finished(self) -> bool:
        return self.stop_reason is not None

    @property
    def has_learned(self) -> bool:
        return not np.isnan(self._trend.last).all()

    def advance(self, most_steps: int = ANY_NUMBER_OF_STEPS) -> list[Epoch]:
        epochs = []
        if self._last_epoch is not None:
            most_steps = min(most_steps, self._run.steps_until(self._last_epoch))
        if not self._run.finished:
            before = self._stopwatch.training
            log = self._plan.as_history(self._progress, self._run.advance(self._stopwatch, most_steps))
            epochs = log.entries(self._tally.epochs_before)
            self._trend = self._trend.after(log)
            seconds = self._tally.seconds + self._stopwatch.training - before
            self._tally = self._tally._replace(seconds=seconds)
        if self._run.finished:
            self._end_stage()
        if self.epoch == self._last_epoch:
            self.stop(StopReason.MAX_EPOCHS)
        if (
            limit := self.spec.callback(TimeLimit)
        ) and self._tally.seconds >= limit.seconds * self._time_share:
            self.stop(StopReason.TIME_LIMIT)
        if self.data.is_scored:
            return epochs
        unscored = {"validation_loss": None, "validation_accuracy": None}
        return [epoch.model_copy(update=unscored) for epoch in epochs]

    def stop(self, reason: StopReason = StopReason.STOPPED) -> None:
        if not self.finished:
            self._tally = self._tally._replace(stop_reason=reason.value)

    def checkpoint(self) -> bytes:
        return pack_checkpoint(
            self.data.encoding.constants,
            plan=self._progress,
            tally=self._tally,
            trend=self._trend,
            state=self._run.save(),
        )

    def networks(self) -> FittedNetworks:
        """Those that training would give if it ended now."""
        progress, _ = self._plan.end_stage(self._progress, self._run, self._tally.epochs_before)
        return self._plan.networks(progress)

    def check(self, networks: FittedNetworks) -> StopReason:
        """Why training ended. Raises `TrainingError` rather than let a model pass that has blown up."""
        reason = StopReason(self._tally.stop_reason)
        initial = self._plan.fitted(self._plan.initial_weights())
        verdict = check_divergence(self.data, initial, networks, self._trend, reason == StopReason.DIVERGED)
        (before,), (after,), (blew_up,), (is_sound,) = verdict
        if not np.isfinite(before):
            detail = "The numbers are too large to train on as they are. Leave `scaling` at its default."
            raise TrainingError(ErrorCode.DIVERGED, detail)
        if not is_sound:
            end = f"{after:.3g}" if np.isfinite(after) else "infinity"
            detail = f"The training loss went from {before:.3g} to {end}. {self.advice()}"
            raise TrainingError(ErrorCode.DIVERGED, detail)
        return StopReason.DIVERGED if blew_up else reason

    def findings_on(self, networks: FittedNetworks, stop_reason: StopReason) -> list[Finding]:
        findings = climbing_findings(self.spec, self._run.state, self._trend, self.stop_reason)
        if stop_reason == StopReason.DIVERGED:
            detail = f"Training blew up, so the model is epoch {networks.epoch}'s. {self.advice()}"
            findings.append(TrainingFinding.BLEW_UP.finding(detail))
        return findings

    def advice(self) -> str:
        """What to do about a run that blew up."""
        optimizer = self.spec.optimizer
        for name, value in optimizer:
            if name in ("learning_rate", "initial_step"):
                return f"The `{name}` of {value:g} is too high for `{optimizer.type}`. Try a tenth of it."
        return f"`{optimizer.type}` did not suit this problem: try `lbfgs` or `adam`."

    def refit(self, data: TrainingData, checkpoint: bytes | None) -> "PlanTrainer":
        """Trains the like of these networks with no rows held out, in what is left of any time limit."""
        spec, last_epoch = self._plan.refit(self.networks(), self.epoch)
        callbacks = tuple(
            each.model_copy(update={"seconds": each.seconds * (1 - self._time_share)})
            if isinstance(each, TimeLimit)
            else each
            for each in spec.callbacks
        )
        spec = spec.model_copy(update={"callbacks": callbacks})
        return PlanTrainer(spec, data, self._plan.parent, checkpoint, self._stopwatch, last_epoch)

    @property
    def _time_share(self) -> float:
        """Where a refit is to follow, each gets time by its rows."""
        fold = self.data.folds[-1]
        if not (self.spec.refits and len(fold.validation)):
            return 1.0
        rows = len(fold.train)
        return (1 - TIME_TO_SPARE) * rows / (rows + len(self.data.truth) * self.spec.subset)

    def _end_stage(self) -> None:
        progress, reason = self._plan.end_stage(self._progress, self._run, self._tally.epochs_before)
        if reason:
            self.stop(reason)
            return
        self._progress = progress
        self._tally = self._tally._replace(epochs_before=self.epoch)
        self._run = self._plan.begin_stage(progress, self._tally.epochs_before)
