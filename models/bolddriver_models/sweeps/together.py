"""Trials of one shape as one run, each with its own rates, penalties and seed."""

import math
from typing import Any

import numpy as np

from .. import judging
from ..checkpoints import pack_checkpoint
from ..engine.run import Run, Stopwatch
from ..learning import BEGINNING
from ..metrics import error
from ..plans.single import Single
from ..problem import Problem
from ..stored import StoredModel
from .scoreboard import Scoreboard
from .trials import Group, Score

RUNGS = (1 / 9, 1 / 3)
"""Successive halving (Jamieson and Talwalkar 2016) looks at the trials after these shares of the epochs."""
SURVIVORS = 1 / 3


class Together:
    def __init__(
        self,
        group: Group,
        problem: Problem,
        parent: StoredModel | None,
        board: Scoreboard,
        stopwatch: Stopwatch,
        saved: dict[str, Any],
    ) -> None:
        self._group, self._problem, self._board, self._stopwatch = group, problem, board, stopwatch
        self._plans = [Single(spec, problem, parent) for spec in group.specs]
        self._size, epochs = self._plans[0].spec.members, max(plan.spec.epochs for plan in self._plans)
        rungs = sorted({math.ceil(share * epochs) for share in RUNGS if group.halving})
        self._rungs: list[int] = [*map(int, saved["rungs"] if saved else rungs)]
        self._runs: list[int] = [*map(int, saved["runs"] if saved else board.waiting(group))]
        self._run = self._start(saved)

    def advance(self) -> None:
        run = self._run
        if run.finished:
            self._board.runs |= self._scores()
        elif not self._rungs:
            run.advance(self._stopwatch)
        elif run.epoch < self._rungs[0]:
            run.advance(self._stopwatch, run.steps_until(self._rungs[0]))
        else:
            self._halve()

    def save(self) -> dict[str, Any]:
        return self._run.save() | {"rungs": np.array(self._rungs, int), "runs": self._runs}

    def checkpoint_of(self, trial: int) -> bytes | None:
        run = trial * self._group.repeats
        arrays = BEGINNING | self._plans[run].begin()._asdict() | self._run.save(self._members([run]))
        return pack_checkpoint(arrays, self._problem.encoding.constants)

    def _start(self, saved: dict[str, Any]) -> Run:
        plans = [self._plans[each] for each in self._runs]
        members = [member for plan in plans for member in plan.members(plan.spec, plan.initial_weights())]
        self._initial = np.array([member.weights for member in members])
        run = plans[0].run_of(members)
        if saved:
            run.restore(saved)
        return run

    def _halve(self) -> None:
        group, scores = self._group, self._scores()
        ranking = Scoreboard(runs=scores).ranking(group)
        survivors = ranking[: math.ceil(len(self._runs) / group.repeats * SURVIVORS)]
        kept = [each for each in self._runs if each // group.repeats in survivors]
        for each in set(self._runs) - set(kept):
            pruned = scores[each].model_copy(update={"status": "pruned"})
            self._board.runs[each] = scores[each] if scores[each].status == "failed" else pruned
        if kept:
            saved, self._runs, self._rungs = self._run.save(self._members(kept)), kept, self._rungs[1:]
            self._run = self._start(saved)

    def _scores(self) -> dict[int, Score]:
        plan, problem, outcome = self._plans[0], self._problem, self._run.outcome()
        trained = plan.ensemble(plan.architecture, outcome.weights)
        before = judging.starting_losses(problem, trained.having(self._initial))
        after = judging.training_losses(problem, trained)
        sound = judging.is_sound(before, after, np.array(outcome.reasons) == "diverged").reshape(
            -1, self._size
        )
        rows, predictions = judging.out_of_fold(problem, trained, len(self._runs))
        scores = {}
        for each, members, predicted in zip(self._runs, sound, predictions, strict=True):
            score = (
                error(problem.encoding.target, problem.truth[rows], predicted) if members.all() else math.nan
            )
            scores[each] = Score.of(score, rows=len(problem.folds[0].train))
        return scores

    def _members(self, runs: list[int]) -> list[int]:
        return [self._runs.index(each) * self._size + member for each in runs for member in range(self._size)]
