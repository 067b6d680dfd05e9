"""Fetches a stored data set in the form that a model needs, in batches that fit in memory.

An upload's column types are guessed from that file alone. So a column of postcodes may be a category in the
training file, and a number in next month's. Before a model sees a data set, its file is therefore read again
with the training table's types and notations, unless they agree already. The store calls each such parse of a
file a "reading", and keeps it for the next request.

Batches are sized by their cells and not by their rows, since a row may hold three numbers or a whole image.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_store.aliases import is_alias
from bolddriver_store.records import Dataset, Model, Reading
from bolddriver_store.store import Store
from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.findings import SKIPPED_ROWS, ReaderFinding
from bolddriver_tables.options import Description
from bolddriver_tables.records import to_values
from bolddriver_tables.table import Table

from .expected_reading import current_reading
from .refusals import blaming, invalid
from .retrying import afresh, unless_deleted

if TYPE_CHECKING:
    from bolddriver_tables.written.column import WrittenColumn

CELLS_PER_BATCH = 1_000_000
"""The usual size of a batch. As 64-bit numbers, that is 8 MB."""
FEWEST_ROWS_PER_BATCH = 500
"""A wide table gets larger batches, of at least this many rows. Each column costs each batch some time, so
with ever fewer rows the total would grow as the width squared."""
MOST_CELLS_PER_BATCH = 5_000_000
"""This bounds the memory of a batch, and overrules `FEWEST_ROWS_PER_BATCH`."""
PREVIEW_CELLS = 100_000
"""A preview has at most this many cells, unless a single row has more."""
MOST_ROWS_PER_BATCH = 10_000
CHARACTERS_PER_CELL = 16
"""A text counts as one more cell for each this many characters of its column's longest."""
UNMEASURED_LENGTH = 1000
"""The length that is assumed for a column of text whose description does not give its longest cell."""


@afresh
def find_model(store: Store, owner: int, reference: str) -> Model:
    """Fetches the model that an id or an alias in a request's body stands for."""
    if not is_alias(reference):
        return store.models.get(owner, reference)
    model_id = store.aliases.resolve(owner, reference)
    with unless_deleted():
        return store.models.get(owner, model_id)


def names_in(description: Description) -> set[str]:
    """Gives the names of a table's columns."""
    return {column.name for column in description.columns}


def reading_for(
    store: Store,
    owner: int,
    dataset_id: str,
    like: Description,
    columns: Sequence[str],
    *,
    expected_reading: str | None = None,
    may_be_empty: bool = False,
) -> tuple[Reading, list[Finding]]:
    """Gives a request's data set, with these columns read as they were in the table that `like` describes.

    It also gives the findings that reading the file again has added. A data set that is unknown, cannot be
    read in that way or lacks one of the columns is refused, as a fault of the field `dataset_id`. So is one
    without rows, unless it `may_be_empty`.

    `expected_reading` is checked here, on the very record whose rows are used. A check in the route would
    miss a change that comes while the request waits, or that makes `afresh` start it again.
    """
    with blaming("/dataset_id"):
        dataset = store.datasets.get(owner, dataset_id)
        current_reading(dataset, expected_reading)
        reading = store.datasets.read_like(dataset, like, columns)
    check_columns(reading.description, columns, "/dataset_id", "data set")
    if not (reading.description.rows or may_be_empty):
        raise invalid("/dataset_id", "The data set has no rows, only a header.")
    return reading, new_findings(dataset, reading)


def as_written(
    store: Store, owner: int, reading: Reading, keep: Sequence[str]
) -> tuple[Reading, dict[str, "WrittenColumn"]]:
    """Gives the columns in a request's `keep` as the file wrote them, and a reading with the same rows."""
    dataset = store.datasets.get(owner, reading.dataset_id)

    def find(within: Reading) -> dict[str, int]:
        return kept_positions(keep, within.description, dataset.reading.description)

    with blaming("/dataset_id"):
        reading, written = store.datasets.written(dataset, reading, lambda each: list(find(each).values()))
    return reading, dict(zip(find(reading), written, strict=True))


