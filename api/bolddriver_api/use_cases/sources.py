"""A stored data set as a model needs it: by the column types of the model's own training table."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from bolddriver_answers.datasets import Column, ColumnType
from bolddriver_answers.findings import Finding
from bolddriver_store.aliases import is_alias
from bolddriver_store.records import Dataset, Model, Reading, ReadRequest
from bolddriver_store.store import Store
from bolddriver_tables.findings import SKIPPED_ROWS, ReaderFinding
from bolddriver_tables.options import Description
from bolddriver_tables.records import to_values
from bolddriver_tables.table import Table

from .refusals import blaming, invalid
from .retrying import afresh, unless_deleted

CELLS_PER_BATCH = 1_000_000
FEWEST_ROWS_PER_BATCH = 500
"""Each column costs each batch some time, which with ever fewer rows would grow as the width squared."""
MOST_CELLS_PER_BATCH = 5_000_000
PREVIEW_CELLS = 100_000
MOST_ROWS_PER_BATCH = 10_000
CHARACTERS_PER_CELL = 16
UNMEASURED_LENGTH = 1000


@afresh
def find_model(store: Store, owner: int, reference: str) -> Model:
    """For an id or an alias in a request's body."""
    if not is_alias(reference):
        return store.models.get(owner, reference)
    model_id = store.aliases.resolve(owner, reference)
    with unless_deleted():
        return store.models.get(owner, model_id)


def names_in(description: Description) -> set[str]:
    return {column.name for column in description.columns}


def reading_for(
    store: Store, owner: int, dataset_id: str, like: Description, columns: Sequence[str]
) -> tuple[Reading, list[Finding]]:
    """For a request's `dataset_id`, which must have all these columns. Also gives `new_findings`."""
    with blaming("/dataset_id"):
        dataset = store.datasets.get(owner, dataset_id)
        reading = store.datasets.read_like(dataset, like, columns)
    present = names_in(reading.description)
    if missing := [name for name in columns if name not in present]:
        listed = ", ".join(map(repr, missing[:10]))
        raise invalid("/dataset_id", f"The data set lacks columns that the model needs: {listed}.")
    return reading, new_findings(dataset, reading)


def as_written(store: Store, owner: int, reading: Reading, columns: Sequence[str]) -> Reading:
    """Reads as text those of these columns whose cells a guessed type has changed, such as 007 or C536."""
    request = reading.request
    changed: dict[str, ColumnType] = {
        name: "text"
        for name, notation in reading.description.notations.items()
        if name in columns and notation.changes_cells
    }
    if changed.keys() <= request.options.types.keys():
        return reading
    options = request.options.model_copy(update={"types": changed | request.options.types})
    dataset = store.datasets.get(owner, reading.dataset_id)
    return store.datasets.read(dataset, ReadRequest(options=options, like=request.like))


def new_findings(dataset: Dataset, reading: Reading) -> list[Finding]:
    """What reading it again has decided, which the person has not seen on the data set itself."""
    return [each for each in reading.description.findings if each not in dataset.reading.description.findings]


def unanswered_lines(reading: Reading) -> list[Finding]:
    """The reader's skipped lines, which put the later predictions out of step with the file."""
    skipped = (each for each in reading.description.findings if each.code in SKIPPED_ROWS)
    return [
        ReaderFinding.NOT_PREDICTED.finding(f"Some lines get no prediction. {each.detail}")
        for each in skipped
    ]


def batches(store: Store, reading: Reading, columns: Sequence[str], outputs: int = 0) -> Iterator[Table]:
    """Small enough that a table of any size takes little memory, with `outputs` predicted for each row."""
    rows = rows_per_batch(width_of(reading.description, columns) + outputs)
    return store.datasets.batches(reading, list(dict.fromkeys(columns)), rows)


def paced(tables: Iterable[Table], between: Callable[[], None]) -> Iterator[Table]:
    for table in tables:
        between()
        yield table


def sample(store: Store, reading: Reading, limit: int, spread: bool) -> Iterator[dict[str, Any]]:
    """The first rows, or rows evenly spaced through the table, as JSON values. Fewer if they are wide."""
    description = reading.description
    names = [column.name for column in description.columns]
    width = width_of(description, names)
    count = min(limit, rows_per_batch(width, PREVIEW_CELLS), description.rows)
    wanted = np.arange(count) * (description.rows if spread else count) // count
    table = store.datasets.rows(reading, names, wanted)
    for row in zip(*map(to_values, table.values()), strict=True):
        yield dict(zip(names, row, strict=True))


def width_of(description: Description, columns: Sequence[str]) -> int:
    """The cells of one row. A long text counts as many."""
    wanted = set(columns)
    return sum(_cells_in(column) for column in description.columns if column.name in wanted)


def width_of_classes(classes: Sequence[object] | None) -> int:
    """Count as cells the names of a model's classes, which each prediction spells out."""
    return sum(len(str(label)) // CHARACTERS_PER_CELL for label in classes or ())


def _cells_in(column: Column) -> int:
    if column.type == "text":
        return 1 + (column.longest or UNMEASURED_LENGTH) // CHARACTERS_PER_CELL
    if column.type == "category":
        return 1 + (column.longest or 0) // CHARACTERS_PER_CELL
    return math.prod(column.shape or [])


def rows_per_batch(width: int, cells: int | None = None) -> int:
    if cells is None:
        cells = min(max(CELLS_PER_BATCH, FEWEST_ROWS_PER_BATCH * width), MOST_CELLS_PER_BATCH)
    return min(MOST_ROWS_PER_BATCH, max(1, cells // max(width, 1)))
