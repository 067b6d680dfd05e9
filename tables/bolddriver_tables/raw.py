"""A table whose cells have been found, but not yet understood."""

import marshal
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from numpy.typing import NDArray

from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.options import Description, Layout, ReadLimits, ReadOptions
from bolddriver_tables.wording import quote, size

# A list of `Cell`, or an array where the format stores the whole column as numbers.
RawCells = list[Any] | NDArray[Any]

# Joins a column's cells into one string. Text files are cleared of it before they are split.
JOINT = "\0"


@dataclass(frozen=True)
class Reading:
    """The reading of one file: what was asked for, and the notes so far."""

    options: ReadOptions
    limits: ReadLimits
    like: Description | None = None
    notes: list[str] = field(default_factory=list)

    def check_shape(self, rows: int = 0, columns: int = 0) -> None:
        for noun, found, limit in (
            ("rows", rows, self.limits.rows),
            ("columns", columns, self.limits.columns),
        ):
            if found > limit:
                raise TableTooLarge(f"The table has more than the limit of {limit:,} {noun}.")

    def check_unpacked(self, byte_count: int) -> None:
        if byte_count > self.limits.unpacked_bytes:
            limit = size(self.limits.unpacked_bytes)
            raise TableTooLarge(f"Unpacked, the file is larger than the limit of {limit}.")


@dataclass(frozen=True)
class RawTable:
    """`cells` fetches a column by its position, so that only one is unpacked at a time.

    `lines` gives each row's place in the file, in the `unit` that its owner would count in.
    """

    names: list[str]
    cells: Callable[[int], RawCells]
    lines: Sequence[int]
    unit: str
    layout: Layout

    def __post_init__(self) -> None:
        if not self.lines or not self.names:
            raise TableError("The file has no rows of data.")
        seen: set[str] = set()
        for name in self.names:
            if name in seen:
                raise TableError(f"Two columns are named {quote(name)}. Rename one of them.", column=name)
            seen.add(name)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}"


class PackedRows:
    """Takes rows and gives columns. In between, cells are packed far tighter than Python objects are."""

    # Small enough to be turned around inside the processor's cache.
    BLOCK_CELLS = 30_000

    def __init__(self) -> None:
        self._blocks: list[tuple[int, Sequence[str | bytes]]] = []
        self._pending: list[Sequence[Any]] = []

    def append(self, row: Sequence[Any]) -> None:
        self._pending.append(row)
        if len(self._pending) >= 64 and len(self._pending) * len(row) >= self.BLOCK_CELLS:
            self._pack()

    def extend(self, rows: int, joined_columns: Sequence[str]) -> None:
        self._pack()
        self._blocks.append((rows, joined_columns))

    def column(self, position: int) -> list[Any]:
        """The cells at `position`, blank for the rows that end before it."""
        self._pack()
        cells: list[Any] = []
        for rows, columns in self._blocks:
            packed = columns[position] if position < len(columns) else JOINT * (rows - 1)
            cells += packed.split(JOINT) if isinstance(packed, str) else marshal.loads(packed)
        return cells

    def _pack(self) -> None:
        if self._pending:
            columns = zip_longest(*self._pending, fillvalue="")
            self._blocks.append((len(self._pending), list(map(marshal.dumps, columns))))
            self._pending = []
