"""All that resolving a request may look at: the table, any model to continue, and the server's limits.

To *resolve* a request is to fill in every field that it leaves out, and to check that it can work.

A request is resolved while its HTTP call waits, and a table may have millions of rows. So most choices go by
the descriptions of the columns, which were stored at the upload. The few that need cells read only the
columns that they ask about.

A sweep's trials are resolved just as a single job is, and so pass the same checks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np

from bolddriver_answers.datasets import Column
from bolddriver_answers.models import Task
from bolddriver_answers.results import Label
from bolddriver_tables.columns.describe import describe
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import nearest_name

from ..core.errors import SpecError
from ..encoding.targets import count_classes, count_words, find_vocabulary, has_truth, read_truth
from ..serving.reports import ModelCard
from ..validation.entities import Entity, entity_candidates, find_entity
from ..validation.shared_targets import ComparableTargets
from .time_columns import TimeColumns, counted_rows, find_time_columns


@dataclass(frozen=True)
class JobLimits:
    """The largest work that a server accepts. Its operator can change each of these."""

    max_weights: int = 50_000_000
    max_epochs: int = 10_000_000
    max_memory_bytes: int = 16 * 2**30
    max_trials: int = 2048
    """The most trials in one sweep."""


@dataclass(frozen=True)
class Outline:
    """A data set's number of rows and the descriptions of its columns, without any cells."""

    rows: int
    columns: Sequence[Column]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str, pointer: str, where: str = "the data set") -> Column:
        """Returns the column of this name, or raises `SpecError` with the nearest name that does exist.

        `pointer` is the JSON Pointer to the request's field that gave the name. `where` is what the message
        calls this data set.
        """
        if name in self._by_name:
            return self._by_name[name]
        names = {column.name.casefold(): column.name for column in self.columns}
        if nearest := nearest_name(name.casefold(), names, cutoff=0.5):
            advice = f"Did you mean {names[nearest]!r}?"
        else:
            advice = f"Its columns are {names_of(self.columns)}."
        raise SpecError(pointer, f"There is no column {name!r} in {where}. {advice}")


@dataclass(frozen=True)
class JobContext:
    """What one request, or all the trials of one sweep, are resolved against."""

    data: Outline
    """The table to train on."""
    read_column: Callable[[str], Cells]
    """Reads the cells of one column of that table, by its name."""
    validation: Outline | None = None
    """The table in `validation.dataset_id`, if the request names one."""
    parent: ModelCard | None = None
    """The model in `init_from`, whose training the job continues."""
    limits: JobLimits = field(default_factory=JobLimits)

    # A sweep resolves many requests against one context, so whatever takes reading a column is cached.
    # Some properties return cached functions: `cache` on a method would keep every context alive for good.

    @cached_property
    def counts_in(self) -> Callable[[str], dict[Label, int]]:
        """A function from a column's name to the number of rows that each of its values has."""
        return cache(lambda name: count_classes(self.read_column(name)))

    def rows_with_target(self, targets: Sequence[Column]) -> int:
        """Counts the rows that have at least one of these targets."""
        if len(targets) > 1 and all(column.missing for column in targets):
            return self._rows_with_any(tuple(column.name for column in targets))
        return self.data.rows - min((column.missing for column in targets), default=0)

    @cached_property
    def _rows_with_any(self) -> Callable[[tuple[str, ...]], int]:
        return cache(lambda names: int(counted_rows(self.read_column, names, None).sum()))

    def words_in(self, column: Column) -> dict[str, int]:
        """Finds the words that recur in a column of numbers, such as "other", and counts the rows of each.

        In a target, such a word is a class of its own, or else its rows are left out of a regression.
        The column's description counts those cells as missing, so a column with none need not be read.
        """
        return self._words_in(column.name) if column.type == "number" and column.missing else {}

    @cached_property
    def _words_in(self) -> Callable[[str], dict[str, int]]:
        return cache(lambda name: count_words(words) if (words := self.read_column(name).words) else {})

    @cached_property
    def time_columns(self) -> Callable[[tuple[str, ...], str | None], TimeColumns]:
        """A function from the names of the targets and the row weights to the dates that they move with."""
        return cache(partial(find_time_columns, self.data.columns, self.read_column))

    @cached_property
    def entity(self) -> Callable[[tuple[str, ...], Task], Entity | None]:
        """A function from the targets and the task to any column whose rows share those targets."""

        def find(targets: tuple[str, ...], task: Task) -> Entity | None:
            others = [column for column in self.data.columns if column.name not in targets]
            if not (candidates := entity_candidates(others, self.data.rows)):
                return None
            classes = find_vocabulary(task, targets, self.counts_in)
            truth = read_truth({name: self.read_column(name) for name in targets}, targets, classes)
            counted = has_truth(truth)
            comparable = ComparableTargets.of(truth[counted], are_classes=classes is not None)
            return find_entity(candidates, others, self.read_column, counted, comparable)

        return cache(find)

    def without_weightless_rows(self, row_weights: str | None) -> "JobContext":
        """Gives the context of the table without the rows whose weight is 0, so that they decide nothing.

        A column that cannot be one of weights is let pass here. `roles.py` refuses it.
        """
        for column in self.data.columns:
            has_zeros = column.type == "number" and column.minimum == 0 and column.maximum
            if column.name == row_weights and has_zeros and not column.missing:
                return self._with_weight_in(column.name)
        return self

    @cached_property
    def _with_weight_in(self) -> Callable[[str], "JobContext"]:
        def narrowed(row_weights: str) -> JobContext:
            kept = np.flatnonzero(self.read_column(row_weights).values)

            def read_column(name: str) -> Cells:
                return self.read_column(name).take(kept).compacted()

            columns = [_described_again(column, read_column(column.name)) for column in self.data.columns]
            return replace(self, data=Outline(len(kept), columns), read_column=read_column)

        return cache(narrowed)


def _described_again(column: Column, cells: Cells) -> Column:
    """Describes some of a column's cells. An id stays one, as the file's layout may have shown that."""
    described = describe(column.name, cells)
    return described.model_copy(update={"identifier": described.identifier or column.identifier})


def names_of(columns: Sequence[Column], most: int = 12) -> str:
    """Lists the columns' names for a message, and only counts those beyond the first `most`."""
    names = ", ".join(repr(column.name) for column in columns[:most])
    return names if len(columns) <= most else f"{names} and {len(columns) - most} more"
