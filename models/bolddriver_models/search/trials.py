"""Trials, the groups that they train in, and their scores."""

import math
from typing import Literal, Self

from pydantic import JsonValue

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.results import MetricName

from ..core.settings import Report
from ..spec import Spec

Params = dict[str, JsonValue]


class Score(Report):
    status: Literal["succeeded", "failed", "pruned", "stopped", "cancelled"]
    score: float | None = None
    """By the group's yardstick. A pruned or stopped trial's is from when its training ended."""
    rows: int = 0
    """Training rows."""
    error: ErrorCode | None = None

    @classmethod
    def of(cls, score: float, rows: int) -> Self:
        if math.isfinite(score):
            return cls(status="succeeded", score=score, rows=rows)
        return cls(status="failed", rows=rows, error=ErrorCode.DIVERGED)

    @property
    def may_win(self) -> bool:
        return self.status in ("succeeded", "stopped")

    def stopped(self) -> Self:
        return self.model_copy(update={"status": "stopped"}) if self.may_win else self


class Trial(Report):
    number: int
    """From 0, in the order that the search asked for them."""
    params: Params
    spec: Spec


class Yardstick(Report):
    """What all the trials of a sweep are scored by."""

    metric: MetricName
    weighted: bool
    """Whether rows count by their weights, where there are any."""


class Group(Report):
    """Trials that train together, as one piece of work."""

    trials: list[Trial]
    yardstick: Yardstick
    repeats: int
    halving: bool
    together: bool
    """Whether all can be networks of one run."""

    @property
    def specs(self) -> list[Spec]:
        """Each trial's repeats, in a row."""
        return [
            trial.spec.model_copy(update={"seed": (trial.spec.seed + repeat) % 2**32})
            for trial in self.trials
            for repeat in range(self.repeats)
        ]


class GroupResult(Report):
    scores: list[Score]
    """In the order of the group's trials."""
    best: int | None
    """The number of its best trial."""
    checkpoint: bytes | None
    """That trial at its end, for a `JobTrainer` to export without training it again."""
