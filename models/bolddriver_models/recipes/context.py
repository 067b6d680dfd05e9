"""What a request is resolved against. Jobs and sweeps share it, and so share every check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from bolddriver_answers.datasets import Column
from bolddriver_answers.results import Label
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import nearest_name

from ..core.errors import SpecError
from ..encoding.targets import count_classes, count_words
from ..serving.reports import ModelCard
from ..validation.time_order import is_in_order


@dataclass(frozen=True)
class JobLimits:
    max_weights: int = 50_000_000
    max_epochs: int = 10_000_000
    max_memory_bytes: int = 16 * 2**30
    max_trials: int = 2048


@dataclass(frozen=True)
class Outline:
    """A data set without its rows."""

    rows: int
    columns: Sequence[Column]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str, pointer: str, where: str = "the data set") -> Column:
        if name in self._by_name:
            return self._by_name[name]
        names = {column.name.casefold(): column.name for column in self.columns}
        if nearest := nearest_name(name.casefold(), names, cutoff=0.5):
            advice = f"Did you mean {names[nearest]!r}?"
        else:
            advice = f"Its columns are {quote(self.columns)}."
        raise SpecError(pointer, f"There is no column {name!r} in {where}. {advice}")


@dataclass(frozen=True)
class JobContext:
    data: Outline
    read_column: Callable[[str], Cells]
    """Of the training data, for the few choices that need more than the outline."""
    validation: Outline | None = None
    parent: ModelCard | None = None
    limits: JobLimits = field(default_factory=JobLimits)

    # A sweep resolves many requests against one context, and reads a column only for the first.

    @cached_property
    def counts_in(self) -> Callable[[str], dict[Label, int]]:
        """The rows of each class in a column."""
        return cache(lambda name: count_classes(self.read_column(name)))

    def words_in(self, column: Column) -> dict[str, int]:
        """The rows of each word that recurs in a column of numbers."""
        return self._words_in(column.name) if column.type == "number" and column.missing else {}

    @cached_property
    def _words_in(self) -> Callable[[str], dict[str, int]]:
        return cache(lambda name: count_words(words) if (words := self.read_column(name).words) else {})

    @cached_property
    def dates_in_order(self) -> list[str]:
        """The date columns whose order the rows are in."""
        dates = [column.name for column in self.data.columns if column.type == "date"]
        return [name for name in dates if is_in_order(self.read_column(name).values)]


def quote(columns: Sequence[Column], most: int = 12) -> str:
    names = ", ".join(repr(column.name) for column in columns[:most])
    return names if len(columns) <= most else f"{names} and {len(columns) - most} more"
