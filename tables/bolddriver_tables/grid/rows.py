"""Rows as a CSV file or a sheet has them, before anyone knows which of them are data."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from bolddriver_tables.cells.dates import is_date
from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.labels import spell
from bolddriver_tables.cells.numbers import parse_any_number
from bolddriver_tables.options import DecimalMark
from bolddriver_tables.raw import JOINT

# A line's number, and its cells.
Row = tuple[int, list[Any]]
Kind = Literal["gap", "value", "word"]

COMMENT_SIGNS = ("#", "//", "```")


@dataclass(frozen=True)
class Block:
    """Many rows of one length, none of them blank. Each column's cells are joined into one string."""

    lines: range
    columns: list[str]

    def rows(self) -> Iterator[Row]:
        cells = zip(*(column.split(JOINT) for column in self.columns), strict=True)
        return zip(self.lines, map(list, cells), strict=True)

    def starts_a_row_with(self, *prefixes: str) -> bool:
        first_cells = JOINT + self.columns[0] + JOINT
        return any(JOINT + prefix in first_cells for prefix in prefixes)


def kind_of(cell: str | float) -> Kind:
    """A `value` is a number or a date."""
    if not isinstance(cell, str) or cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return "value"
    if is_gap(cell):
        return "gap"
    return "value" if parse_any_number(cell) or is_date(cell) else "word"


def number_in(cell: str | float, decimal: DecimalMark = ".") -> float | None:
    if not isinstance(cell, str):
        return cell
    number = parse_any_number(cell, decimal)
    return number.value if number else None


def is_blank(cell: str | float) -> bool:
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
    spaced = first.lstrip("#/")[:1].isspace()
    return (spaced and (len(cells) != width or kind_of(first[1:]) == "word")) or len(cells) == 1 < width
