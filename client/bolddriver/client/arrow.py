"""Writes a pandas frame as an Arrow stream, for uploading.

pandas' own Arrow and Parquet writers need PyArrow, which is larger than the whole client. So each column is
converted here, with nanoarrow.
"""

import sys
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import chain
from numbers import Integral, Real
from typing import IO, Annotated, Any

import nanoarrow as na
import numpy as np
from nanoarrow.ipc import StreamWriter
from numpy.typing import NDArray
from pandas.api.types import infer_dtype

from .cells import encode, is_gap


def write_stream(columns: Mapping[str, Any], file: IO[bytes]) -> None:
    """Writes pandas series, by their names, as one record batch."""
    with StreamWriter.from_writable(file) as writer:
        writer.write_stream(_struct({name: _of_series(series) for name, series in columns.items()}))


def _struct(arrays: dict[str, Any]) -> Any:
    """Joins Arrow arrays of one length as the fields of a struct array."""
    fields = na.struct({name: array.schema for name, array in arrays.items()})
    rows = max(map(len, arrays.values()), default=0)
    return na.c_array_from_buffers(fields, rows, [None], children=arrays.values())


def _of_series(series: Any) -> Any:
    """Converts a series. Numbers, times and texts go as whole buffers, and anything else cell by cell."""
    kind = series.dtype.kind
    zone = getattr(series.dtype, "tz", None)
    # Arrow knows a zone by its name. Times in a zone without one go as text, each with its offset.
    zone_name = "UTC" if str(zone) == "UTC" else getattr(zone, "key", None) or getattr(zone, "zone", None)
    if kind in "Mm" and not hasattr(series.dtype, "pyarrow_dtype") and (zone is None or zone_name):
        # NaT needs no mask, since the service reads it back with NumPy.
        ticks = np.ascontiguousarray(series.to_numpy(f"{kind}8[us]")).view(np.int64)
        schema = na.timestamp("us", zone_name) if kind == "M" else na.duration("us")
        return na.c_array_from_buffers(schema, len(ticks), [None, ticks])
    # nanoarrow takes no array that is empty, or in the other byte order.
    if kind in "iuf" and len(series) and (values := series.to_numpy()).dtype.kind == kind:
        return na.c_array(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    if str(getattr(series.dtype, "storage", "")) == "pyarrow" and series.dtype.type is str and len(series):
        # pandas holds these texts in Arrow already. Joining them undoes any slice, which nanoarrow refuses.
        return na.c_array(sys.modules["pyarrow"].concat_arrays(series.array.__arrow_array__().chunks))
    cells = series.to_numpy(object)
    if infer_dtype(cells) == "string":
        return _of_texts(cells, series.isna().to_numpy())
    return _of_cells(series.astype(object).tolist())


def _of_texts(
    cells: Annotated[NDArray[Any], "rows"], is_missing: Annotated[NDArray[np.bool_], "rows"]
) -> Any:
    """Converts strings, without the loop in Python that nanoarrow would take."""
    encoded = list(map(str.encode, np.where(is_missing, "", cells).tolist()))
    ends = np.fromiter(chain([0], map(len, encoded)), np.int64).cumsum()
    present = np.packbits(~is_missing, bitorder="little")
    return na.c_array_from_buffers(na.large_string(), len(cells), [present, ends, b"".join(encoded)])


def _of_cells(values: list[Any]) -> Any:
    """Converts Python objects to an Arrow array of the one type that suits them all."""
    cells = [None if is_gap(value) else value for value in values]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds <= {str}:
        return na.c_array(cells, na.large_string())
    if kinds <= {bool, np.bool_}:
        return na.c_array(cells, na.bool_())
    if kinds == {dict}:
        names = dict.fromkeys(name for cell in cells for name in cell or ())
        return _struct({str(name): _of_cells([(cell or {}).get(name) for cell in cells]) for name in names})
    if all(map(_fits_an_int64, cells)):
        return na.c_array([None if cell is None else int(cell) for cell in cells], na.int64())
    if all(map(_fits_a_float, cells)):
        return na.c_array(np.array([np.nan if cell is None else float(cell) for cell in cells]))
    # Mixed cells travel as text, and the service decides what they mean, as it does in a CSV file.
    return na.c_array(list(map(_spell, cells)), na.large_string())


def _fits_an_int64(cell: Any) -> bool:
    """Tells whether a cell is a gap or an integer that int64 holds."""
    return cell is None or (
        isinstance(cell, Integral) and not isinstance(cell, bool) and abs(int(cell)) < 2**63
    )


def _fits_a_float(cell: Any) -> bool:
    """Tells whether a cell is a gap or a number that float64 holds. A long id is not, since it would lose
    digits.
    """
    if isinstance(cell, Integral):
        return not isinstance(cell, bool) and abs(int(cell)) < 2**53
    return cell is None or isinstance(cell, Real | Decimal)


def _spell(cell: Any) -> str | None:
    """Writes a cell as the text that a CSV file would hold."""
    match cell:
        case None:
            return None
        case date() | time():
            return cell.isoformat()
        case timedelta():
            return str(cell.total_seconds())
        case bytes():
            return cell.decode(errors="backslashreplace")
        case list() | tuple() | np.ndarray():
            return encode(cell).decode()
    return str(cell)
