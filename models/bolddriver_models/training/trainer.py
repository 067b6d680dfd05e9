"""The one trainer, which carries out a list of stages.

Each *stage* is a `Search`: it proposes *candidates*, which are models to train, and selects among them once
they have trained. The candidates of one proposal train side by side, as a *round*. So the work nests:

    a trainer    has stages, one after another: a job's search, and then perhaps its refit on all rows
    a stage      has the rounds that it proposes, one after another
    a round      has one run of the training loop, or several for a cascade or a Bayesian fit

Only one round trains at a time. Epochs are counted on through all the rounds and stages, so the job has one
history. A checkpoint holds each stage's progress and the current round, and a trainer that is made from it
goes on exactly as this one would have, unless a time limit or a time budget ends something.

`JobTrainer` and `GroupTrainer` only choose the stages, and say what came of them.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_answers.results import Epoch

from ..core.errors import TrainingError
from ..encoding.prepared import TrainingData
from ..engine.run import ANY_NUMBER_OF_STEPS, Stopwatch, advice_on_memory
from ..fitting.candidates import SharedData
from ..fitting.checkpoints import Checkpoint, pack_checkpoint
from ..fitting.divergence import blew_up_finding
from ..fitting.kinds import round_for
from ..fitting.round import Round
from ..network.fitted import FittedNetworks
from ..search.base import ModelSearch, Search
from ..search.budget.schedule import Allowance
from ..search.budget.search import BudgetSearch
from ..search.group import GroupSearch
from ..search.lengthening import LengtheningProgress, LengtheningSearch
from ..search.trials import Group, GroupResult, Score
from ..serving.reports import JobReport
from ..serving.stored import StoredModel
from ..spec import Spec
from .judging import Refitted, findings_before_training, judge
from .refit import Refit


class Trainer:
    """Trains the rounds that its stages propose. An unusable `checkpoint` raises `StaleCheckpoint`."""

    def __init__(self, stages: Sequence[Search[Any]], checkpoint: bytes | None = None) -> None:
        self.stages = stages
        self.data = stages[0].shared.data
        self.stopwatch = Stopwatch()
        self.round: Round | None = None
        """The round that is training. Between two stages there is none."""
        # Weights are right only for the scaling `constants` that they were trained with. A checkpoint that
        # has other constants is stale.
        saved = Checkpoint(checkpoint, self.data.encoding.constants) if checkpoint else None
        # Go to the first stage that is not over, and set its round up. Every checkpoint must have the first
        # stage. A later one may be missing, as the refit is from the checkpoint of a sweep's trial.
        for stage in stages:
            if saved and (stage is stages[0] or stage.name in saved):
                stage.restore(saved)
            if saved and f"{stage.name}.round" in saved:
                with self._surviving_a_shortage(stage, int(saved[f"{stage.name}.round.state.epoch"])):
                    self._begin_round(stage, saved)
            with self._surviving_a_shortage(stage):
                self._go_on(stage, [])
            if not stage.progress.is_over:
                break

    @property
    def epoch(self) -> int:
        """How many epochs have ended, in all stages."""
        return sum(stage.progress.epochs for stage in self.stages) + (self.round.epoch if self.round else 0)

    @property
    def finished(self) -> bool:
        return all(stage.progress.is_over for stage in self.stages)

    @property
    def is_stopped(self) -> bool:
        """Whether `stop` has ended a stage that had more to do."""
        return any(stage.progress.is_stopped for stage in self.stages)

    @property
    def has_learned(self) -> bool:
        """Whether stopping now would give more than the initial weights."""
        return self.stages[0].progress.has_learned or bool(self.round and self.round.has_learned)

    def advance(self, most_steps: int = ANY_NUMBER_OF_STEPS) -> list[Epoch]:
        """Train for a fraction of a second, and give the epochs that this adds to the history."""
        if self.finished:
            return []
        stage, epochs = self._stage, []
        with self._surviving_a_shortage(stage):
            if self.round:
                epochs = self.round.advance(self.stopwatch, most_steps, self.epoch - self.round.epoch)
            self._go_on(stage, epochs)
        if not self.data.is_scored:
            # The model in `init_from` has seen these validation rows, if there are any. Scores would mislead.
            unscored = {"validation_loss": None, "validation_accuracy": None}
            epochs = [epoch.model_copy(update=unscored) for epoch in epochs]
        return stage.annotate(epochs)

    def stop(self) -> None:
        """End the stages with what they have so far.

        A refit after a `time_budget` may insist on running. The caller must then go on calling `advance`.
        """
        while not self.finished and (stage := self._stage).heeds_stop:
            if self.round:
                self.round.stop(StopReason.STOPPED)
                self._end_round(stage, self.round)
            stage.progress.is_over = stage.progress.is_stopped = True

    def checkpoint(self) -> bytes:
        """Save all that a new trainer needs in order to go on from here."""
        parts = {stage.name: stage.progress for stage in self.stages}
        if self.round:
            parts |= self.round.save(f"{self._stage.name}.round")
        return pack_checkpoint(self.data.encoding.constants, parts)

    @property
    def _stage(self) -> Search[Any]:
        return next(stage for stage in self.stages if not stage.progress.is_over)

    def _go_on(self, stage: Search[Any], epochs: list[Epoch]) -> None:
        """Let the stage decide what follows, until it has a round to train or is over."""
        while not stage.progress.is_over and (current := self.round or self._begin_round(stage)):
            stage.review(current, epochs)
            if current.stop_reason is None:
                return
            self._end_round(stage, current)
            # Dropping the last reference to the ended round frees its memory before the next one begins.
            current, epochs = None, []

    def _begin_round(self, stage: Search[Any], saved: Checkpoint | None = None) -> Round | None:
        """Start the round that the stage proposes, or mark the stage as over if it proposes none."""
        if candidates := stage.propose():
            begun = round_for(candidates, stage.shared)
            begun.start(saved, f"{stage.name}.round")
            self.round = begun
        else:
            stage.progress.is_over = True
        return self.round

    def _end_round(self, stage: Search[Any], ended: Round) -> None:
        fits = ended.fits()
        self.round = None
        stage.take_fits(fits)

    @contextmanager
    def _surviving_a_shortage(self, stage: Search[Any], saved_epochs: int = 0) -> Iterator[None]:
        """Drop a round that runs out of memory, if the stage can go on without it.

        Its epochs are in the history, and so they still count. For a round that fails while it is restored
        from a checkpoint, `saved_epochs` says how many those are.
        """
        try:
            with advice_on_memory():
                yield
        except TrainingError as failure:
            if failure.code != ErrorCode.OUT_OF_MEMORY or not stage.make_room():
                raise
            stage.progress.epochs += self.round.epoch if self.round else saved_epochs
            self.round = None


class JobTrainer(Trainer):
    """Trains one job.

    Its search is a `LengtheningSearch`, which trains the spec's networks in one round or in ever longer ones.
    With a `time_budget` it is a `BudgetSearch`, which also tries other settings.

    `parent` is the model in `init_from`. A job with a `time_budget` needs an `allowance`, which has the
    worker's clock and the server's limit on a model's size.
    """

    def __init__(
        self,
        spec: Spec,
        data: TrainingData,
        parent: StoredModel | None = None,
        checkpoint: bytes | None = None,
        allowance: Allowance | None = None,
    ) -> None:
        self.spec = spec
        shared = SharedData(data, parent)
        self.search: ModelSearch[Any] = LengtheningSearch(spec, shared, LengtheningProgress())
        if spec.time_budget:
            assert allowance
            self.search = BudgetSearch(spec, shared, allowance, self.judge)
        self._refit = Refit(self.search)
        super().__init__([self.search, self._refit] if spec.refits else [self.search], checkpoint)

    @cached_property
    def findings(self) -> list[Finding]:
        """What the prepared rows show by themselves, before any training."""
        return findings_before_training(self.spec, self.data)

    def networks(self) -> FittedNetworks:
        """Give the model's networks, uncalibrated. During the first round, give them as they stand."""
        if self.round and not self.search.progress.epochs:
            return self.round.fits()[0].networks.as_one_model(self.data)
        refitted = self._refit.outcome()
        if isinstance(refitted, Refitted):
            return refitted.networks
        return self.search.best().networks.as_one_model(self.data)

    def judge(self) -> JobReport:
        """Score the networks and make the model. This raises `TrainingError` if they have diverged."""
        best = self.search.best()
        best.check()
        best_epoch = best.epochs_before + best.networks.epoch
        stop_reason, findings = best.stop_reason, best.findings
        if best.blew_up:
            stop_reason, findings = StopReason.DIVERGED, [*findings, blew_up_finding(self.spec, best_epoch)]
        report = judge(
            self.spec,
            self.data,
            replace(best.networks, epoch=best_epoch),
            epochs_run=self.epoch,
            stop_reason=StopReason.STOPPED if self.is_stopped else stop_reason,
            findings_before=self.findings,
            findings_of_training=findings,
            # If the spec asks for no refit, this is a reason that means nothing, and `judge` ignores it.
            refit=self._refit.outcome(),
            parent=self.search.shared.parent,
        )
        if isinstance(self.search, BudgetSearch):
            return self.search.amended(report, self.networks(), self._refit.sound_fits())
        return report


