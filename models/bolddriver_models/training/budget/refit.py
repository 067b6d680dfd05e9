"""Training a blend's candidates again, on all rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import StopReason
from bolddriver_answers.results import Epoch

from ...encoding.prepared import TrainingData
from ...engine.run import ANY_NUMBER_OF_STEPS, Stopwatch
from ...network.fitted import FittedNetworks
from ...search.candidates import Space
from ..checkpoints import Checkpoint, pack_checkpoint
from ..plan_trainer import PlanTrainer
from ..plans.single import Single
from .blend import Blend
from .clock import Clock
from .round import Round, Strengths

GRACE = 0.05
"""Of the budget. A refit that is nearly done is worth that much more."""


class BlendRefit:
    """The largest shares come first. If time runs out, the model is those that have finished."""

    def __init__(
        self,
        space: Space,
        blend: Blend,
        judged: TrainingData,
        data: TrainingData,
        checkpoint: bytes | None,
        stopwatch: Stopwatch,
        clock: Clock,
    ) -> None:
        self.data = data
        self._space = space
        self._blend = blend
        self._judged = judged
        self._stopwatch = stopwatch
        self._clock = clock
        self._strengths = Strengths(data)
        self._seats = blend.seats_of_one_part()
        self._waiting = [*self._seats]
        self._weights: dict[int, NDArray[Any]] = {}
        self._epochs_before = 0
        self.stop_reason: StopReason | None = None
        self._trainer: PlanTrainer | None = None
        if checkpoint:
            self._restore(Checkpoint(checkpoint, data.encoding.constants))

    @property
    def epoch(self) -> int:
        return self._epochs_before + (self._trainer.epoch if self._trainer else 0)

    @property
    def finished(self) -> bool:
        return self.stop_reason is not None

    def advance(self, most_steps: int = ANY_NUMBER_OF_STEPS) -> list[Epoch]:
        trainer = self._trainer = self._trainer or self._open(None)
        history = [
            epoch.model_copy(update={"epoch": self._epochs_before + epoch.epoch})
            for epoch in trainer.advance(most_steps)
        ]
        if trainer.finished:
            key = self._waiting.pop(0)
            if trainer.stop_reason != StopReason.DIVERGED:
                self._weights[key] = trainer.networks().weights
            self._epochs_before += trainer.epoch
            self._trainer = None
        if not self._waiting:
            self.stop_reason = StopReason.MAX_EPOCHS if self._weights else StopReason.DIVERGED
        elif self._clock.left < -GRACE * self._clock.budget:
            self.stop(StopReason.TIME_LIMIT)
        return history

    def stop(self, reason: StopReason = StopReason.STOPPED) -> None:
        if not self.finished:
            self.stop_reason = StopReason.MAX_EPOCHS if self._weights else reason

    def checkpoint(self) -> bytes:
        return pack_checkpoint(
            self.data.encoding.constants,
            waiting=np.array(self._waiting, int),
            epochs_before=self._epochs_before,
            stop_reason=self.stop_reason or "",
            current=np.frombuffer(self._trainer.checkpoint() if self._trainer else b"", np.uint8),
            **{f"weights.{key}": weights for key, weights in self._weights.items()},
        )

    @property
    def shares(self) -> dict[int, float]:
        total = sum(self._seats[key] for key in self._weights)
        return {key: self._seats[key] / total for key in self._weights}

    def networks(self) -> FittedNetworks:
        if not self._weights:
            return self._blend.networks()
        seats = np.array([self._seats[key] for key in self._weights])
        copies = seats // np.gcd.reduce(seats)
        repeated = {
            key: np.tile(weights, (count, 1))
            for (key, weights), count in zip(self._weights.items(), copies, strict=True)
        }
        return self._blend.joined(repeated, self.data)

    def check(self, networks: FittedNetworks) -> StopReason:
        assert self.stop_reason
        return self.stop_reason

    def _open(self, checkpoint: bytes | None) -> PlanTrainer:
        entry = self._blend.entries[self._waiting[0]]
        judged = Single(self._space.spec_of(entry.candidate), self._judged, None)
        spec, last_epoch = judged.refit(judged.fitted(np.zeros(0), entry.best_epoch), entry.epochs)
        plan = Round([spec], [entry.candidate], self._strengths)
        return PlanTrainer(spec, self.data, None, checkpoint, self._stopwatch, last_epoch, plan)

    def _restore(self, saved: Checkpoint) -> None:
        self._waiting = saved["waiting"].tolist()
        self._weights = {key: saved[f"weights.{key}"] for key in self._seats if f"weights.{key}" in saved}
        self._epochs_before = int(saved["epochs_before"])
        if reason := str(saved["stop_reason"]):
            self.stop_reason = StopReason(reason)
        if saved["current"].size:
            self._trainer = self._open(saved["current"].tobytes())
