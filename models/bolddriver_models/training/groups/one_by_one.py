"""Trials that cannot share a run, each trained as a job would be."""

import math
from typing import Any

import numpy as np

from ...core.errors import TrainingError
from ...sweeps.trials import Score
from ..checkpoints import Checkpoint
from ..plan_trainer import PlanTrainer
from .scoreboard import Scoreboard


class OneByOne:
    def __init__(self, board: Scoreboard, saved: Checkpoint | None) -> None:
        self._board = board
        self._first = saved["first"].tobytes() if saved else b""
        """The checkpoint of the first entry at its end."""
        self._current = self._begin(saved["current"].tobytes()) if saved and saved["current"].size else None

    def advance(self) -> None:
        trainer = self._current = self._current or self._begin(None)
        if not trainer.finished:
            trainer.advance()
            return
        networks = trainer.networks()
        try:
            trainer.check(networks)
            (score,) = self._board.score(networks, are_sound=[True])
        except TrainingError:
            score = Score.of(math.nan, rows=len(trainer.data.folds[0].train))
        self._board.scores[self._board.waiting[0]] = score
        self._first = self._first or trainer.checkpoint()
        self._current = None

    def save(self) -> dict[str, Any]:
        current = self._current.checkpoint() if self._current else b""
        return {"first": np.frombuffer(self._first, np.uint8), "current": np.frombuffer(current, np.uint8)}

    def checkpoint_of(self, trial: int) -> bytes | None:
        return self._first if len(self._board.group.trials) == 1 else None

    def _begin(self, checkpoint: bytes | None) -> PlanTrainer:
        board = self._board
        return PlanTrainer(
            board.group.specs[board.waiting[0]], board.data, board.parent, checkpoint, board.stopwatch
        )
