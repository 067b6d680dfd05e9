"""Writes an answer as an xlsx workbook, through XlsxWriter.

A workbook is a zip archive, which cannot be sent before its last row is written. So it is built in a scratch
folder, a row at a time, and an answer that a sheet cannot hold is refused before anything is sent.

Every text is written as a text cell, so none runs as a formula and none needs a guard. A value that a sheet
has no exact form for is written as text too: an integer of over 15 digits, a time with a zone, or a date
before March 1900.
"""

import math
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from bolddriver_tables.wording import quote
from bolddriver_tables.written.column import EXACT_DIGITS, WrittenColumn, merged
from bolddriver_tables.written.texts import decoded, spell_array

from ...use_cases.predicting import Predicting
from ...use_cases.refusals import ProblemCode, Refusal
from .columns import columns_of

# These are the limits of Excel. One of its rows holds the columns' names.
MOST_ROWS = 1_048_576 - 1
MOST_COLUMNS = 16_384
LONGEST_CELL = 32_767
# Excel takes 1900 for a leap year, so spreadsheets disagree about the days before this one.
FIRST_DAY = date(1900, 3, 1)
LONGEST_DURATION = date.max - FIRST_DAY

NUMBER_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
COLUMN_WIDTH = 19
"""This many characters hold a date with its time. In a narrower column, a spreadsheet shows it as ####."""
CELLS_AT_ONCE = 100_000
"""So many cells are held as Python objects, and written between two looks at whether the client has gone."""


class _Exact(float):
    """A float that XlsxWriter writes in full. It formats numbers to 16 digits, and some floats need 17."""

    def __format__(self, _: str) -> str:
        return repr(self).upper()


def write_workbook(predicting: Predicting, folder: Path, between: Callable[[], None]) -> Path:
    """Writes the workbook into this folder, and gives its path. `between` may raise, to give the work up."""
    _check_count(predicting.rows, MOST_ROWS, "rows")
    path = folder / "predictions.xlsx"
    workbook = Workbook(path, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
    sheet = workbook.add_worksheet("predictions")
    sheet.freeze_panes(1, 0)
    formats = {kind: workbook.add_format({"num_format": shown}) for kind, shown in NUMBER_FORMATS.items()}
    for row, cells in enumerate(_rows(predicting, between)):
        if row == 0:
            sheet.set_column(0, len(cells) - 1, COLUMN_WIDTH)
        for at, cell in enumerate(cells):
            kind = type(cell)
            if kind is float:
                sheet.write_number(row, at, _Exact(cell))
            elif kind is str:
                sheet.write_string(row, at, cell)
            elif kind is int:
                sheet.write_number(row, at, cell)
            elif kind is bool:
                sheet.write_boolean(row, at, cell)
            elif cell is not None:
                sheet.write_datetime(row, at, cell, formats[kind])
    try:
        workbook.close()
    except FileCreateError as error:
        # The store knows an `OSError` of a full disk, which XlsxWriter has wrapped.
        raise error.args[0] from None
    return path


def _rows(predicting: Predicting, between: Callable[[], None]) -> Iterator[tuple[Any, ...]]:
    """Yields the columns' names, and then each row's cells."""
    for number, part in enumerate(predicting.parts):
        columns = columns_of(part)
        if number == 0:
            _check_count(len(columns), MOST_COLUMNS, "columns")
            yield tuple(_checked(list(columns), "the header"))
        size = max(1, CELLS_AT_ONCE // len(columns))
        for start in range(0, len(part.predictions.values), size):
            between()
            rows = slice(start, start + size)
            yield from zip(*(_cells(name, column[rows]) for name, column in columns.items()), strict=True)


def _check_count(count: int, most: int, noun: str) -> None:
    if count > most:
        raise _too_large(f"The answer has {count:,} {noun}, and a workbook holds {most:,}.")


def _checked(cells: list[Any], place: str) -> list[Any]:
    """Refuses a text that is too long for a sheet, which XlsxWriter would cut short."""
    longest = max((len(cell) for cell in cells if type(cell) is str), default=0)
    if longest > LONGEST_CELL:
        raise _too_large(
            f"A cell in {place} has {longest:,} characters, and a workbook holds {LONGEST_CELL:,}."
        )
    return cells


def _too_large(reason: str) -> Refusal:
    return Refusal(ProblemCode.TOO_LARGE, f"{reason} Ask for CSV or Parquet, which have no such limit.")


def _cells(name: str, column: WrittenColumn) -> list[Any]:
    """Gives a column's cells as the Python values that a sheet can hold."""
    return _checked(merged(list(map(_values, column.kinds.values()))), f"column {quote(name)}")


def _values(array: pa.ChunkedArray) -> list[Any]:
    """Gives each value as it is if a sheet holds it exactly, and otherwise as text."""
    array = decoded(array)
    kind = array.type
    if pa.types.is_boolean(kind):
        return array.to_pylist()
    texts = spell_array(array)
    if pa.types.is_floating(kind):
        # By way of text, a float32 of 0.1 stays 0.1.
        numbers = texts.cast(pl.Float64).to_list()
        return [number if number is None or math.isfinite(number) else str(number) for number in numbers]
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind):
        values = [_short_number(number) for number in array.to_pylist()]
    elif pa.types.is_temporal(kind) and not getattr(kind, "tz", None):
        values = _times(array)
    else:
        return texts.to_list()
    return merged([values, texts.to_list()])


def _short_number(number: int | Decimal | None) -> float | None:
    """Gives the number if a spreadsheet would show all its digits."""
    if number is None or abs(number) >= 10**EXACT_DIGITS:
        return None
    if isinstance(number, int):
        return number
    return float(number) if Decimal(f"{number:.{EXACT_DIGITS}g}") == number else None


def _times(array: pa.ChunkedArray) -> list[Any]:
    """Gives dates, times or durations as Python objects, and `None` for those that a sheet cannot hold.

    A sheet stores them as a float that counts days, which programs read to the millisecond.
    """
    kind = array.type
    if pa.types.is_date(kind):
        coarse = array.cast(pa.date32(), safe=False)
    elif pa.types.is_time(kind):
        coarse = array.cast(pa.time32("ms"), safe=False)
    else:
        coarse = array.cast(
            pa.timestamp("ms") if pa.types.is_timestamp(kind) else pa.duration("ms"), safe=False
        )
    fits = pc.equal(coarse.cast(kind, safe=False), array)
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        days = coarse.cast(pa.date32(), safe=False)
        fits = pc.and_(fits, pc.and_(pc.greater_equal(days, FIRST_DAY), pc.less_equal(days, date.max)))
    elif pa.types.is_duration(kind):
        fits = pc.and_(fits, pc.less(pc.abs(coarse), pa.scalar(LONGEST_DURATION, coarse.type)))
    return pc.if_else(fits, coarse, None).to_pylist()
