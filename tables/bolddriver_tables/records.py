"""This converts a prediction request's rows of JSON into a table, and a table's columns back into JSON.

A few rows cannot show whether `1,500` has a decimal comma, or `01/02/2024` the day first. So nothing is
guessed here: each value is read by the type and the notation that its column had in the model's training
file. A value that does not fit is refused, where a file's stray cell would become a gap (a missing value).
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import chain, islice
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_tables.cells import Misfit, is_gap_in, read_date, read_number
from bolddriver_tables.cells.dates import Moment
from bolddriver_tables.cells.labels import encode_labels, encode_words
from bolddriver_tables.cells.numbers import PERCENT, Number
from bolddriver_tables.cells.percent import find_rescaled
from bolddriver_tables.cells.values import (
    JSON_SPELLING,
    Cell,
    flatten,
    outer_names,
    spell,
    to_array,
    to_cell,
    too_large,
)
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.matching import match_names
from bolddriver_tables.options import Description, Notation
from bolddriver_tables.table import Cells, Table
from bolddriver_tables.wording import nearest_name, quote
from bolddriver_tables.zones import ZONE_BELONGS, Times

Value = TypeVar("Value")

# When a row lacks a column, at most this many of its keys are searched for a misspelling.
_MOST_KEYS_COMPARED = 2000
_PLAIN = Notation()
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def from_records(
    rows: Sequence[Mapping[str, Any]],
    like: Description,
    columns: Iterable[str],
    findings: list[Finding] | None = None,
) -> Table:
    """Read the named `columns` of `rows`, with the types and notations of the training file `like`.

    Other keys are ignored. Findings are appended to `findings`, if that is given. A missing key or a value
    that does not fit raises `TableError`, with the row and the column.
    """
    known = {column.name: column for column in like.columns}
    names = list(columns)
    for name in names:
        if name not in known:
            raise TableError(f"The training table has no column {quote(name)}.", column=name)
    wanted = set(names)
    outer = outer_names(names)
    rows = [
        row if wanted <= row.keys() else _completed(row, names, outer, known, at)
        for at, row in enumerate(rows)
    ]
    table = {}
    for name in names:
        column = _RecordColumn([row[name] for row in rows], known[name], like.notations.get(name, _PLAIN))
        table[name] = column.read([] if findings is None else findings)
    return table


def to_values(cells: Cells, notation: Notation | None = None) -> list[Any]:
    """Convert a column to JSON values: `None` for a gap, whole numbers as integers, dates in ISO 8601.

    Midnight is written as a bare date, unless the column's `notation` would refuse that for lack of a zone.
    """
    if cells.type in ("category", "text"):
        labels = [spelling.strip() or None for spelling in cells.spellings]
        return [labels[position] for position in cells.values.tolist()]
    if cells.type == "array":
        return np.where(np.isnan(cells.values), np.array(None), cells.values).tolist()
    needs_zone = notation is not None and notation.zones == "offsets"
    convert = partial(_iso, needs_zone=needs_zone) if cells.type == "date" else _plain_number
    values = [None if math.isnan(value) else convert(value) for value in cells.values.tolist()]
    if cells.words:
        return [word or value for word, value in zip(to_values(cells.words), values, strict=True)]
    return values


def _completed(
    row: Mapping[str, Any], names: list[str], outer: set[str], known: Iterable[str], at: int
) -> dict[str, Any]:
    """Find the columns that a row has under another key than their exact name, or else refuse the row.

    The column `a.b` may come as `{"a": {"b": 1}}`, and a key may differ in case or blanks. `outer` names the
    nested objects that can hold a column, `known` all columns of the training file, and `at` is the
    row's index.
    """
    wanted = {*names, *outer}
    fields = {key: value for key, value in chain(flatten(row, outer), row.items()) if key in wanted}
    # A null in place of a nested object is a gap in each of its columns.
    nulls = tuple(f"{key}." for key, value in fields.items() if value is None and key in outer)
    lacking = [name for name in names if name not in fields and not name.startswith(nulls)]
    keys = islice(flatten(row), len(names) + _MOST_KEYS_COMPARED if lacking else 0)
    others = {key: value for key, value in keys if key not in wanted}
    try:
        fields |= {name: others[key] for key, name in match_names(others, lacking, known).items()}
    except TableError as error:
        raise TableError(f"In row {at}: {error.detail}", row=at, column=error.column) from None
    for name in lacking:
        if name not in fields:
            nearest = nearest_name(name, others)
            advice = f"It has {quote(nearest)}." if nearest else "Give null for a gap."
            raise TableError(f"Row {at} has no column {quote(name)}. {advice}", row=at, column=name)
    return {name: fields.get(name) for name in names}


class _RecordColumn:
    """This reads the values that the rows give for one column."""

    def __init__(self, given: list[Any], trained: Column, notation: Notation) -> None:
        self._given = given
        self._trained = trained
        self._notation = notation

    def read(self, findings: list[Finding]) -> Cells:
        """Return the typed column. A number too large for float32 becomes a gap, with a finding."""
        kind, name = self._trained.type, self._trained.name
        if kind in ("category", "text"):
            return encode_labels(*self._texts(), kind, self._notation)
        if kind == "date":
            return Cells(kind, self._dates(findings))
        values = self._numbers() if kind == "number" else np.array(self._read_each(self._array))
        if np.count_nonzero(huge := too_large(values)):
            values[huge] = np.nan
            row = np.argwhere(huge)[0][0]
            detail = f"Column {quote(name)} has numbers too large to compute with, read as gaps (row {row})."
            findings.append(ReaderFinding.UNREADABLE_CELLS.finding(detail, name))
        words = encode_words(*self._texts(), self._notation) if self._notation.words else None
        return Cells(kind, values, words=words)

    def _texts(self) -> tuple[list[str], Annotated[NDArray[np.intp], "rows"]]:
        """Return the distinct values as text, and each row's index among them."""
        positions: dict[str, int] = {}
        codes = [positions.setdefault(spell(_to_cell(value)), len(positions)) for value in self._given]
        return list(positions), np.array(codes, np.intp)

    def _numbers(self) -> Annotated[NDArray[np.float64], "rows"]:
        """Read the numbers, and refuse any that gained or lost a percent sign since training."""
        numbers = self._read_each(self._number)
        values = np.array([number.value for number in numbers], np.float64)
        has_sign = np.array([number.unit == PERCENT for number in numbers], bool)
        if rescaled := find_rescaled(values, has_sign, self._trained, self._notation):
            raise self._refusal(*rescaled)
        return values

    def _dates(self, findings: list[Finding]) -> Annotated[NDArray[np.float64], "rows"]:
        """Read the dates, and treat their time zones as the training file calls for."""
        times = Times(*np.reshape(self._read_each(self._date), (-1, 2)).T)
        zones = self._notation.zones
        if (row := times.refused_row(zones)) is not None:
            raise self._refusal(row, ZONE_BELONGS)
        findings += times.findings(
            zones, self._trained.name, lambda row: f"{quote(_to_cell(self._given[row]))} in row {row}"
        )
        return times.seconds(zones)

    def _read_each(self, read: Callable[[Any], Value]) -> list[Value]:
        """Apply `read` to each row's value, and refuse the first that does not fit."""
        values = []
        for row, value in enumerate(self._given):
            try:
                values.append(read(value))
            except Misfit as misfit:
                raise self._refusal(row, str(misfit)) from None
        return values

    def _number(self, value: Any) -> Number:
        cell = _to_cell(value)
        return read_number(cell, self._notation) if isinstance(cell, str) else Number(cell)

    def _date(self, value: Any) -> Moment:
        return read_date(spell(_to_cell(value)), self._notation)

    def _array(self, value: Any) -> NDArray[np.float64]:
        shape = self._trained.shape or []
        if value is None or (isinstance(value, str) and is_gap_in(value, self._notation)):
            return np.full(shape, np.nan)
        # An array's text has one comma fewer than it has numbers. Counting spares parsing a huge one.
        has_too_many = isinstance(value, str) and value.count(",") >= math.prod(shape)
        array = None if has_too_many else to_array(value)
        if array is None or list(array.shape) != shape:
            raise Misfit(f"nested lists of numbers of shape {shape} belong")
        return array

    def _refusal(self, row: int, belongs: str) -> TableError:
        """Build the error for a row. `belongs` completes the sentence, as "a number belongs" does."""
        name = self._trained.name
        detail = (
            f"Row {row} has {quote(_to_cell(self._given[row]))} in column {quote(name)}, where {belongs}."
        )
        return TableError(detail, row=row, column=name)


def _to_cell(value: Any) -> Cell:
    """Do as `to_cell` does, but spell a list or an object bit by bit, so that other threads get the GIL."""
    return "".join(JSON_SPELLING.iterencode(value)) if isinstance(value, list | dict) else to_cell(value)


def _plain_number(value: float) -> float:
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _iso(seconds: float, needs_zone: bool) -> str:
    """Write seconds since 1970 as a time in UTC, or as a bare date if it is midnight and needs no zone."""
    moment = _EPOCH + timedelta(seconds=seconds)
    is_bare_date = not (seconds % 86_400 or needs_zone)
    return moment.date().isoformat() if is_bare_date else moment.isoformat().replace("+00:00", "Z")
