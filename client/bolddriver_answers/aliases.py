"""The answers about aliases. An alias is a name that stands for a model, and can be moved to another."""

from datetime import datetime
from typing import Literal

from .base import Answer, where_it_applies
from .findings import Noted
from .keys import KeyLabel
from .results import MetricName

Action = Literal["promote", "rollback"]


class Move(Answer):
    """One time that an alias was pointed at a model."""

    model_id: str
    action: Action
    at: datetime
    created_by: KeyLabel | None = None
    """The key that made the move. It is null without keys, and for a move from before 0.3.0."""
    deleted: bool
    """Whether that model has since been deleted."""


class ModelScore(Answer):
    model_id: str
    score: float | None
    """Lower is better."""


class Comparison(Answer):
    """Two models, scored on the same rows."""

    dataset_id: str
    rows: int
    weighted_by: str | None = where_it_applies()
    """The current model's column of `row_weights`, by which the rows counted for both models."""
    metric: MetricName
    """The current model's main metric."""
    current: ModelScore
    """The model that the alias pointed at."""
    candidate: ModelScore
    difference: float | None
    """The candidate's score less the current one's."""
    lower: float | None
    upper: float | None
    """`lower` to `upper` is the 95% confidence interval of `difference`."""
    p_value: float | None
    """The p-value of a two-sided paired t-test on the two models' errors in each row."""
    detail: str
    """All this as a sentence for people."""

    @property
    def is_better(self) -> bool:
        return self.difference is not None and self.difference < 0


class Alias(Noted):
    """A name that programs call in place of the id of a model."""

    name: str
    model_id: str
    previous_model_id: str | None
    """The model that a rollback would point it at."""
    history: list[Move]
    """Its promotions and rollbacks, newest first."""
    abridged: bool
    """Whether older moves are left out of `history`."""
    created_at: datetime
    comparison: Comparison | None = where_it_applies()
    """It is given only in the answer to a promotion with `if_better_on`."""


class Verdict(Noted):
    """What a `not_better` problem holds beside the usual fields."""

    comparison: Comparison


class Incompatibility(Noted):
    """What a `breaks_callers` problem holds beside the usual fields."""

    comparison: Comparison | None = None
    """How the model scored, if the promotion had `if_better_on`. It is the better one, then."""
