"""One column on its way from raw cells to typed ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.labels import spell
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Notation, ReadOptions
from bolddriver_tables.raw import RawCells, RawTable
from bolddriver_tables.table import Cells, fold
from bolddriver_tables.wording import count, quote, some

_SAMPLE_CELLS = 200
_MOST_REMEMBERED_WORDS = 100


class Unsettled(TableError):
    """A column that can be read in two ways, unless another column of the file shows which."""


@dataclass
class Habits:
    """What a file's columns have shown so far of how it writes numbers and dates."""

    decimal: set[Any] = field(default_factory=set)
    day_first: set[bool] = field(default_factory=set)
    # Every column has had its say.
    complete: bool = False


@dataclass
class Typed:
    cells: Cells
    notation: Notation = field(default_factory=Notation)
    notes: list[str] = field(default_factory=list)


@dataclass
class RawColumn:
    name: str
    cells: RawCells
    table: RawTable
    options: ReadOptions
    habits: Habits
    # How the training file wrote this column.
    earlier: Notation | None = None

    @cached_property
    def texts(self) -> list[str]:
        """Every cell as text."""
        if isinstance(self.cells, np.ndarray):
            # Through text, a float32 of 0.1 stays 0.1.
            exact = self.cells.astype(str).astype(float) if self.cells.dtype == np.float32 else self.cells
            return [spell(cell) for cell in exact.tolist()]
        return [spell(cell) for cell in self.cells] if self.stores_numbers else self.cells

    @cached_property
    def stores_numbers(self) -> bool:
        return isinstance(self.cells, np.ndarray) or set(map(type, self.cells)) != {str}

    @cached_property
    def sample(self) -> list[str]:
        """Some different cells from all over the column, gaps aside."""
        spread = dict.fromkeys(map(spell, _plain(self.cells[:: len(self.cells) // _SAMPLE_CELLS + 1])))
        return [text for text in spread if not is_gap(text)]

    def cite(self, row: int) -> str:
        return f"{quote(spell(_plain(self.cells[row : row + 1])[0]))} on {self.table.place(row)}"

    def refuse(
        self, problem: str, option: str | None = None, kind: type[TableError] = TableError
    ) -> TableError:
        return kind(f"Column {quote(self.name)} {problem}", option, column=self.name)

    def note(self, remark: str) -> str:
        return f"Column {quote(self.name)} {remark}"


class Strays:
    """The words in a column of numbers or dates, with the rows of each."""

    def __init__(self) -> None:
        self.rows_of: dict[str, list[int]] = defaultdict(list)
        self.markers: set[str] = set()

    def add(self, text: str, rows: Iterable[int]) -> None:
        if not is_gap(text):
            self.rows_of[fold(text)] += rows
        elif text.strip():
            self.markers.add(text.strip())

    @property
    def rows(self) -> list[int]:
        return sorted(row for rows in self.rows_of.values() for row in rows)

    def are_few(self, values: Any) -> bool:
        """Whether the column is one of values with some words in it, rather than one of labels."""
        cells, words = len(self.rows), len(self.rows_of)
        if not cells:
            return True
        present = values[~np.isnan(values)]
        if cells <= len(present) / 9 or (cells <= 2 and cells <= len(present) - 1):
            return True
        # "refused" or "<0.5" may be common, but the words are then few and the values many.
        distinct = len(np.unique(present))
        return (distinct >= 10 and words <= distinct / 5) or (
            cells < len(present) and words < min(3, distinct)
        )

    def remembered(self) -> list[str]:
        return list(self.rows_of)[:_MOST_REMEMBERED_WORDS]

    def notes(self, column: RawColumn, noun: str) -> list[str]:
        notes = []
        if self.markers:
            notes.append(
                column.note(f"has gaps written as {some([quote(m) for m in sorted(self.markers)])}.")
            )
        if rows := self.rows:
            cited = some([column.cite(row) for row in rows[:5]]) + (", ..." if len(rows) > 5 else "")
            notes.append(
                column.note(
                    f"holds {noun}s, so {count(len(rows), 'other cell')} became gaps: {cited}. "
                    "To keep them, make it a category in `types`."
                )
            )
        return notes


def rows_by_text(texts: Sequence[str], rows: Iterable[int]) -> dict[str, list[int]]:
    grouped: dict[str, list[int]] = defaultdict(list)
    for row in rows:
        grouped[texts[row]].append(row)
    return grouped


def _plain(cells: RawCells) -> list[Any]:
    return cells.tolist() if isinstance(cells, np.ndarray) else cells
