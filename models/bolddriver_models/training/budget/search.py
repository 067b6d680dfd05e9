"""Training rounds of candidates until the time is up."""

from dataclasses import replace

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_answers.results import Epoch

from ...core.errors import TrainingError
from ...core.findings import TrainingFinding
from ...encoding.prepared import TrainingData
from ...engine.run import ANY_NUMBER_OF_STEPS, Stopwatch
from ...network.fitted import FittedNetworks
from ...search.candidates import Candidate, larger_sizes
from ...spec import Spec
from ..checkpoints import Checkpoint, pack_checkpoint
from ..plan_trainer import PlanTrainer
from .blend import Blend, Entry
from .clock import Clock
from .pace import Timing
from .refit import BlendRefit
from .round import Round, Strengths
from .scheduler import Scheduler
from .tally import Current, Tally


class Search:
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
        self._strengths = Strengths(data)
        saved = Checkpoint(checkpoint, data.encoding.constants) if checkpoint else None
        self.blend = Blend(spec, data, larger_sizes(spec), most_weights, saved)
        self.tally = (
            Tally.model_validate_json(str(saved["search"]))
            if saved
            else Tally(stream=stream, preparing=clock.used() - clock.used_earlier)
        )
        self.scheduler = Scheduler(spec, data, self._strengths, self.blend, self.tally, clock)
        self._trainer = self._open(saved["round"].tobytes()) if saved and self.tally.current else None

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

    def advance(self, most_steps: int = ANY_NUMBER_OF_STEPS) -> list[Epoch]:
        tally = self.tally
        started, trained = self._clock.used(), self.stopwatch.training
        if self._trainer is None:
            if not (candidates := self.scheduler.next_round()):
                self.stop(StopReason.TIME_BUDGET)
                return []
            tally.current = Current(candidates=candidates)
            self._trainer = self._open(None)
        assert tally.current
        history = [
            epoch.model_copy(update={"epoch": tally.epochs_before + epoch.epoch, "round": tally.rounds})
            for epoch in self._train(self._trainer, most_steps)
        ]
        seconds = self._clock.used() - started
        if self.stopwatch.training > trained:
            tally.current.training += seconds
        else:
            tally.current.compiling = max(tally.current.compiling, seconds)

        if self._trainer.finished or (self.scheduler.seconds_left <= 0 and self.has_learned):
            self._end_round()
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
        if tally.own_cut_short_at is not None and stop_reason == StopReason.TIME_BUDGET:
            detail = (
                f"The budget of {self._clock.budget:g} s is too short for this table: it ran out after "
                f"{tally.own_cut_short_at:,} of up to {self.spec.epochs:,} epochs of the first networks. "
                "A job without a budget would train them to the end."
            )
            return [TrainingFinding.SHORT_BUDGET.finding(detail)]
        if (tried := sum(tally.tried.values())) == 1:
            return [TrainingFinding.BLENDED.finding("There was time only for the spec's own networks.")]
        detail = f"The model has networks from {len(self.blend.entries):,} of {tried:,} candidates."
        return [TrainingFinding.BLENDED.finding(detail)]

    def refit(self, data: TrainingData, checkpoint: bytes | None) -> BlendRefit:
        return BlendRefit(
            self.scheduler.space, self.blend, self.data, data, checkpoint, self.stopwatch, self._clock
        )

    def _open(self, checkpoint: bytes | None) -> PlanTrainer:
        assert self.tally.current
        if self.tally.is_at_own:
            return PlanTrainer(self.spec, self.data, None, checkpoint, self.stopwatch)
        candidates = self.tally.current.candidates
        plan = Round([*map(self.scheduler.space.spec_of, candidates)], candidates, self._strengths)
        return PlanTrainer(plan.spec, self.data, None, checkpoint, self.stopwatch, plan=plan)

    def _train(self, trainer: PlanTrainer, most_steps: int) -> list[Epoch]:
        try:
            return trainer.advance(most_steps)
        except TrainingError as failure:
            if failure.code != ErrorCode.OUT_OF_MEMORY or self.tally.is_at_own:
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
        if self.tally.is_at_own:
            trainer.check(networks)
            tally.own_cut_short_at = trainer.epoch if is_cut_short else None
            if networks.is_twin:
                candidates = [self.scheduler.space.own(is_screened=True)]
        if trainer.has_learned or self.tally.is_at_own:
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
            tally.pace.predicting = self.scheduler.time_predicting(networks)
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
        tally.tried[self.tally.stream] = tally.tried.get(self.tally.stream, 0) + len(candidates)
        timing = Timing(
            shape=candidates[0].shape,
            candidates=len(candidates),
            weights=networks.architecture.size,
            seconds_per_epoch=current.training / max(epochs, 1),
            is_own=self.tally.is_at_own,
        )
        tally.pace.note(timing, current.compiling)
