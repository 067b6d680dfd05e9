"""A profile records what each column of a grid usually holds, so that an odd row can be judged against it.

Headers, titles and totals all give themselves away by differing from the data: a word in a column of numbers,
or a blank in a column that is always filled. Here a *value* is a cell that is a number or a date, and a
*word* is any other cell that is not missing.
"""

from collections import Counter
from typing import Any

from bolddriver_tables.cells.values import spell
from bolddriver_tables.grid.rows import Kind, Row, is_blank, kind_of, number_in
from bolddriver_tables.normal_form import normalize

# A profile looks at about this many cells, however wide the table is.
_MOST_CELLS = 3000
# But it looks at this many rows, if there are as many.
_FEWEST_ROWS = 12
# A column repeats a few words if it has at least this many rows for each distinct one.
_ROWS_PER_LABEL = 4


class Profile:
    """This summarises some rows that are surely data. Columns are known by their positions, called `at`.

    - `columns` holds the sampled cells of each column, and `rows` is their number.
    - `of_values` is the set of columns that have at least twice as many values as words.
    - `labels` maps each other column that has words to the set of its cells, in their normal form.
    """

    def __init__(self, rows: list[Row], width: int) -> None:
        rows = rows[: max(_FEWEST_ROWS, _MOST_CELLS // width)]
        self.rows = len(rows)
        self.columns = [[cells[at] for _, cells in rows if at < len(cells)] for at in range(width)]
        kinds = [Counter(map(kind_of, column)) for column in self.columns]
        self.of_values = {at for at, found in enumerate(kinds) if found["value"] >= max(1, 2 * found["word"])}
        self.labels = {
            at: {normalize(spell(cell)) for cell in self.columns[at]}
            for at, found in enumerate(kinds)
            if found["word"] and at not in self.of_values
        }

    def among_values(self, cells: list[Any], kind: Kind) -> list[int]:
        """Return the positions at which a row has a cell of this `kind` in a column of values."""
        return [at for at, cell in enumerate(cells) if at in self.of_values and kind_of(cell) == kind]

    def recurring(self, cells: list[Any]) -> int:
        """Count a row's words that also occur in their own column. They suggest that the row is data."""
        return sum(word in self.labels[at] for at, word in self._words(cells))

    def foreign(self, cells: list[Any]) -> int:
        """Count a row's words that are new to a column which repeats only a few. They suggest that it is not
        data.
        """
        return sum(
            word not in self.labels[at] and len(self.labels[at]) <= self.rows / _ROWS_PER_LABEL
            for at, word in self._words(cells)
        )

    def has_unusual_blank(self, cells: list[Any]) -> bool:
        """Tell whether a row is blank in a column that is always filled in the upper half of the sample."""
        padded = zip([*cells, *[""] * len(self.columns)], self.columns, strict=False)
        return any(
            is_blank(cell) and column and not any(map(is_blank, column[: self.rows // 2 + 1]))
            for cell, column in padded
        )

    def is_unusual(self, at: int, number: float) -> bool:
        """Tell whether a number is unlike those in column `at`.

        It is if it is whole and none of them is, or if none of them is within about a factor of three of it.
        """
        others = self.numbers(at)
        if number % 1 == 0 and all(other % 1 for other in others):
            return True
        return not any(abs(other - number) <= 2 * min(abs(other), abs(number)) + 2 for other in others)

    def numbers(self, at: int) -> list[float]:
        """Return the numbers among the sampled cells of a column."""
        return [number for number in map(number_in, self.columns[at]) if number is not None]

    def _words(self, cells: list[Any]) -> list[tuple[int, str]]:
        """Return the position and the normal form of each word that a row has in a column of words."""
        return [
            (at, normalize(cell))
            for at, cell in enumerate(cells)
            if at in self.labels and kind_of(cell) == "word"
        ]
