"""What the parts of a sweep tell each other: trials, the groups that they train in, and their scores.

A *trial* is one variant of the sweep's base spec. Trials that can train side by side make a *group*, which is
one piece of work for a worker. Groups and scores are stored as JSON, so renaming a field changes the format.
"""

import math
from typing import Literal, Self

from pydantic import JsonValue

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_answers.results import MetricName

from ..core.settings import Report
from ..spec import Spec

Params = dict[str, JsonValue]
"""Values for some fields of a spec, by their dotted paths."""


class Score(Report):
    """How a trial, or one repeat of it, has ended."""

    status: Literal["succeeded", "failed", "pruned", "stopped", "cancelled"]
    score: float | None = None
    """Its validation error, where lower is better. A pruned or stopped trial is scored as it stood."""
    rows: int = 0
    """How many rows it trained on."""
    error: ErrorCode | None = None

    @classmethod
    def of(cls, score: float, rows: int) -> Self:
        """Make the score of a trial that trained to its end. One whose error is not finite has failed."""
        if math.isfinite(score):
            return cls(status="succeeded", score=score, rows=rows)
        return cls(status="failed", rows=rows, error=ErrorCode.DIVERGED)

    @property
    def may_win(self) -> bool:
        return self.status in ("succeeded", "stopped")

    def stopped(self) -> Self:
        """Mark the score as that of a trial which was cut short, unless it has failed or been pruned."""
        return self.model_copy(update={"status": "stopped"}) if self.may_win else self


class Trial(Report):
    """One variant of the base spec: the values that were searched, and the spec that they resolve to."""

    number: int
    """Trials are numbered from 0, in the order that the strategy asked for them."""
    params: Params
    spec: Spec


class Scoring(Report):
    """What all the trials of a sweep are scored by."""

    metric: MetricName
    weighted: bool
    """Whether rows count by their weights, where there are any."""


class Group(Report):
    """Trials that train together, as one piece of work."""

    trials: list[Trial]
    scoring: Scoring
    repeats: int
    halving: bool
    together: bool
    """Whether their specs allow them to train in one round. If not, they train one after another."""

    @property
    def specs(self) -> list[Spec]:
        """The spec of every repeat, trial after trial. A trial's repeats count up from its own seed."""
        return [
            trial.spec.model_copy(update={"seed": (trial.spec.seed + repeat) % 2**32})
            for trial in self.trials
            for repeat in range(self.repeats)
        ]


class GroupResult(Report):
    """What a group hands back to its sweep."""

    scores: list[Score]
    """There is one for each of the group's trials, in their order."""
    best: int | None
    """The number of its best trial."""
    checkpoint: bytes | None
    """That trial's job at the end of its search, so that making the model need not train it again."""
