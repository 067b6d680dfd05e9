"""One column on its way from raw cells to typed ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse, islice
from typing import Any

import numpy as np

from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.cells.labels import spell
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Notation, ReadOptions
from bolddriver_tables.raw import RawCells, RawTable
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import quote

_SAMPLE_CELLS = 200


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
        spread = _different(map(spell, _plain(self.cells[:: len(self.cells) // _SAMPLE_CELLS + 1])))
        return spread if len(spread) > 2 or isinstance(self.cells, np.ndarray) else _different(self.texts)

    def cite(self, row: int) -> str:
        return f"{quote(spell(_plain(self.cells[row : row + 1])[0]))} on {self.table.place(row)}"

    def refuse(
        self, problem: str, option: str | None = None, kind: type[TableError] = TableError
    ) -> TableError:
        return kind(f"Column {quote(self.name)} {problem}", option, column=self.name)

    def note(self, remark: str) -> str:
        return f"Column {quote(self.name)} {remark}"


def _different(cells: Iterable[str]) -> list[str]:
    return list(islice(filterfalse(is_gap, dict.fromkeys(cells)), _SAMPLE_CELLS))


def _plain(cells: RawCells) -> list[Any]:
    return cells.tolist() if isinstance(cells, np.ndarray) else cells