def kept_positions(keep: Sequence[str], read: Description, shown: Description) -> dict[str, int]:
    """Finds the position of each column in `keep`, and gives it under the name that the file has for it.

    `read` describes the table as the model reads it, and `shown` as its owner sees it. A column may be named
    as in either, or as in the file. These names can differ in case and in blanks.
    """
    tables = [shown, read] if len(shown.columns) == len(read.columns) else [read]
    positions = {column.name: at for table in tables for at, column in enumerate(table.columns)}
    positions |= {written: positions[name] for name, written in read.written_names.items()}
    names = [name if name in positions else clean_name(name) for name in keep]
    for number, name in enumerate(names):
        if name not in positions:
            raise invalid(f"/keep/{number}", f"The table has no column {name!r}.")
    return {read.written_names.get(name, name): positions[name] for name in names}


def check_columns(description: Description, columns: Sequence[str], pointer: str, noun: str) -> None:
    """Refuses a table that lacks one of the model's `columns`, as a fault of the field at `pointer`."""
    present = names_in(description)
    if missing := [name for name in columns if name not in present]:
        listed = ", ".join(map(repr, missing[:10]))
        raise invalid(pointer, f"The {noun} lacks columns that the model needs: {listed}.")


def new_findings(dataset: Dataset, reading: Reading) -> list[Finding]:
    """Gives the findings of this reading that the data set itself does not show already."""
    return [each for each in reading.description.findings if each not in dataset.reading.description.findings]


def unanswered_lines(reading: Reading) -> list[Finding]:
    """Warns of lines that the reader skipped, since later predictions are then out of step with the file."""
    skipped = (each for each in reading.description.findings if each.code in SKIPPED_ROWS)
    return [
        ReaderFinding.NOT_PREDICTED.finding(f"Some lines get no prediction. {each.detail}")
        for each in skipped
    ]


def batches(store: Store, reading: Reading, columns: Sequence[str], outputs: int = 0) -> Iterator[Table]:
    """Yields these columns in batches, so that a table of any size takes little memory.

    `outputs` is how many values will be predicted for each row, since those take memory too.
    """
    rows = rows_per_batch(width_of(reading.description, columns) + outputs)
    return store.datasets.batches(reading, list(dict.fromkeys(columns)), rows)


def paced(tables: Iterable[Table], between: Callable[[], None]) -> Iterator[Table]:
    """Yields the same batches, and calls `between` before each. That may raise, to give the work up."""
    for table in tables:
        between()
        yield table


def sample(store: Store, reading: Reading, limit: int, spread: bool) -> Iterator[dict[str, Any]]:
    """Yields up to `limit` rows as JSON objects, and fewer if they are wide.

    They are the first rows, or with `spread` they are evenly spaced through the table.
    """
    description = reading.description
    names = [column.name for column in description.columns]
    width = width_of(description, names)
    count = min(limit, rows_per_batch(width, PREVIEW_CELLS), description.rows)
    if not count:
        return
    wanted = np.arange(count) * (description.rows if spread else count) // count
    table = store.datasets.rows(reading, names, wanted)
    columns = (to_values(cells, description.notations.get(name)) for name, cells in table.items())
    for row in zip(*columns, strict=True):
        yield dict(zip(names, row, strict=True))


def width_of(description: Description, columns: Sequence[str]) -> int:
    """Counts the cells that one row has in these columns. An array or a long text counts as many."""
    wanted = set(columns)
    return sum(_cells_in(column) for column in description.columns if column.name in wanted)


def width_of_classes(classes: Iterable[object] | None) -> int:
    """Counts as cells the names of a model's classes or labels, which each prediction spells out."""
    return sum(len(str(label)) // CHARACTERS_PER_CELL for label in classes or ())


def _cells_in(column: Column) -> int:
    if column.type == "text":
        return 1 + (column.longest or UNMEASURED_LENGTH) // CHARACTERS_PER_CELL
    if column.type == "category":
        return 1 + (column.longest or 0) // CHARACTERS_PER_CELL
    return math.prod(column.shape or [])


def rows_per_batch(width: int, cells: int | None = None) -> int:
    """Says how many rows of this width make a batch of `cells` cells, or by default one of the usual size."""
    if cells is None:
        cells = min(max(CELLS_PER_BATCH, FEWEST_ROWS_PER_BATCH * width), MOST_CELLS_PER_BATCH)
    return min(MOST_ROWS_PER_BATCH, max(1, cells // max(width, 1)))
