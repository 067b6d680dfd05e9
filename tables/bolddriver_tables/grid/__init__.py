"""Finding the table in a grid of cells that was laid out for people to read."""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from bolddriver_tables.cells.labels import spell
from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.errors import TableError
from bolddriver_tables.grid.footer import MOST_FOOT_ROWS, find_foot
from bolddriver_tables.grid.header import find_top
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import COMMENT_SIGNS, Block, Row, is_blank, is_comment, reach
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import JOINT, PackedRows, RawTable, Reading
from bolddriver_tables.wording import count, some

_HEAD_ROWS = 100


def read_grid(items: Iterable[Row | Block], layout: Layout, reading: Reading) -> RawTable:
    blank: list[int] = []
    items = _without_blank(items, blank, reading)
    head: list[Row] = []
    while len(head) < _HEAD_ROWS and (item := next(items, None)):
        head += item.rows() if isinstance(item, Block) else [item]
    if not head:
        raise TableError("The file has no rows.")
    top = find_top(head, reading)
    sample = head[top.start :]
    if not sample:
        raise TableError(
            "The file has no rows of data, only a header. If that line is data, set `header` to false."
        )
    body = _Body(top.header, sample, layout, reading)
    body.read(chain(sample, items))

    inside = [line for line in blank if body.lines and body.lines[0] < line < body.lines[-1]]
    for lines, what in ((inside, "empty row"), (body.comments, "comment"), (body.repeats, "repeated header")):
        if lines:
            reading.notes.append(f"Skipped {count(len(lines), what)} (line {some(lines)}).")
    if body.short:
        reading.notes.append(f"Cells missing from the end of line {some(body.short)} were read as gaps.")
    names = body.names()
    positions = list(names)
    return RawTable(
        names=list(names.values()),
        cells=lambda position: body.packed.column(positions[position]),
        lines=body.lines,
        unit="row" if layout.format == "xlsx" else "line",
        layout=layout.model_copy(update={"header": top.header is not None}),
    )


def _without_blank(items: Iterable[Row | Block], blank: list[int], reading: Reading) -> Iterator[Row | Block]:
    for item in items:
        if not isinstance(item, Block):
            line, cells = item
            if len(cells) > reading.limits.columns:
                reading.check_shape(columns=reach(cells))
            if all(map(is_blank, cells)):
                blank.append(line)
                continue
        yield item


class _Body:
    """The rows below the header."""

    def __init__(self, header: Row | None, sample: list[Row], layout: Layout, reading: Reading) -> None:
        self.header = header[1] if header else []
        self.layout, self.reading = layout, reading
        lengths = [len(cells) for _, cells in sample]
        self.width = len(self.header) or max(set(lengths), key=lengths.count)
        # A separator at the end of each line makes a last cell that is always blank.
        self.needed = reach(self.header) or min(self.width, max(reach(cells) for _, cells in sample))
        self.profile = Profile(sample[:-1] or sample, self.width)
        self.packed = PackedRows()
        self.lines = array("q")
        self.comments: list[int] = []
        self.repeats: list[int] = []
        self.short: list[int] = []
        # The last rows wait here, since they may turn out to be totals or footnotes.
        self._tail: deque[Row] = deque()

    def read(self, items: Iterable[Row | Block]) -> None:
        for item in items:
            if isinstance(item, Block):
                self._take_block(item)
            else:
                self._take(*item)
        foot = find_foot(list(self._tail), self.packed.column, self.profile)
        for line, cells in self._tail:
            if line in foot:
                self.reading.notes.append(f"Skipped line {line}, {foot[line]}.")
            else:
                self._add(line, cells)

    def _take(self, line: int, cells: list[Any]) -> None:
        if cells == self.header:
            self.repeats.append(line)
        elif is_comment(cells, self.width):
            self.comments.append(line)
        else:
            self._tail.append((line, cells))
            if len(self._tail) > MOST_FOOT_ROWS:
                self._add(*self._tail.popleft())

    def _take_block(self, block: Block) -> None:
        first_name = [spell(name) + JOINT for name in self.header[:1]]
        if len(block.columns) != self.width or block.starts_a_row_with(*COMMENT_SIGNS, *first_name):
            for row in block.rows():
                self._take(*row)
            return
        while self._tail:
            self._add(*self._tail.popleft())
        self.packed.extend(len(block.lines), block.columns)
        self.lines.extend(block.lines)
        self.reading.check_shape(rows=len(self.lines))

    def _add(self, line: int, cells: list[Any]) -> None:
        if len(cells) != self.width:
            self._check_length(line, cells)
        self.packed.append(cells)
        self.lines.append(line)
        if len(self.lines) > self.reading.limits.rows:
            self.reading.check_shape(rows=len(self.lines))

    def _check_length(self, line: int, cells: list[Any]) -> None:
        if reach(cells) > self.width:
            raise self._misfit(line, reach(cells))
        if len(cells) < self.needed:
            # Between runs of blanks nothing shows which cell is the missing one.
            if self.layout.delimiter == " ":
                raise self._misfit(line, len(cells))
            self.short.append(line)

    def _misfit(self, line: int, cells: int) -> TableError:
        return TableError(
            f"Line {line} has {count(cells, 'cell')}, but the table has {count(self.needed, 'column')}. "
            "Put quotes around a cell that holds the separator, or set `delimiter` if it is not "
            f"{self.layout.delimiter!r}."
        )

    def names(self) -> dict[int, str]:
        """Each column's name by its position. A column with neither name nor cells is none."""
        written = [clean_name(spell(cell)) for cell in self.header] or [""] * self.width
        names: dict[int, str] = {}
        for at, name in enumerate(written):
            if not name and not self._holds_data(at):
                continue
            names[at] = name or f"column_{len(names) + 1}"
            if self.header and not name:
                self.reading.notes.append(f"Column {at + 1} has no name, so it is called {names[at]}.")
        if not self.header:
            self.reading.notes.append(
                f"The table has no header, so its columns are column_1 to column_{len(names)}."
                + (
                    " If the first row holds names, set `header` to true."
                    * (self.reading.options.header is None)
                )
            )
        return names

    def _holds_data(self, at: int) -> bool:
        # Without a header, positions are all that tells columns apart, so an empty one keeps its place.
        if not self.header and at < self.needed and (self.layout.format == "csv" or self.reading.like):
            return True
        used = [row for row, cell in enumerate(self.packed.column(at)) if not is_blank(cell)]
        if (
            self.header
            and self.layout.format == "csv"
            and at >= self.needed
            and 0 < len(used) < len(self.lines) / 2
        ):
            raise self._misfit(self.lines[used[0]], at + 1)
        return bool(used)
