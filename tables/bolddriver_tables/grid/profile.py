"""What the columns of a grid usually hold, to judge an odd row by."""

from collections import Counter
from typing import Any

from bolddriver_tables.cells.values import spell
from bolddriver_tables.grid.rows import Kind, Row, is_blank, kind_of, number_in
from bolddriver_tables.normal_form import normalize

_MOST_CELLS = 3000


class Profile:
    """Made from rows that are surely data. Columns go by their positions."""

    def __init__(self, rows: list[Row], width: int) -> None:
        rows = rows[: max(12, _MOST_CELLS // width)]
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
        """Where the row has a cell of this kind in a column of numbers or dates."""
        return [at for at, cell in enumerate(cells) if at in self.of_values and kind_of(cell) == kind]

    def recurring(self, cells: list[Any]) -> int:
        """How many of the row's words appear again in their own column."""
        return sum(word in self.labels[at] for at, word in self._words(cells))

    def foreign(self, cells: list[Any]) -> int:
        """How many of the row's words are new to a column that keeps repeating a few."""
        return sum(
            word not in self.labels[at] and len(self.labels[at]) <= self.rows / 4
            for at, word in self._words(cells)
        )

    def has_unusual_blank(self, cells: list[Any]) -> bool:
        padded = zip([*cells, *[""] * len(self.columns)], self.columns, strict=False)
        return any(
            is_blank(cell) and column and not any(map(is_blank, column[: self.rows // 2 + 1]))
            for cell, column in padded
        )

    def is_unusual(self, at: int, number: float) -> bool:
        """Whether no number in the column is of about this size, or this one is whole and they are not."""
        others = self.numbers(at)
        if number % 1 == 0 and all(other % 1 for other in others):
            return True
        return not any(abs(other - number) <= 2 * min(abs(other), abs(number)) + 2 for other in others)

    def numbers(self, at: int) -> list[float]:
        return [number for number in map(number_in, self.columns[at]) if number is not None]

    def _words(self, cells: list[Any]) -> list[tuple[int, str]]:
        return [
            (at, normalize(cell))
            for at, cell in enumerate(cells)
            if at in self.labels and kind_of(cell) == "word"
        ]
