"""The answer on drift: how a table differs from a model's training rows."""

from .base import Answer
from .findings import Noted


class ColumnDrift(Answer):
    """How far one input has moved from its distribution in training."""

    name: str
    score: float
    """A population stability index: 0 is alike, 0.1 a moderate change, and above 0.25 a large one."""
    drifted: bool
    """Whether it has changed beyond chance, and by enough to matter."""
    detail: str


class Drift(Noted):
    """The comparison of a table with a model's training rows, column by column."""

    model_id: str
    rows: int
    columns: list[ColumnDrift]
    """One for each of the model's inputs, the most changed first."""

    @property
    def drifted(self) -> list[ColumnDrift]:
        """Lists the columns that have drifted."""
        return [column for column in self.columns if column.drifted]
