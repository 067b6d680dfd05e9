"""One job, from its prepared rows to its judged networks."""

from functools import cached_property
from importlib.metadata import version
from typing import NamedTuple, Protocol

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Input
from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_answers.results import Epoch, Result

from ..core.errors import TrainingError
from ..core.findings import TrainingFinding
from ..data.prepared import TrainingData
from ..engine.run import ANY_NUMBER_OF_STEPS, Stopwatch
from ..evaluation.divergence import LossTrend, check_divergence
from ..evaluation.fitted import FittedNetworks
from ..evaluation.importance import importance
from ..evaluation.leaks import leak_findings
from ..evaluation.scores import guessing_findings, split_metrics
from ..methods.callbacks.time_limit import TimeLimit
from ..model.reports import JobReport, ModelCard
from ..model.stored import StoredModel
from ..spec import Spec
from .checkpoints import Checkpoint, pack_checkpoint
from .plans import plan_for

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


class Tally(NamedTuple):
    epochs_before: int = 0
    """In the stages that have ended."""
    seconds: float = 0.0
    stop_reason: str = ""


class JobTrainer:
    def __init__(
        self,
        spec: Spec,
        data: TrainingData,
        parent: StoredModel | None = None,
        checkpoint: bytes | None = None,
        stopwatch: Stopwatch | None = None,
    ) -> None:
        self.spec = spec
        self.data = data
        self.stopwatch = stopwatch or Stopwatch()
        self._plan = plan_for(spec, data, parent)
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

    @cached_property
    def findings(self) -> list[Finding]:
        """What is known before training."""
        return [*self.data.findings, *leak_findings(self.data)]

    @property
    def epoch(self) -> int:
        return self._tally.epochs_before + self._run.epoch

    @property
    def finished(self) -> bool:
        return bool(self._tally.stop_reason)

    @property
    def has_learned(self) -> bool:
        return not np.isnan(self._trend.last).all()

    def advance(self, most_steps: int = ANY_NUMBER_OF_STEPS) -> list[Epoch]:
        epochs = []
        if not self._run.finished:
            before = self.stopwatch.training
            log = self._plan.as_history(self._progress, self._run.advance(self.stopwatch, most_steps))
            epochs = log.entries(self._tally.epochs_before)
            self._trend = self._trend.after(log)
            self._tally = self._tally._replace(seconds=self._tally.seconds + self.stopwatch.training - before)
        if self._run.finished:
            self._end_stage()
        if (limit := self.spec.callback(TimeLimit)) and self._tally.seconds >= limit.seconds:
            self.stop(StopReason.TIME_LIMIT)
        return epochs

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
        """Those that the model would hold if training ended now."""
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
            detail = f"The training loss went from {before:.3g} to {end}. {self._advice()}"
            raise TrainingError(ErrorCode.DIVERGED, detail)
        return StopReason.DIVERGED if blew_up else reason

    def judge(self) -> JobReport:
        networks = self.networks()
        stop_reason = self.check(networks)
        metrics = split_metrics(self.data, networks)
        ranking = importance(self.data, networks)
        findings = [*self.findings, *guessing_findings(metrics, weighted=self.data.row_weights is not None)]
        if stop_reason == StopReason.DIVERGED:
            detail = f"Training blew up, so the model is epoch {networks.epoch}'s. {self._advice()}"
            findings.append(TrainingFinding.BLEW_UP.finding(detail))
        card = ModelCard(
            task=self.spec.task,
            inputs=[Input(**dict(code)) for code in self.data.encoding.inputs],
            classes=self.data.encoding.target.classes,
            metrics=metrics,
            importance=ranking,
            weight_count=networks.architecture.size,
            spec=self.spec,
            versions={library: version(library) for library in LIBRARIES},
        )
        result = Result(
            epochs_run=self.epoch,
            best_epoch=networks.epoch,
            metrics=metrics,
            importance=ranking,
            hidden_units=networks.hidden_units,
            l2=networks.l2,
            gamma=networks.gamma,
        )
        return JobReport(card=card, result=result, stop_reason=stop_reason, findings=findings)

    def _advice(self) -> str:
        """What to do about a run that blew up."""
        optimizer = self.spec.optimizer
        for name, value in optimizer:
            if name in ("learning_rate", "initial_step"):
                return f"The `{name}` of {value:g} is too high for `{optimizer.type}`. Try a tenth of it."
        return f"`{optimizer.type}` did not suit this problem: try `lbfgs` or `adam`."

    def _end_stage(self) -> None:
        progress, reason = self._plan.end_stage(self._progress, self._run, self._tally.epochs_before)
        if reason:
            self.stop(reason)
            return
        self._progress = progress
        self._tally = self._tally._replace(epochs_before=self.epoch)
        self._run = self._plan.begin_stage(progress, self._tally.epochs_before)
