"""Rows as a CSV file or a sheet has them, before anyone knows which of them are data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from bolddriver_tables.cells.dates import is_date
from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.numbers import parse_any_number, parse_bound
from bolddriver_tables.cells.values import Cell, spell
from bolddriver_tables.options import DecimalMark

# A line's number, and its cells.
Row = tuple[int, list[Any]]
Kind = Literal["gap", "value", "word"]

COMMENT_SIGNS = ("#", "//", "```")


@dataclass(frozen=True)
class Block:
    """Many rows of one length, each on a line of its own, as columns of text."""

    lines: range
    frame: pl.DataFrame

    def rows(self) -> Iterator[Row]:
        return zip(self.lines, map(list, self.frame.iter_rows()), strict=True)

    def is_all_data(self, header: list[Any]) -> bool:
        """Whether surely none of the rows is empty, a comment, or the header again."""
        first = self.frame.to_series()
        if first.str.contains(f"^(?:{'|'.join(COMMENT_SIGNS)})").any() or (
            header and header[0] and header[0] in first
        ):
            return False
        start_blank = self.frame.filter(first.str.strip_chars() == "")
        return not any(cells == header or not filled(cells) for cells in map(list, start_blank.iter_rows()))


def kind_of(cell: Cell) -> Kind:
    """A `value` is a number or a date. A bound such as <5 may be a value or a name, so it is neither."""
    if not isinstance(cell, str) or cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return "value"
    if is_gap(cell) or parse_bound(cell):
        return "gap"
    return "value" if parse_any_number(cell) or is_date(cell) else "word"


def number_in(cell: Cell, decimal: DecimalMark = ".") -> float | None:
    if not isinstance(cell, str):
        return cell
    number = parse_any_number(cell, decimal)
    return number.value if number else None


def is_blank(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def filled(cells: list[Any]) -> list[str]:
    """The cells that are not blank, as trimmed text."""
    return [spell(cell).strip() for cell in cells if not is_blank(cell)]


def reach(cells: list[Any]) -> int:
    """The number of cells up to the last one that is filled."""
    return next((at for at in range(len(cells), 0, -1) if not is_blank(cells[at - 1])), 0)


def is_comment(cells: list[Any], width: int) -> bool:
    """A line that starts with # and lacks a row's cells. `#ff0000,3` and `#N/A,,` are data."""
    first = cells[0]
    if not isinstance(first, str) or not first.startswith(COMMENT_SIGNS) or is_gap(first):
        return False
    if not first.lstrip("#/")[:1].isspace():
        return len(cells) == 1 < width
    is_padded = len(filled(cells)) == 1 < width
    return is_padded or len(cells) != width or kind_of(first[1:]) == "word"
