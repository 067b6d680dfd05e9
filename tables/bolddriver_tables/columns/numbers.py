"""Columns of numbers."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import filterfalse, islice

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.numbers import (
    AMBIGUOUS,
    CLOCK,
    OTHER_MARK,
    PERCENT,
    is_same_unit,
    parse_any_number,
    parse_number,
)
from bolddriver_tables.cells.values import storable, too_large
from bolddriver_tables.columns.column import RawColumn, Typed, Unsettled
from bolddriver_tables.columns.strays import Strays
from bolddriver_tables.options import DecimalMark, Notation
from bolddriver_tables.raw import JOINT
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import count, quote

_HAS_MARK = re.compile(r"[.,]\d")
_DIGITS_ALIKE = str.maketrans("12345678", "9" * 8)
_VOTES, _FIRST_CELLS = 9, 1000
_WORTH_POLARS = 60_000


def read_numbers(column: RawColumn, *, required: bool) -> Typed | None:
    """The column as numbers. Unless they are `required`, `None` if it holds something else."""
    if isinstance(column.cells, np.ndarray):
        return _finish(column, column.cells.astype(np.float64), Notation(), [])
    if not required and column.sample and not any(map(parse_any_number, column.sample)):
        return None

    texts = (
        [cell if isinstance(cell, str) else "" for cell in column.cells]
        if column.stores_numbers
        else column.cells
    )
    joined = JOINT.join(texts)
    if joined.count(JOINT) >= len(texts):
        texts = list(map(storable, texts))
        joined = JOINT.join(texts)
    has_marks = "." in joined or "," in joined
    shown = _shown_mark(texts, joined) if has_marks else None
    doubtful = next(filter(AMBIGUOUS.fullmatch, texts), None) if has_marks and not shown else None
    mark = column.options.decimal or shown or (_assumed_mark(column, texts, doubtful) if doubtful else None)

    parsed = _Parsed(column, texts, joined, mark or ".")
    if not parsed.are_numbers():
        if required:
            raise column.refuse(
                f"should hold numbers, but has {column.cite(parsed.strays.rows[0])}.", "types"
            )
        return None
    if doubtful and not mark:
        raise column.refuse(
            f"has {column.cite(texts.index(doubtful))}, and nothing in the file shows whether that mark "
            "sets off decimals or thousands. Set `decimal` to '.' or ','.",
            "decimal",
            Unsettled,
        )
    parsed.check(required)
    if shown:
        column.habits.decimal.add(shown)
    notation = Notation(
        decimal=mark if has_marks else None, unit=parsed.unit, gaps=parsed.strays.remembered()
    )
    return _finish(column, parsed.values, notation, parsed.notes(doubtful))


def _shown_mark(texts: list[str], joined: str) -> DecimalMark | None:
    """The decimal mark of the cells that are numbers with only one of the two."""
    votes = _votes(texts[:_FIRST_CELLS])
    if votes.total() < _VOTES and len(texts) > _FIRST_CELLS:
        # With their digits made alike, a million cells are only a few different ones.
        votes += _votes(dict.fromkeys(joined.translate(_DIGITS_ALIKE).split(JOINT)))
    return votes.most_common(1)[0][0] if votes else None


def _votes(texts: Iterable[str]) -> Counter[DecimalMark]:
    telling = filterfalse(AMBIGUOUS.fullmatch, filter(_HAS_MARK.search, texts))
    readable = ([mark for mark in OTHER_MARK if parse_number(text, mark)] for text in telling)
    return Counter(islice((marks[0] for marks in readable if len(marks) == 1), _VOTES))


def _assumed_mark(column: RawColumn, texts: list[str], doubtful: str) -> DecimalMark | None:
    """The decimal mark of a column in which every marked cell is like 1,234 or 1.234."""
    habits = column.habits
    if not habits.complete:
        return None
    if len(habits.decimal) == 1:
        return next(iter(habits.decimal))
    if column.earlier and column.earlier.decimal:
        return column.earlier.decimal
    # 1.234 is an ordinary number, unless the file has semicolons or the column goes 987, 1.234.
    suspect = column.table.layout.delimiter == ";" or any(len(text) == 3 and text.isdigit() for text in texts)
    return None if "," in doubtful or suspect else "."


class _Parsed:
    """A column's cells, read with one decimal mark."""

    def __init__(self, column: RawColumn, texts: list[str], joined: str, mark: DecimalMark) -> None:
        self.column, self.mark = column, mark
        self.strays = Strays(column)
        self.other_mark: list[int] = []
        self.in_other_units: set[float] = set()
        self.values = _plain_numbers(joined, len(texts), mark)
        if column.stores_numbers:
            stored = np.array(
                [np.nan if isinstance(cell, str) else cell for cell in column.cells], np.float64
            )
            self.values = np.where(np.isnan(stored), self.values, stored)

        rows_with: dict[str, list[int]] = {}
        known: dict[str, tuple[float, str] | None] = {"": None}
        for row in np.flatnonzero(np.isnan(self.values)).tolist():
            text = texts[row]
            if text not in known:
                known[text] = parse_number(text, mark)
                if known[text] is None and (number := parse_number(text, OTHER_MARK[mark])):
                    known[text] = number
                    self.other_mark.append(row)
            if found := known[text]:
                self.values[row] = found[0]
                rows_with.setdefault(found[1], []).append(row)
            elif text:
                self.strays.add(text, row)
        self._settle_unit(texts, rows_with)

    def _settle_unit(self, texts: list[str], rows_with: dict[str, list[int]]) -> None:
        """One unit is the column's. A number in any other is on another scale, so it counts as a word."""
        rows_with.pop("", None)
        self.unit = max(rows_with, key=lambda unit: len(rows_with[unit]), default="")
        present = np.count_nonzero(~np.isnan(self.values))
        if self.unit.isalpha():
            # A word is no unit among bare numbers (12 approx), nor beside a single number (1 Yes).
            stem = self.unit.removesuffix("s")
            values = self.values[rows_with.get(stem, []) + rows_with.get(f"{stem}s", [])]
            if len(values) < present / 2 or values.min() == values.max():
                self.unit = ""
        earlier = self.column.earlier
        if earlier and earlier.unit not in ("", PERCENT, CLOCK):
            self.unit = earlier.unit
        for unit, rows in rows_with.items():
            if not is_same_unit(unit, self.unit):
                self.in_other_units.update(self.values[rows].tolist())
                self.values[rows] = np.nan
                for row in rows:
                    self.strays.add(texts[row], row)
        self.with_unit = rows_with.get(self.unit, [])

    def are_numbers(self) -> bool:
        # Mostly bare numbers, and the rest measurements in some unit: 12, 30, 2 weeks, 3 weeks, 5 weeks.
        gaps = int(np.isnan(self.values).sum())
        in_part_bare = not self.unit and len(self.in_other_units) > 2 and gaps < len(self.values) / 2
        return in_part_bare or self.strays.are_few(self.values) or self.strays.are_allowed(self.values)

    def check(self, required: bool) -> None:
        column = self.column
        if self.other_mark and column.options.decimal:
            raise column.refuse(
                f"has {column.cite(self.other_mark[0])}, which is no number when `decimal` is '{self.mark}'.",
                "decimal",
            )
        if self.unit == PERCENT and not required:
            bare = np.abs(self.values) > 1
            bare[self.with_unit] = False
            if bare.any():
                raise column.refuse(
                    f"has {column.cite(self.with_unit[0])} but {column.cite(int(bare.argmax()))}. Give "
                    "every cell the percent sign or none, or make it a number in `types` to read each as is.",
                    "types",
                )

    def notes(self, doubtful: str | None) -> list[str]:
        remarks = []
        if doubtful and not self.column.options.decimal and (self.mark == "," or "," in doubtful):
            meaning = "decimals" if self.mark in doubtful else "thousands"
            remarks.append(f"has {quote(doubtful)}, where the mark sets off {meaning}, as elsewhere.")
        if self.other_mark:
            remarks.append(f"mixes decimal points and commas, as in {self.column.cite(self.other_mark[0])}.")
        if self.unit == PERCENT:
            remarks.append("holds percentages, read as fractions: 12% is 0.12.")
        elif self.unit == CLOCK:
            remarks.append("holds times, read as seconds: 1:30 is 5400.")
        elif self.unit:
            remarks.append(f"holds numbers in {quote(self.unit)}.")
        return [*map(self.column.note, remarks), *self.strays.notes("number")]


def _plain_numbers(joined: str, rows: int, mark: DecimalMark) -> NDArray[np.float64]:
    """The cells that are bare numbers, as most cells of most files are, and NaN for the rest."""
    joined = joined.replace("_", "?")
    if mark == ",":
        joined = joined.replace(".", "?").replace(",", ".")
    if rows > _WORTH_POLARS:
        import polars as pl

        cells = pl.Series([joined]).str.split(JOINT)[0].str.strip_chars(" ")
        return cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    values: list[float] = []
    remaining = map(float, joined.split(JOINT))
    while len(values) < rows:
        try:
            values.extend(remaining)
        except ValueError:
            values.append(np.nan)
    return np.array(values)


def _finish(column: RawColumn, values: NDArray[np.float64], notation: Notation, notes: list[str]) -> Typed:
    huge = np.flatnonzero(too_large(values))
    if len(huge):
        values[huge] = np.nan
        notes.append(
            column.note(
                f"has {count(len(huge), 'cell')} too large to compute with, read as gaps: "
                f"the first is {column.cite(int(huge[0]))}."
            )
        )
    return Typed(Cells("number", values), notation, notes)
