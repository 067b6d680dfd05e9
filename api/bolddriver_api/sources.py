"""A stored data set as a model needs it: by the column types of the model's own training table."""

import math
from collections.abc import Iterator, Sequence

from bolddriver_store.records import Dataset, Reading
from bolddriver_store.store import Store
from bolddriver_tables import cache
from bolddriver_tables.options import Description
from bolddriver_tables.table import Table

from .problems import blaming, invalid

CELLS_PER_BATCH = 500_000
MOST_ROWS_PER_BATCH = 20_000


def names_in(description: Description) -> set[str]:
    return {column.name for column in description.columns}


def reading_for(
    store: Store, owner: int, dataset_id: str, like: Description, columns: Sequence[str]
) -> tuple[Reading, list[str]]:
    """For a request's `dataset_id`, which must have all these columns. Also gives `new_notes`."""
    with blaming("/dataset_id"):
        dataset = store.datasets.get(owner, dataset_id)
        reading = store.datasets.read_like(dataset, like, columns)
    present = names_in(reading.description)
    if missing := [name for name in columns if name not in present]:
        listed = ", ".join(map(repr, missing[:10]))
        raise invalid("/dataset_id", f"The data set lacks columns that the model needs: {listed}.")
    return reading, new_notes(dataset, reading)


def new_notes(dataset: Dataset, reading: Reading) -> list[str]:
    """What reading it again has decided, which the person has not seen on the data set itself."""
    return [note for note in reading.description.notes if note not in dataset.reading.description.notes]


def batches(
    store: Store, reading: Reading, columns: Sequence[str], at_most: int = MOST_ROWS_PER_BATCH
) -> Iterator[Table]:
    """Small enough that a table of any size takes little memory."""
    wanted = set(columns)
    width = sum(
        math.prod(column.shape or []) for column in reading.description.columns if column.name in wanted
    )
    rows = min(at_most, max(1, CELLS_PER_BATCH // max(width, 1)))
    return cache.load_batches(store.datasets.table(reading), list(dict.fromkeys(columns)), rows)
