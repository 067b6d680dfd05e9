"""Trials of one shape as one run, each with its own rates, penalties and seed."""

import math
from typing import Any

import numpy as np

from bolddriver_answers.outcomes import StopReason

from ...engine.run import ANY_NUMBER_OF_STEPS
from ..checkpoints import Checkpoint, pack_checkpoint
from ..divergence import LossTrend, check_divergence
from ..plan_trainer import Tally
from ..plans.single import Single
from .scoreboard import Scoreboard, Scores, by_trial, ranking

RUNGS = (1 / 9, 1 / 3)
"""Successive halving (Jamieson and Talwalkar 2016) looks at the trials after these shares of the epochs."""
SURVIVORS = 1 / 3


class Together:
    def __init__(self, board: Scoreboard, saved: Checkpoint | None) -> None:
        self._board = board
        self._plans = [Single(spec, board.data, board.parent) for spec in board.group.specs]
        epochs = max(plan.spec.epochs for plan in self._plans)
        rungs = sorted({math.ceil(share * epochs) for share in RUNGS if board.group.halving})
        self._rungs: list[int] = saved["rungs"].tolist() if saved else rungs
        self._start(saved["entries"].tolist() if saved else board.waiting)
        self._trend = LossTrend.begin(len(self._entries))
        if saved:
            self._trend = saved.restore("trend", self._trend)
            self._run.restore(saved.restore("state", self._run.save()))

    @property
    def has_learned(self) -> bool:
        return self._run.epoch > 0

    def advance(self) -> None:
        run = self._run
        if run.finished:
            self._board.scores.update(self._scores())
        elif self._rungs and run.epoch >= self._rungs[0]:
            self._halve()
        else:
            steps = run.steps_until(self._rungs[0]) if self._rungs else ANY_NUMBER_OF_STEPS
            self._trend = self._trend.after(run.advance(self._board.stopwatch, steps))

    def stop(self) -> None:
        reasons = self._run.stop_reasons
        for place, (entry, score) in enumerate(self._scores().items()):
            has_ended = all(reasons[network] for network in self._networks([place]))
            self._board.scores[entry] = score if has_ended else score.stopped()

    def save(self) -> dict[str, Any]:
        rungs = np.array(self._rungs, int)
        return {"rungs": rungs, "entries": self._entries, "trend": self._trend, "state": self._run.save()}

    def checkpoint_of(self, trial: int) -> bytes | None:
        """As if a `PlanTrainer` had trained its first repeat."""
        entry = trial * self._board.group.repeats
        place = self._entries.index(entry)
        return pack_checkpoint(
            self._board.data.encoding.constants,
            plan=self._plans[entry].begin(),
            tally=Tally(),
            trend=self._trend.of([place]),
            state=self._run.save(self._networks([place])),
        )

    def _start(self, entries: list[int]) -> None:
        setups = [
            setup
            for plan in (self._plans[entry] for entry in entries)
            for setup in plan.setups(plan.initial_weights(), plan.hyperparameters, plan.spec.epochs)
        ]
        self._entries = entries
        self._initial = self._plans[0].fitted(np.array([setup.weights for setup in setups]))
        self._run = self._plans[0].run_of(setups)

    def _halve(self) -> None:
        repeats = self._board.group.repeats
        scores = self._scores()
        survivors = ranking(by_trial(scores, repeats))[: math.ceil(len(scores) / repeats * SURVIVORS)]
        kept = []
        for place, (entry, score) in enumerate(scores.items()):
            if entry // repeats in survivors:
                kept.append(place)
            elif score.status == "failed":
                self._board.scores[entry] = score
            else:
                self._board.scores[entry] = score.model_copy(update={"status": "pruned"})
        if kept:
            state = self._run.save(self._networks(kept))
            self._start([self._entries[place] for place in kept])
            self._run.restore(state)
            self._trend = self._trend.of(kept)
            self._rungs = self._rungs[1:]

    def _scores(self) -> Scores:
        trained = self._plans[0].fitted(self._run.kept().weights)
        diverged = [reason == StopReason.DIVERGED for reason in self._run.stop_reasons]
        overflowed = np.reshape(diverged, (len(self._entries), -1)).any(axis=1)
        verdict = check_divergence(self._board.data, self._initial, trained, self._trend, overflowed)
        return dict(zip(self._entries, self._board.score(trained, verdict.is_sound.tolist()), strict=True))

    def _networks(self, places: list[int]) -> list[int]:
        """Where the networks of the entries at these places are on the K axis."""
        count = self._plans[0].spec.network_count
        return [place * count + network for place in places for network in range(count)]
