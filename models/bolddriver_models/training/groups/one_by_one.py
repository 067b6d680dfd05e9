"""Trials that cannot share a run, each trained as a job would be."""

import math
from typing import Any

import numpy as np

from ...core.errors import TrainingError
from ...search.trials import Score
from ..checkpoints import Checkpoint
from ..plan_trainer import PlanTrainer
from .scoreboard import Scoreboard, by_trial, ranking


class OneByOne:
    def __init__(self, board: Scoreboard, saved: Checkpoint | None) -> None:
        self._board = board
        self._first = saved["first"].tobytes() if saved else b""
        """The checkpoint of the latest trial's first repeat at its end."""
        self._best = saved["best"].tobytes() if saved else b""
        """The same, of the best trial before that one."""
        self._current = self._begin(saved["current"].tobytes()) if saved and saved["current"].size else None

    @property
    def has_learned(self) -> bool:
        return bool(self._board.scores or (self._current and self._current.has_learned))

    def advance(self) -> None:
        trainer = self._current = self._current or self._begin(None)
        if trainer.finished:
            self._end(trainer)
        else:
            trainer.advance()

    def stop(self) -> None:
        if (trainer := self._current) and trainer.has_learned:
            self._end(trainer)

    def save(self) -> dict[str, Any]:
        current = self._current.checkpoint() if self._current else b""
        checkpoints = {"first": self._first, "best": self._best, "current": current}
        return {name: np.frombuffer(each, np.uint8) for name, each in checkpoints.items()}

    def checkpoint_of(self, trial: int) -> bytes | None:
        """Of the best trial."""
        is_latest = trial == max(self._board.scores) // self._board.group.repeats
        return (self._first if is_latest else self._best) or None

    def _end(self, trainer: PlanTrainer) -> None:
        board = self._board
        entry = board.waiting[0]
        trial, repeat = divmod(entry, board.group.repeats)
        if repeat == 0:
            if ranking(by_trial(board.scores, board.group.repeats))[:1] == [trial - 1]:
                self._best = self._first
            self._first = trainer.checkpoint()
        is_cut_short = not trainer.finished
        trainer.stop()
        networks = trainer.networks()
        try:
            trainer.check(networks)
            (score,) = board.score(networks, are_sound=[True])
        except TrainingError:
            score = Score.of(math.nan, rows=len(trainer.data.folds[0].train))
        board.scores[entry] = score.stopped() if is_cut_short else score
        self._current = None

    def _begin(self, checkpoint: bytes | None) -> PlanTrainer:
        board = self._board
        return PlanTrainer(
            board.group.specs[board.waiting[0]], board.data, board.parent, checkpoint, board.stopwatch
        )
