"""This finds rows of metadata between a header and the data, as statistics offices write them.

    label          births
    series code    000555001           metadata
    last updated   12/01/2025 10:00    metadata
    2023-01        61037

Their cells are numbers and dates too, so they are not found as units are, by having only words. They give
themselves away by being of another form than the rest of their column, in whichever language they are.
"""

import re
from collections import Counter
from itertools import takewhile
from typing import Any, Literal

from bolddriver_tables.cells.values import Cell, spell
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import Row, kind_of, number_in

Fit = Literal["fits", "unusual", "misfit"]

# At most this many rows are skipped as metadata.
_MOST_ROWS = 12
# With fewer rows of data than this, too little is known of a column to call a cell a misfit.
_FEWEST_DATA_ROWS = 4
_PADDED_CODE = re.compile(r"\s*0\d{3,}\s*")


def count_metadata(below: list[Row], width: int) -> int:
    """Count the rows at the start of `below`, the first rows under the header, that describe the columns.

    They are rows with a word in a first column of dates or numbers, or else with cells of the wrong form.
    They end with the last one in which no cell fits. One unusual number alone is taken for an outlier.
    """
    most = min(_MOST_ROWS, len(below) // 2, len(below) - _FEWEST_DATA_ROWS)
    if most < 1:
        return 0
    profile = Profile(below[most:], width)
    is_keyed_by_values = 0 in profile.of_values and "word" not in map(kind_of, profile.columns[0])

    def may_be_metadata(row: Row) -> bool:
        cells = row[1]
        if kind_of(cells[0]) != "word" or profile.recurring(cells):
            return False
        return is_keyed_by_values or set(_fits(cells, profile, with_words=False)) == {"misfit"}

    rows = [_fits(cells, profile, with_words=True) for _, cells in takewhile(may_be_metadata, below[:most])]
    while rows and rows[-1]["fits"]:
        rows.pop()
    evidence = sum(rows, Counter[Fit]())
    return len(rows) if evidence["misfit"] or evidence["unusual"] > 1 else 0


def _fits(cells: list[Any], profile: Profile, *, with_words: bool) -> Counter[Fit]:
    """Count how a row's cells fit their columns of numbers, apart from the first column and from gaps.

    A word is a misfit only `with_words`, since a row of data may have `refused` in place of a number.
    """
    fits = Counter[Fit]()
    for at in profile.of_values - {0}:
        if at >= len(cells) or (form := _form(cells[at])) == "gap" or (form == "word" and not with_words):
            continue
        if form not in map(_form, profile.columns[at]):
            fits["misfit"] += 1
        elif (number := number_in(cells[at])) is not None and profile.is_unusual(at, number):
            fits["unusual"] += 1
        else:
            fits["fits"] += 1
    return fits


def _form(cell: Cell) -> str:
    """Sort a cell more finely than `kind_of` does: a value is a date, a code with zeros, or a number."""
    if (kind := kind_of(cell)) != "value":
        return kind
    return "code" if _PADDED_CODE.fullmatch(spell(cell)) else "date" if number_in(cell) is None else "number"
