"""This reads columns that have a whole array of numbers in each row, such as an image or an embedding.

npz and Parquet files store such arrays as numbers. In other formats each cell is JSON text, such as `[[1, 2],
[3, 4]]`. All rows must have the same shape.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.values import to_array, too_large
from bolddriver_tables.columns.column import RawColumn, TypedColumn
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import count


def read_arrays(column: RawColumn) -> TypedColumn | None:
    """Read the column as arrays. Return `None` if it holds something else and arrays are not required.

    Arrays are required if the read option `types` says so, or if the file is read for a model whose training
    file had arrays in this column. `column.trained` describes the column in that training file. An error that
    is given "types" names that option as the way out, unless the training file set the type.
    """
    kind = column.required_type
    values = column.cells.numbers
    if values is None or values.ndim == 1:
        values = _stack(column) if kind == "array" or (kind is None and _spells_lists(column)) else None
    elif kind not in (None, "array"):
        raise column.refuse(f"holds an array in each row, so it cannot be a {kind}.", "types")
    if values is None:
        if kind == "array":
            raise column.refuse("should hold an array of numbers in each row, but holds none.", "types")
        return None

    shape = list(values.shape[1:])
    if column.trained and column.trained.shape != shape:
        raise column.refuse(
            f"holds arrays of shape {shape}, but the model was trained on {column.trained.shape}."
        )
    findings = []
    # A number is too large if it is infinite, or would be in float32.
    if values.dtype.kind == "f" and (huge := too_large(values)).any():
        values = np.where(huge, np.nan, values)
        remark = f"has {count(int(huge.sum()), 'number')} too large to compute with, read as gaps."
        findings.append(column.finding(ReaderFinding.UNREADABLE_CELLS, remark))
    # The numbers keep their type, in this machine's byte order. Only a long double is narrowed, to float64.
    native = np.float64 if values.dtype.itemsize > 8 else values.dtype.newbyteorder("=")
    return TypedColumn(Cells("array", np.ascontiguousarray(values, native)), findings=findings)


def _spells_lists(column: RawColumn) -> bool:
    """Tell whether every sampled cell begins like a JSON list."""
    return bool(column.sample) and all(text.lstrip().startswith("[") for text in column.sample)


def _stack(column: RawColumn) -> Annotated[NDArray[Any], "rows ..."] | None:
    """Parse each cell's JSON and stack the arrays. A missing value becomes an array of NaN.

    If a cell is no array of the common shape, this returns `None`, or refuses the file if arrays are
    required.
    """
    stacked = None
    for row, text in enumerate(column.cells.spelled()):
        if is_gap(text):
            continue
        array = to_array(text)
        if array is not None and stacked is None:
            stacked = np.full((len(column.cells), *array.shape), np.nan)
        if array is None or stacked is None or array.shape != stacked.shape[1:]:
            if column.required_type:
                place = column.table.place(row)
                raise column.refuse(
                    f"should hold arrays of numbers, all of one shape, but not on {place}.", "types"
                )
            return None
        stacked[row] = array
    return stacked
