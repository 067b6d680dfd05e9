"""Rows of JSON to a table and back, by the rules that a training file was read with."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from typing import Any

import numpy as np

from bolddriver_tables.cells.dates import parse_date
from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.labels import encode_labels, spell
from bolddriver_tables.cells.numbers import AMBIGUOUS, CLOCK, PERCENT, is_same_unit, parse_any_number
from bolddriver_tables.cells.values import Cell, as_json, flatten, to_array, to_cell, too_large
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Description, Notation
from bolddriver_tables.table import Cells, Column, Table, fold
from bolddriver_tables.wording import quote

_PLAIN = Notation()
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Misfit(Exception):
    """A cell that its column cannot hold. The message says what belongs there."""


def from_records(
    rows: Sequence[Mapping[str, Any]],
    like: Description,
    columns: Iterable[str],
    notes: list[str] | None = None,
) -> Table:
    """These columns of `rows`, typed as they are in `like`. What was decided is appended to `notes`."""
    known = {column.name: column for column in like.columns}
    table = {}
    for name in columns:
        if name not in known:
            raise TableError(f"The training table has no column {quote(name)}.", column=name)
        cells = [
            to_cell(row[name] if name in row else _look_for(name, row, at)) for at, row in enumerate(rows)
        ]
        table[name] = _typed(
            cells, known[name], like.notations.get(name, _PLAIN), [] if notes is None else notes
        )
    return table


def to_values(cells: Cells) -> list[Any]:
    """A column as JSON values: `None` for a gap, whole numbers as integers, and dates in ISO 8601."""
    if cells.type in ("category", "text"):
        labels = [spelling.strip() or None for spelling in cells.spellings]
        return [labels[position] for position in cells.values.tolist()]
    if cells.type == "array":
        return np.where(np.isnan(cells.values), np.array(None), cells.values).tolist()
    convert = _iso if cells.type == "date" else _plain_number
    return [None if math.isnan(value) else convert(value) for value in cells.values.tolist()]


def _look_for(name: str, row: Mapping[str, Any], at: int) -> Any:
    """The value under a key with outer blanks, or inside a nested object."""
    fields = dict(flatten(row))
    if name in fields:
        return fields[name]
    if any(value is None and name.startswith(f"{key}.") for key, value in fields.items()):
        return None
    nearest = get_close_matches(name, list(fields), n=1)
    advice = f"It has {quote(nearest[0])}." if nearest else "Give null for a gap."
    raise TableError(f"Row {at} has no column {quote(name)}. {advice}", row=at, column=name)


def _typed(cells: list[Cell], column: Column, notation: Notation, notes: list[str]) -> Cells:
    if column.type in ("category", "text"):
        labels = [as_json(cell) if isinstance(cell, list) else cell for cell in cells]
        return encode_labels(labels, column.type, notation.gaps)
    values = np.empty((len(cells), *(column.shape or ())))
    read = {"number": _number, "date": _date, "array": _array}[column.type]
    for at, cell in enumerate(cells):
        try:
            gap = isinstance(cell, str) and (is_gap(cell) or fold(cell) in notation.gaps)
            values[at] = np.nan if gap else read(cell, column, notation)
        except _Misfit as misfit:
            detail = f"Row {at} has {quote(cell)} in column {quote(column.name)}, where {misfit}."
            raise TableError(detail, row=at, column=column.name) from None
    if np.count_nonzero(huge := too_large(values)):
        values[huge] = np.nan
        first = np.argwhere(huge)[0][0]
        notes.append(
            f"Column {quote(column.name)} has numbers too large to compute with, read as gaps (row {first})."
        )
    return Cells(column.type, values)


def _number(cell: Cell, column: Column, notation: Notation) -> float:
    if isinstance(cell, int | float):
        return cell
    number = parse_any_number(cell, notation.decimal or ".") if isinstance(cell, str) else None
    if number is None or isinstance(cell, list):
        raise _Misfit("a number belongs")
    if notation.decimal is None and "," in cell and AMBIGUOUS.fullmatch(cell):
        raise _Misfit("the comma could set off decimals or thousands; give a JSON number")
    # A workbook stores 12% as 0.12 and $5 as 5, so a column of bare numbers takes signs, though not words.
    fits = number.unit in (PERCENT, CLOCK) or not any(map(str.isalpha, number.unit))
    if number.unit and not is_same_unit(number.unit, notation.unit) and (notation.unit or not fits):
        raise _Misfit(f"a number{f' in {quote(notation.unit)}' if notation.unit else ''} belongs")
    return number.value


def _date(cell: Cell, column: Column, notation: Notation) -> float:
    text = "" if isinstance(cell, list) else spell(cell)
    orders = (True, False) if notation.day_first is None else (notation.day_first,)
    readings = {parse_date(text, day_first) for day_first in orders}
    seconds = [reading for reading in readings if reading is not None]
    if len(seconds) > 1:
        raise _Misfit("the day cannot be told from the month; write it as 2024-03-05")
    if not seconds:
        raise _Misfit("a date such as 2024-03-05 belongs")
    return seconds[0]


def _array(cell: Cell, column: Column, notation: Notation) -> Any:
    array = to_array(cell)
    if array is None or list(array.shape) != column.shape:
        raise _Misfit(f"nested lists of numbers of shape {column.shape} belong")
    return array


def _plain_number(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _iso(seconds: float) -> str:
    moment = _EPOCH + timedelta(seconds=seconds)
    return moment.isoformat().replace("+00:00", "Z") if seconds % 86_400 else moment.date().isoformat()
