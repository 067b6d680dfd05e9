"""Columns with an array of numbers in each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.values import to_array, too_large
from bolddriver_tables.columns.column import RawColumn, Typed
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import count


def read_arrays(column: RawColumn, *, required: bool) -> Typed | None:
    """The column as one array. Unless that is `required`, `None` if its rows are not arrays of one shape."""
    values = column.cells if isinstance(column.cells, np.ndarray) else _stack(column, required)
    if values is None or values.ndim == 1:
        if required:
            raise column.refuse("should hold an array of numbers in each row, but holds none.", "types")
        return None
    notes = []
    if values.dtype.kind == "f" and (huge := too_large(values)).any():
        values = np.where(huge, np.nan, values)
        notes.append(
            column.note(f"has {count(int(huge.sum()), 'number')} too large to compute with, read as gaps.")
        )
    native = np.float64 if values.dtype.itemsize > 8 else values.dtype.newbyteorder("=")
    return Typed(Cells("array", np.ascontiguousarray(values, native)), notes=notes)


def _stack(column: RawColumn, required: bool) -> NDArray[Any] | None:
    stacked = None
    for row, cell in enumerate(column.cells):
        if isinstance(cell, str) and is_gap(cell):
            continue
        array = to_array(cell)
        if array is not None and stacked is None:
            stacked = np.full((len(column.cells), *array.shape), np.nan)
        if array is None or stacked is None or array.shape != stacked.shape[1:]:
            if required:
                place = column.table.place(row)
                raise column.refuse(
                    f"should hold arrays of numbers, all of one shape, but not on {place}.", "types"
                )
            return None
        stacked[row] = array
    return stacked
