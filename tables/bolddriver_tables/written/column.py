"""A written column holds the cells of one column with the values and the types that their file gave them.

A Parquet column has one type, but a sheet's column can mix numbers, dates and words. So a written column has
an Arrow array for each *kind* of cell that occurs in it, and a row has a value in at most one of them:

    cells    12     "n/a"   2.5    (blank)
    whole    12     null    null   null
    text     null   "n/a"   null   null
    number   null   null    2.5    null

JSON and workbooks can hold such a mixture. A format with one type for each column gets text in its place.
"""

import json
import mmap
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from bolddriver_tables.cells.values import JSON_SPELLING, storable
from bolddriver_tables.options import DecimalMark
from bolddriver_tables.written.texts import TICKS_PER_SECOND, decoded, spell_array

# The Arrow type of each kind of cell. A column from a typed format has the one kind `typed`, of any type.
_TYPES = {
    "text": pa.large_string(),
    "boolean": pa.bool_(),
    "whole": pa.int64(),
    "long": pa.decimal128(38),
    "number": pa.float64(),
    "date": pa.date32(),
    "moment": pa.timestamp("us"),
    "time": pa.time64("us"),
    "duration": pa.duration("us"),
    "json": pa.large_string(),
}
_KINDS = {
    str: "text",
    bool: "boolean",
    float: "number",
    date: "date",
    datetime: "moment",
    time: "time",
    timedelta: "duration",
}
# For these pairs of kinds, the type of the second holds the first too.
_WIDER = (("whole", "number"), ("whole", "long"), ("date", "moment"))
# This names the array that has the characters of every cell, where a text file's numbers are given as such.
SPELLED = "spelled"

# A float64 and a spreadsheet both hold any decimal number of this many digits.
EXACT_DIGITS = sys.float_info.dig


@dataclass(frozen=True)
class WrittenColumn:
    """These are the cells of one column, as arrays of one length by the name of their kind.

    Which kinds there are is settled for the whole column, so every slice of it converts to the same type.
    """

    arrays: Mapping[str, pa.ChunkedArray]
    mapped_file: mmap.mmap | None = None
    """This is the file in which the arrays lie, if they are not in memory."""

    @classmethod
    def of_values(cls, values: Sequence[Any]) -> Self:
        """Build a column from Python values, such as those of a sheet or of JSON. `None` is a blank."""
        by_kind: dict[str, list[Any]] = defaultdict(lambda: [None] * len(values))
        for row, value in enumerate(values):
            if value is None:
                continue
            kind = _KINDS.get(type(value)) or _other_kind(value)
            if kind == "json":
                value = JSON_SPELLING.encode(value)
            by_kind[kind][row] = storable(value) if isinstance(value, str) else value
        if any(abs(whole or 0) > 2**53 for whole in by_kind.get("whole", ())) and "number" in by_kind:
            # No numeric type holds both exactly. Under this kind, they are not widened to floats.
            by_kind["typed"] = by_kind.pop("whole")
        filled = by_kind or {"text": [None] * len(values)}
        return cls(
            {kind: pa.chunked_array([pa.array(cells, _TYPES.get(kind))]) for kind, cells in filled.items()}
        )

    def __len__(self) -> int:
        return len(next(iter(self.arrays.values())))

    def __getitem__(self, rows: slice) -> Self:
        if self.mapped_file:
            # The pages of earlier slices are let go, or the process would come to hold the whole file.
            self.mapped_file.madvise(mmap.MADV_DONTNEED)
        return type(self)({kind: array[rows] for kind, array in self.arrays.items()})

    @cached_property
    def kinds(self) -> dict[str, pa.ChunkedArray]:
        """This holds the arrays of values, of which a row is in at most one."""
        return {kind: array for kind, array in self.arrays.items() if kind != SPELLED}

    def to_texts(self, decimal: DecimalMark = ".") -> pl.Series:
        """Give each cell as text, or null for a blank. Only stored numbers get this decimal mark."""
        if SPELLED in self.arrays:
            return pl.Series(self.arrays[SPELLED])
        texts, *others = (spell_array(array, decimal) for array in self.kinds.values())
        for other in others:
            texts = texts.fill_null(other)
        return texts

    def to_arrow(self) -> pa.ChunkedArray:
        """Give the cells as one array. It is of text if no other type holds them all."""
        if len(self.kinds) == 1:
            return next(iter(self.kinds.values()))
        for narrow, wide in _WIDER:
            if self.kinds.keys() == {narrow, wide}:
                return pc.coalesce(self.kinds[wide], self.kinds[narrow].cast(_TYPES[wide]))
        return pa.chunked_array([self.to_texts().to_arrow().cast(pa.large_string())])

    def to_json(self) -> list[Any]:
        """Give each cell as a value that JSON can hold. Times become ISO 8601, and durations seconds."""
        return merged([_json_values(kind, array) for kind, array in self.kinds.items()])


def merged(lists: Sequence[list[Any]]) -> list[Any]:
    """Join the Python values of a column's kinds, by taking in each row the one that is not `None`."""
    values, *others = lists
    for other in others:
        values = [second if first is None else first for first, second in zip(values, other, strict=True)]
    return values


def _other_kind(value: Any) -> str:
    if type(value) is int and abs(value) < 2**63:
        return "whole"
    return "long" if type(value) is int and abs(value) < 10 ** _TYPES["long"].precision else "json"


def _json_values(kind: str, array: pa.ChunkedArray) -> list[Any]:
    array = decoded(array)
    held = array.type
    if pa.types.is_integer(held) or held in (pa.bool_(), pa.float64()):
        return array.to_pylist()
    if pa.types.is_floating(held):
        # By way of text, a float32 of 0.1 stays 0.1.
        return spell_array(array).cast(pl.Float64).to_list()
    if pa.types.is_duration(held):
        return (pl.Series(array.cast(pa.int64())) / TICKS_PER_SECOND[held.unit]).to_list()
    if pa.types.is_decimal(held):
        return [None if number is None else _json_decimal(number) for number in array.to_pylist()]
    texts = spell_array(array).to_list()
    return (
        [text and json.loads(text) for text in texts] if kind == "json" or pa.types.is_nested(held) else texts
    )


def _json_decimal(number: Decimal) -> int | float | str:
    """Give a decimal as a number, or as text if a float would change its digits."""
    if number == number.to_integral_value():
        return int(number)
    return float(number) if Decimal(repr(float(number))) == number else format(number, "f")


def save(columns: Sequence[WrittenColumn], path: Path) -> None:
    """Write the columns as an Arrow stream. A field's name is a position and a kind, as in `3 text`."""
    table = pa.table(
        {f"{at} {kind}": array for at, column in enumerate(columns) for kind, array in column.arrays.items()}
    )
    with path.open("wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def load(path: Path) -> list[WrittenColumn]:
    """Map the columns that `save` wrote into memory. They stay readable after the file is deleted."""
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    table = pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
    columns: dict[str, dict[str, pa.ChunkedArray]] = defaultdict(dict)
    for name, array in zip(table.column_names, table.columns, strict=True):
        position, kind = name.split()
        columns[position][kind] = array
    return [WrittenColumn(arrays, mapped) for arrays in columns.values()]
