"""Trials that cannot share a run, each trained as a job would be."""

from typing import Any

import numpy as np

from .. import judging
from ..engine.run import Stopwatch
from ..learning import Learning
from ..metrics import error
from ..problem import Problem
from ..results import TrainingError
from ..stored import StoredModel
from .scoreboard import Scoreboard
from .trials import Group, Score


class OneByOne:
    def __init__(
        self,
        group: Group,
        problem: Problem,
        parent: StoredModel | None,
        board: Scoreboard,
        stopwatch: Stopwatch,
        saved: dict[str, Any],
    ) -> None:
        self._group, self._problem, self._parent, self._board, self._stopwatch = (
            group,
            problem,
            parent,
            board,
            stopwatch,
        )
        self._first = bytes(saved.get("first", b""))
        self._current = self._begin(bytes(saved["current"])) if "current" in saved else None

    def advance(self) -> None:
        learning = self._current = self._current or self._begin(None)
        if not learning.finished:
            learning.advance()
            return
        run, problem = self._board.waiting(self._group)[0], self._problem
        try:
            rows, (predicted,) = judging.out_of_fold(problem, learning.conclude().ensemble)
            score = error(problem.encoding.target, problem.truth[rows], predicted)
        except TrainingError:
            score = np.nan
        self._board.runs[run] = Score.of(score, rows=len(problem.folds[0].train))
        self._first, self._current = self._first or learning.checkpoint(), None

    def save(self) -> dict[str, Any]:
        checkpoints = {"first": self._first} | (
            {"current": self._current.checkpoint()} if self._current else {}
        )
        return {name: np.frombuffer(each, np.uint8) for name, each in checkpoints.items()}

    def checkpoint_of(self, trial: int) -> bytes | None:
        return self._first if len(self._group.trials) == 1 else None

    def _begin(self, checkpoint: bytes | None) -> Learning:
        spec = self._group.specs[self._board.waiting(self._group)[0]]
        return Learning(spec, self._problem, self._parent, self._stopwatch, checkpoint)
