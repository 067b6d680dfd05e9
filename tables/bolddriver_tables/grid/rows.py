"""These are the rows of a CSV file or a sheet, before it is known which of them are data, and tests on them.

No column has a type yet, so cells are only sorted into three rough kinds by `kind_of`. That is enough to tell
a header or a total from the data.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import polars as pl

from bolddriver_tables.cells.dates import is_date
from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.numbers import parse_any_number, parse_bound
from bolddriver_tables.cells.values import Cell, spell
from bolddriver_tables.options import LONGEST_VALUE, DecimalMark
from bolddriver_tables.raw import matches

# A row is its line number in the file, counted from 1, and its cells.
Row = tuple[int, list[Any]]
Kind = Literal["gap", "value", "word"]

COMMENT_SIGNS = ("#", "//", "```")


@dataclass(frozen=True)
class Block:
    """This holds many rows of one length as columns of text, which is how the middle of a large CSV file
    comes.
    """

    lines: range
    frame: pl.DataFrame

    def rows(self) -> Iterator[Row]:
        """Yield the block's rows one by one."""
        return zip(self.lines, map(list, self.frame.iter_rows()), strict=True)

    def is_all_data(self, header: list[Any]) -> bool:
        """Tell whether it is certain that no row is empty, a comment or a repeat of the header."""
        first = self.frame.to_series()
        if header and header[0] and header[0] in first:
            return False
        comment = f"^(?:{'|'.join(COMMENT_SIGNS)})"
        is_suspect = matches(first, rf"{comment}|^\s*$")
        if not is_suspect.any():
            return True
        start_blank = self.frame.filter(is_suspect)
        if start_blank.to_series().str.contains(comment).any():
            return False
        return not any(cells == header or not filled(cells) for cells in map(list, start_blank.iter_rows()))


def kind_of(cell: Cell) -> Kind:
    """Sort a cell into `value` (a number or a date), `gap` (a missing value) or `word` (anything else).

    A bound such as `<5` could be a measurement or a column's name. It counts as a gap, so that it is evidence
    for neither.
    """
    if not isinstance(cell, str) or cell.removeprefix("-").replace(".", "", 1).isdecimal():
        return "value"
    if is_gap(cell):
        return "gap"
    return _kind_of_short(cell) if len(cell) <= LONGEST_VALUE else _kind_of_text(cell)


def _kind_of_text(cell: str) -> Kind:
    if parse_bound(cell):
        return "gap"
    return "value" if parse_any_number(cell) or is_date(cell) else "word"


# The search for the header goes through the same few thousand cells several times.
_kind_of_short = lru_cache(maxsize=4096)(_kind_of_text)


def number_in(cell: Cell, decimal: DecimalMark = ".") -> float | None:
    """Return the number in a cell without its unit, or `None` if there is none."""
    if not isinstance(cell, str):
        return cell
    number = parse_any_number(cell, decimal)
    return number.value if number else None


def is_blank(cell: Cell) -> bool:
    """Tell whether a cell is empty or only whitespace."""
    return isinstance(cell, str) and not cell.strip()


def filled(cells: list[Any]) -> list[str]:
    """Return the cells that are not blank, as trimmed text."""
    return [spell(cell).strip() for cell in cells if not is_blank(cell)]


def reach(cells: list[Any]) -> int:
    """Count the cells up to and including the last one that is not blank."""
    return next((at for at in range(len(cells), 0, -1) if not is_blank(cells[at - 1])), 0)


def is_comment(cells: list[Any], width: int) -> bool:
    """Tell whether a row looks like a comment, in a table of `width` columns.

    Starting with a comment sign is not enough, since `#ff0000,3` and `#N/A,,` are data. Without a blank after
    the sign, the line must be a single cell. With one, it must go on with a word, or not have a row's cells.
    """
    first = cells[0]
    if not isinstance(first, str) or not first.startswith(COMMENT_SIGNS) or is_gap(first):
        return False
    if not first.lstrip("#/")[:1].isspace():
        return len(cells) == 1 < width
    is_padded = len(filled(cells)) == 1 < width
    return is_padded or len(cells) != width or kind_of(first[1:]) == "word"