class GroupTrainer(Trainer):
    """Trains one group of a sweep's trials.

    A *sweep* compares variants of one spec, its *trials*. A *group* is the trials that one worker gets at
    once. Each trial is trained `repeats` times, with different seeds.
    """

    def __init__(
        self,
        group: Group,
        data: TrainingData,
        parent: StoredModel | None = None,
        checkpoint: bytes | None = None,
    ) -> None:
        self.search = GroupSearch(group, SharedData(data, parent))
        super().__init__([self.search], checkpoint)

    def result(self) -> GroupResult:
        """Give the trials' scores, and a checkpoint from which the best one's job need not train again."""
        search, group = self.search, self.search.group
        by_trial = search.trial_scores(search.progress.scores)
        scores = [by_trial.get(trial, Score(status="cancelled")) for trial in range(len(group.trials))]
        if not (ranking := search.ranking(search.progress.scores)):
            return GroupResult(scores=scores, best=None, checkpoint=None)
        best = min(ranking, key=lambda trial: by_trial[trial].rank)
        # The winner's first repeat has the trial's own seed, so it is the job that its spec describes.
        # The trainings are numbered trial after trial, so trial t begins at t * repeats.
        winner = search.job(best * group.repeats)
        checkpoint = Trainer([winner]).checkpoint() if winner.progress.is_over else None
        return GroupResult(scores=scores, best=group.trials[best].number, checkpoint=checkpoint)
