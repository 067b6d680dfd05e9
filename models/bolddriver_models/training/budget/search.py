"""Training rounds of candidates until the time is up."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np
from pydantic import BaseModel

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_answers.results import Epoch

from ...core.errors import TrainingError
from ...core.findings import TrainingFinding
from ...data.prepared import TrainingData
from ...engine.run import ANY_NUMBER_OF_STEPS, Stopwatch
from ...evaluation.fitted import FittedNetworks
from ...spec import Spec
from ...sweeps.candidates import Candidate, Space, larger_sizes
from ..checkpoints import Checkpoint, pack_checkpoint
from ..plan_trainer import PlanTrainer
from .blend import MOST_NETWORKS, Blend, Entry
from .clock import Clock
from .pace import Pace, Timing
from .refit import BlendRefit
from .round import Round, Strengths

LONGEST_ROUND = 0.3
"""Of the budget."""
SHORT_ROUND = 0.08
"""A round that would take no more of the budget than this has room for a second candidate."""
CHANCES = (0.5, 0.25, 0.25)
"""Of a nudge, a leap and a remedy."""
TIMED_PRODUCTS = 2**32


class Current(BaseModel):
    """The round that is training."""

    candidates: list[Candidate]
    compiling: float = 0.0
    training: float = 0.0


class Tally(BaseModel):
    preparing: float
    """The seconds that had gone when the search first began."""
    current: Current | None = None
    rounds: int = 0
    epochs_before: int = 0
    tried: dict[int, int] = {}
    """How many candidates, by each stream that has a part in the blend."""
    best_epoch: int = 0
    """When the blend last changed."""
    pace: Pace = Pace()
    is_own_cut_short: bool = False
    stop_reason: StopReason | None = None


class Search:
    """Searches that run side by side each have a `stream`. The job's own is 0, and begins with its spec."""

    def __init__(
        self,
        spec: Spec,
        data: TrainingData,
        checkpoint: bytes | None,
        stopwatch: Stopwatch,
        clock: Clock,
        most_weights: int,
        stream: int = 0,
    ) -> None:
        self.spec = spec
        self.data = data
        self.stopwatch = stopwatch
        self._clock = clock
        self._stream = stream
        self._strengths = Strengths(data)
        saved = Checkpoint(checkpoint, data.encoding.constants) if checkpoint else None
        self.blend = Blend(spec, data, larger_sizes(spec), most_weights, saved)
        self.tally = (
            Tally.model_validate_json(str(saved["search"])) if saved else Tally(preparing=clock.used())
        )
        self._trainer = self._open(saved["round"].tobytes()) if saved and self.tally.current else None

    @cached_property
    def space(self) -> Space:
        coded = self.data.encoding.coded
        may_screen = "network.screening" in (self.spec.vary or ())
        has_useless_columns = may_screen and bool(self._strengths.relevant_columns.mean() < 0.8)
        return Space(self.spec, self.blend.sizes, coded.stop > coded.start, has_useless_columns)

    @property
    def epoch(self) -> int:
        return self.tally.epochs_before + (self._trainer.epoch if self._trainer else 0)

    @property
    def stop_reason(self) -> StopReason | None:
        return self.tally.stop_reason

    @property
    def finished(self) -> bool:
        return self.stop_reason is not None

    @property
    def has_learned(self) -> bool:
        return bool(self.blend.entries or (self._trainer and self._trainer.has_learned))

    @property
    def seconds_left(self) -> float:
        """For searching, which leaves time for any refit."""
        return (
            self._clock.left - self.seconds_to_predict - (self._seconds_to_refit() if self.spec.refits else 0)
        )

    @property
    def seconds_to_predict(self) -> float:
        """The part of judging that grows with the blend."""
        training = self.tally.current.candidates if self.tally.current else []
        return self.tally.pace.predicting * self.blend.weight_count(*(each.shape.hidden for each in training))

    def advance(self, most_steps: int = ANY_NUMBER_OF_STEPS) -> list[Epoch]:
        tally = self.tally
        started, trained = self._clock.used(), self.stopwatch.training
        if self._trainer is None:
            if not (candidates := self._next_round()):
                self.stop(StopReason.TIME_BUDGET)
                return []
            tally.current = Current(candidates=candidates)
            self._trainer = self._open(None)
        assert tally.current
        history = [
            epoch.model_copy(update={"epoch": tally.epochs_before + epoch.epoch, "round": tally.rounds})
            for epoch in self._train(self._trainer, most_steps)
        ]
        if self.stopwatch.training > trained:
            tally.current.training += self._clock.used() - started
        else:
            tally.current.compiling += self._clock.used() - started

        if self._trainer.finished:
            self._end_round()
        elif self.seconds_left <= 0 and self.has_learned:
            self.stop(StopReason.TIME_BUDGET)
        if history and self._trainer is None and self.blend.entries:
            history[-1] = history[-1].model_copy(update={"blend_score": self.blend.score})
        return history

    def stop(self, reason: StopReason = StopReason.STOPPED) -> None:
        """The round that is training is offered as it stands."""
        if not self.finished:
            self._end_round()
            self.tally.stop_reason = reason

    def merge(self, checkpoint: bytes) -> None:
        """Takes in what another search found. Doing so again changes no count."""
        saved = Checkpoint(checkpoint, self.data.encoding.constants)
        self.blend.merge(saved)
        self.tally.tried |= Tally.model_validate_json(str(saved["search"])).tried

    def checkpoint(self) -> bytes:
        return pack_checkpoint(
            self.data.encoding.constants,
            search=self.tally.model_dump_json(),
            round=np.frombuffer(self._trainer.checkpoint() if self._trainer else b"", np.uint8),
            **self.blend.save(),
        )

    def networks(self) -> FittedNetworks:
        return replace(self.blend.networks(), epoch=self.tally.best_epoch)

    def check(self, networks: FittedNetworks) -> StopReason:
        """The job's own networks were checked as they ended, and others get in only by doing better."""
        return self.stop_reason or StopReason.TIME_BUDGET

    def findings_on(self, networks: FittedNetworks, stop_reason: StopReason) -> list[Finding]:
        tally = self.tally
        if tally.is_own_cut_short and stop_reason == StopReason.TIME_BUDGET:
            detail = (
                f"The budget of {self._clock.budget:g} s is too short for this table: it ran out after "
                f"{tally.epochs_before:,} of up to {self.spec.epochs:,} epochs of the first networks. A job "
                "without a budget would train them to the end."
            )
            return [TrainingFinding.SHORT_BUDGET.finding(detail)]
        if (tried := sum(tally.tried.values())) == 1:
            return [TrainingFinding.BLENDED.finding("There was time only for the spec's own networks.")]
        detail = f"The model has networks from {len(self.blend.entries):,} of {tried:,} candidates."
        return [TrainingFinding.BLENDED.finding(detail)]

    def refit(self, data: TrainingData, checkpoint: bytes | None) -> BlendRefit:
        return BlendRefit(self.space, self.blend, self.data, data, checkpoint, self.stopwatch, self._clock)

    @property
    def _is_at_own(self) -> bool:
        return self._stream == 0 and self.tally.rounds == 0

    def _open(self, checkpoint: bytes | None) -> PlanTrainer:
        assert self.tally.current
        if self._is_at_own:
            return PlanTrainer(self.spec, self.data, None, checkpoint, self.stopwatch)
        candidates = self.tally.current.candidates
        plan = Round([*map(self.space.spec_of, candidates)], candidates, self._strengths)
        return PlanTrainer(plan.spec, self.data, None, checkpoint, self.stopwatch, plan=plan)

    def _train(self, trainer: PlanTrainer, most_steps: int) -> list[Epoch]:
        try:
            return trainer.advance(most_steps)
        except TrainingError as failure:
            if failure.code != ErrorCode.OUT_OF_MEMORY or self._is_at_own:
                raise
            trainer.stop()  # A round that is too large for the device costs only itself.
            return []

    def _end_round(self) -> None:
        tally, trainer, current = self.tally, self._trainer, self.tally.current
        if trainer is None or current is None:
            return
        is_cut_short = not trainer.finished
        trainer.stop()
        networks = trainer.networks()
        candidates = current.candidates
        if self._is_at_own:
            trainer.check(networks)
            tally.is_own_cut_short = is_cut_short
            if networks.epochs_before:
                candidates = [self.space.own(is_screened=True)]
        if trainer.has_learned or self._is_at_own:
            self._offer(candidates, networks, trainer.epoch, current)
        tally.rounds += 1
        tally.epochs_before += trainer.epoch
        tally.current = self._trainer = None

    def _offer(
        self, candidates: list[Candidate], networks: FittedNetworks, epochs: int, current: Current
    ) -> None:
        tally, count = self.tally, self.spec.network_count
        expected = max(2, int(2 * self._clock.budget / max(current.training, 1e-9)))
        if not tally.pace.predicting:
            tally.pace.predicting = self._time_predicting(networks)
        for place, candidate in enumerate(candidates):
            entry = Entry(
                candidate=candidate,
                best_epoch=networks.epoch - networks.epochs_before,
                epochs=max(epochs, 1),
                seconds=current.training / len(candidates),
            )
            self.blend.offer(entry, networks[place * count : (place + 1) * count], expected)
            if candidate.seed in self.blend.entries:
                tally.best_epoch = tally.epochs_before + networks.epoch
        tally.tried[self._stream] = tally.tried.get(self._stream, 0) + len(candidates)
        timing = Timing(
            shape=candidates[0].shape,
            candidates=len(candidates),
            weights=networks.architecture.size,
            seconds_per_epoch=current.training / max(epochs, 1),
            is_own=self._is_at_own,
        )
        tally.pace.note(timing, current.compiling)

    def _time_predicting(self, networks: FittedNetworks) -> float:
        """On a sample of the rows, with as many networks as a blend has."""
        many = replace(
            networks, weights=np.resize(networks.weights, (MOST_NETWORKS, networks.architecture.size))
        )
        rows = np.arange(min(len(self.data.truth), max(64, TIMED_PRODUCTS // many.weights.size)))
        started = self._clock.used()
        many.predict(partial(self.data.features_of, 0), rows)
        return (self._clock.used() - started) / many.weights.size * len(self.data.truth) / len(rows)

    def _next_round(self) -> list[Candidate]:
        """None if there is no time for one."""
        if self._is_at_own:
            return [self.space.own(is_screened=self.spec.network.screening == "always")]
        random = np.random.default_rng([self.spec.seed, self._stream, self.tally.rounds])
        first = self._propose(random)
        if not self.tally.pace.timings:
            return [first]
        latest = self.tally.pace.timings[-1]
        # Each entry of a refit needs its own best epoch, and a run tells only its median.
        has_room = not self.spec.refits and self._seconds_for(first, 2) <= SHORT_ROUND * self._clock.budget
        count = 2 if has_room else 1
        if self.seconds_left < 3 * self.tally.pace.seconds_to_begin(first.shape, count):
            first = first.model_copy(update={"shape": latest.shape})
            count = latest.candidates
        seconds = self.seconds_left - self.tally.pace.seconds_to_begin(first.shape, count)
        if seconds <= 0:
            return []
        if self.spec.refits:
            seconds /= 1 + self._refit_ratio
        share = min(seconds, LONGEST_ROUND * self._clock.budget) / max(self._seconds_for(first, count), 1e-9)
        if share < 1 and "epochs" in (self.spec.vary or ()):
            first = first.times({"epochs": share})
        nudges = [self.space.nudge(random, keep_epochs=True) for _ in range(count - 1)]
        return [first, *(self.space.changed(first, nudge, random) for nudge in nudges)]

    def _propose(self, random: np.random.Generator) -> Candidate:
        space, entries, shares = self.space, self.blend.entries, self.blend.shares
        if not entries:
            is_screened = space.has_useless_columns and self._strengths.relevant_columns.mean() < 0.2
            own = space.own(is_screened=bool(is_screened) or self.spec.network.screening == "always")
            return space.changed(own, space.openings[self._stream % len(space.openings)], random)

        opening = self.tally.rounds - 2
        is_evolving = opening >= len(space.openings)
        rivals = random.choice([*shares], size=2, p=[*shares.values()]) if is_evolving else shares
        best = min((entries[key] for key in rivals), key=lambda entry: entry.score)
        parent = best.candidate
        remedy = space.remedy(parent, best.best_epoch)
        if is_evolving:
            changes = [space.nudge(random), space.leap(parent, random), remedy]
            change = changes[random.choice(len(changes), p=CHANCES)]
        else:
            change = remedy if opening < 0 else space.openings[(opening + self._stream) % len(space.openings)]
        return space.changed(parent, change, random)

    def _seconds_for(self, candidate: Candidate, count: int) -> float:
        weights = self.blend.size_of(candidate.shape.hidden)
        per_epoch = self.tally.pace.seconds_per_epoch(candidate.shape, count, weights)
        return per_epoch * self.spec.epochs * candidate.factor("epochs")

    @property
    def _refit_ratio(self) -> float:
        """Of an epoch on all rows to one of the search's."""
        longest = max(len(fold.train) for fold in self.data.folds)
        return len(self.data.truth) * self.spec.subset / longest

    def _seconds_to_refit(self) -> float:
        entries = [self.blend.entries[key] for key in self.blend.seats_of_one_part()]
        training = sum(entry.seconds * entry.best_epoch / entry.epochs for entry in entries)
        compiling = self.tally.pace.compiling * len({entry.candidate.shape for entry in entries})
        if current := self.tally.current:
            training += current.training
            compiling = compiling or current.compiling
        return self.tally.preparing + compiling + training * self._refit_ratio
