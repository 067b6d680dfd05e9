"""Counting what a typed column holds."""

import numpy as np

from bolddriver_tables.columns.names import is_named_like_id
from bolddriver_tables.table import Cells, Column, fold


def describe(name: str, cells: Cells) -> Column:
    if cells.spellings:
        distinct = len(set(map(fold, cells.spellings)) - {""})
        return Column(name=name, type=cells.type, missing=count_gaps(cells), distinct=distinct)
    return _describe_arrays(name, cells) if cells.type == "array" else _describe_values(name, cells)


def count_gaps(labels: Cells) -> int:
    return int((labels.values == labels.spellings.index("")).sum()) if "" in labels.spellings else 0


def _describe_values(name: str, cells: Cells) -> Column:
    present = cells.values[~np.isnan(cells.values)]
    unique = np.unique(present)
    column = Column(
        name=name, type=cells.type, missing=len(cells.values) - len(present), distinct=len(unique)
    )
    if cells.type == "number" and len(unique):
        column.minimum, column.maximum = float(unique[0]), float(unique[-1])
        column.whole = bool((unique == np.rint(unique)).all())
        column.identifier = column.whole and len(unique) == len(present) > 1 and is_named_like_id(name)
    return column


def _describe_arrays(name: str, cells: Cells) -> Column:
    rows = cells.values.reshape(len(cells.values), -1)
    if cells.values.shape[1:] == (1,):  # Labels often come so.
        single = _describe_values(name, Cells("number", rows[:, 0].astype(np.float64)))
        return single.model_copy(update={"type": "array", "shape": [1], "identifier": False})
    gaps = np.isnan(rows)
    complete = ~gaps.any(axis=1)
    column = Column(
        name=name,
        type="array",
        missing=int((~complete).sum()),
        distinct=len({hash(rows[row].tobytes()) for row in np.flatnonzero(complete)}),
        shape=list(cells.values.shape[1:]),
    )
    if not gaps.all():
        column.minimum, column.maximum = float(np.nanmin(rows)), float(np.nanmax(rows))
    return column
