"""The answer that ranks what was trained on one table."""

from datetime import datetime
from typing import Literal

from .base import Answer
from .models import Task
from .results import MetricName


class Ranked(Answer):
    """A job or a sweep that has succeeded, or a model whose job is gone."""

    id: str
    kind: Literal["job", "sweep", "model"]
    name: str | None
    tags: dict[str, str]
    model_id: str | None
    """It is null once the model is deleted."""
    score: float | None
    """The ranking's `metric` on the validation rows. A sweep's is optimistic, as the same rows chose it."""
    created_at: datetime


class Ranking(Answer):
    """Scores that can be compared: the same rows judged them, for the same target, in the same way."""

    targets: list[str]
    task: Task
    metric: MetricName
    """The error that matches the loss, or the RMSE where the entries differ in that. Lower is better."""
    split_id: str
    rows: int
    """How many rows judged."""
    weighted_by: str | None
    group_by: str | None
    order_by: str | None
    validation_sha256: str | None
    """The checksum of the file that judged, if that is not the table itself."""
    count: int
    """How many are ranked. `entries` may have fewer."""
    entries: list[Ranked]
    """The best come first."""

    @property
    def summary(self) -> str:
        """Words how the entries were judged."""
        ways = {"grouped by": self.group_by, "the latest by": self.order_by, "weighted by": self.weighted_by}
        source = " of another file" if self.validation_sha256 else ""
        details = "".join(f", {words} {column}" for words, column in ways.items() if column)
        return f"judged on the same {self.rows:,} rows{source}{details}"


class Rankings(Answer):
    """A table's rankings, by target. Of one target's, the ranking with the most entries comes first."""

    rankings: list[Ranking]
    unranked: int
    """How many have no place, as they had no validation rows or are from before 0.3.0."""
