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
    """`pruned` was dropped by halving. `stopped` was cut short on request, and `cancelled` has no score."""
    score: float | None = None
    """Its validation error, where lower is better. A pruned or stopped trial is scored as it stood."""
    weighted_score: float | None = None
    """The same error with the rows counted by their `class_weights` too. It is None without such weights."""
    rows: int = 0
    """How many rows it trained on, in its first fold."""
    error: ErrorCode | None = None

    @classmethod
    def of(cls, score: float, rows: int, weighted_score: float | None = None) -> Self:
        """Make a score from a validation error. The trial has failed if that is not finite."""
        if math.isfinite(score):
            return cls(status="succeeded", score=score, weighted_score=weighted_score, rows=rows)
        return cls(status="failed", rows=rows, error=ErrorCode.DIVERGED)

    @property
    def may_win(self) -> bool:
        """Whether the trial can be chosen as the sweep's best."""
        return self.status in ("succeeded", "stopped")

    @property
    def rank(self) -> tuple[bool, float]:
        """What the trials that may win are sorted by, best first.

        A stopped trial's score is from only part of its training, or of its repeats. So it comes after all
        that have finished, and is kept only if none has.
        """
        return self.status != "succeeded", self.ranked_by

    @property
    def ranked_by(self) -> float:
        """The error by which trials are compared. It is infinite for one without a score.

        Class weights count here. The plain error would favour the trial that heeds them least, which is often
        the one that overfits most.
        """
        if self.score is None:
            return math.inf
        return self.score if self.weighted_score is None else self.weighted_score

    def pruned(self) -> Self:
        """Mark the score as that of a trial which halving has dropped, unless it has failed."""
        return self.model_copy(update={"status": "pruned"}) if self.may_win else self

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
    scaled: bool = False
    """Whether there are several targets, so that the score is the `scaled_error` that `metric` gives."""
    weighted: bool
    """Whether trials are ranked with the rows weighted as in the loss. They cannot be if they differ in
    that."""
    by_row_weights: bool = True
    """Whether rows count by their `row_weights`. They do unless those are searched."""

    @property
    def name(self) -> MetricName:
        """What the trials' scores are called."""
        return "scaled_error" if self.scaled else self.metric


class Group(Report):
    """Trials that train together, as one piece of work."""

    trials: list[Trial]
    scoring: Scoring
    repeats: int
    """With how many seeds each trial is trained. Its score is their mean."""
    halving: bool
    """Whether the worse trials are dropped on the way."""
    together: bool
    """Whether their specs and their size let them train side by side. If not, they go one after another."""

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
    """The `number` of its best trial within the whole sweep, or None if none may win."""
    checkpoint: bytes | None
    """A checkpoint of that trial's first repeat as a job, so that making the model need not train it again.
    It is None if that repeat has not ended."""
