"""This parses an upload again, in the reader's child process, and saves some of its columns as written.

A text file has no types, but a program that keeps its column `year` expects numbers in a JSON answer. So a
column of numbers is given as numbers if they say all that its cells do. One cell such as `007`, `5.10` or
`+44` makes the whole column text. A word among the numbers, such as `NA`, stays a word.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from bolddriver_tables.context import ReadContext
from bolddriver_tables.formats import read_raw
from bolddriver_tables.options import DecimalMark
from bolddriver_tables.raw import RawCells, RawTable
from bolddriver_tables.written.column import EXACT_DIGITS, SPELLED, WrittenColumn, save
from bolddriver_tables.written.extent import Extent

# These are the ways in which programs write numbers: -12, then 2.5 or 3.0, and then 1.5e-07.
_WHOLE = rf"^(?:0|-?[1-9][0-9]{{0,{EXACT_DIGITS - 1}}})$"
_FRACTION = r"^-?(?:0|[1-9][0-9]*)\.(?:0|[0-9]*[1-9])$"
_EXPONENT = r"^-?[1-9](?:\.[0-9]{0,15}[1-9])?e(?:-0*[1-9][0-9]?|\+[1-9][0-9])$"
# NumPy and pandas store a missing time as this number, and a frame is uploaded with it in place of a null.
_NOT_A_TIME = -(2**63)


def extract(
    source: Path,
    target: Path,
    filename: str,
    context: ReadContext,
    columns: Sequence[tuple[int, DecimalMark | None]],
) -> Extent:
    """Save some columns of the file at `source` to `target`, and return the extent of the table found there.

    Each of `columns` is a position, and a decimal mark if that column was read as numbers. Nothing is saved
    if the table lacks one of them.
    """
    table = read_raw(source, filename, context)
    if all(position < len(table.names) for position, _ in columns):
        save([_column(table, position, mark) for position, mark in columns], target)
    return Extent.of(len(table.lines), len(table.names), context.findings)


def _column(table: RawTable, position: int, mark: DecimalMark | None) -> WrittenColumn:
    cells = table.originals(position) if table.originals else table.cells(position).spelled()
    if isinstance(cells, pl.Series):
        return _of_texts(cells, mark)
    if isinstance(cells, list):
        return WrittenColumn.of_values(cells)
    if isinstance(cells, np.ndarray):
        cells = pa.chunked_array([_of_numpy(cells)])
    if (
        pa.types.is_union(cells.type)
        or pa.types.is_interval(cells.type)
        or pa.types.is_run_end_encoded(cells.type)
    ):
        # Parquet has none of these types.
        return WrittenColumn.of_values(cells.to_pylist())
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        cells = pc.if_else(pc.equal(cells.cast(pa.int64()), _NOT_A_TIME), None, cells)
    # An Arrow file allows only one dictionary for a column.
    return WrittenColumn({"typed": cells.unify_dictionaries()})


def _of_numpy(array: NDArray[Any]) -> pa.Array:
    """Convert an array to Arrow. Further axes become nested lists."""
    if array.ndim > 1:
        return pa.FixedSizeListArray.from_arrays(
            _of_numpy(array.reshape(-1, *array.shape[2:])), array.shape[1]
        )
    if array.dtype.kind in "Mm" and (unit := np.datetime_data(array.dtype)[0]) not in ("s", "ms", "us", "ns"):
        is_date = array.dtype.kind == "M" and unit in ("Y", "M", "W", "D")
        return pa.array(array.astype("M8[D]" if is_date else f"{array.dtype.kind}8[s]"))
    if array.dtype.kind == "S":
        return RawCells.of_array(array).written.to_arrow()
    return pa.array(
        array.astype(np.float64 if array.dtype == np.longdouble else array.dtype.newbyteorder("="))
    )


def _of_texts(texts: pl.Series, mark: DecimalMark | None) -> WrittenColumn:
    """Build the column of a text file. `mark` is its decimal mark, if it was read as numbers."""
    texts = texts.replace("", None)
    kinds = _split_numbers(texts, mark) if mark else None
    arrays = {SPELLED: texts, **kinds} if kinds else {"text": texts}
    plain = pl.CompatLevel.oldest()
    return WrittenColumn(
        {kind: pa.chunked_array([each.to_arrow(compat_level=plain)]) for kind, each in arrays.items()}
    )


def _split_numbers(texts: pl.Series, mark: DecimalMark) -> dict[str, pl.Series] | None:
    """Sort cells into whole numbers, other numbers and words, or return `None` if that would lose some."""
    pointed = texts if mark == "." else texts.str.replace_many([",", "."], [".", "?"])
    numbers = pointed.cast(pl.Float64, strict=False)
    is_whole = pointed.str.contains(_WHOLE)
    is_exact = (pointed.str.len_bytes() <= EXACT_DIGITS + 1) | (numbers.cast(pl.String) == pointed)
    is_number = (pointed.str.contains(_FRACTION) & is_exact) | pointed.str.contains(_EXPONENT)
    is_word = ~texts.str.contains(r"\d")
    # As numbers, `5` and `5.0` would be one.
    has_both_styles = is_whole.any() and pointed.str.ends_with(".0").any()
    if has_both_styles or not (is_whole | is_number | is_word).all():
        return None
    kinds = {"whole": (is_whole, numbers), "number": (is_number, numbers), "text": (is_word, texts)}
    split = {
        kind: pl.select(pl.when(rows).then(cells)).to_series()
        for kind, (rows, cells) in kinds.items()
        if rows.any()
    }
    return {kind: cells.cast(pl.Int64) if kind == "whole" else cells for kind, cells in split.items()}
