"""This collects the rows below a table's header into columns, and sets aside those that are not data.

Empty rows, comments and repeats of the header are recognised as they come. Totals and footnotes can be
recognised only at the end, by comparison with the rows above them. So they are collected like data, and
`rows_of_data` then says which of the collected rows to keep.

A row with too many cells is refused, since it usually means an unquoted delimiter. A footnote may have any
length, though, so the latest rows wait in a *tail*, and are checked only once more rows have followed.
"""

from array import array
from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.values import clean_name, spell
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.grid.footnotes import is_footnote
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import Block, Row, filled, is_blank, is_comment, reach
from bolddriver_tables.grid.totals import Totals
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import ColumnBuilder, RawCells
from bolddriver_tables.wording import count, quote, some

# The length of the tail, which bounds the footnotes below a table. A statistics office may write dozens.
_MOST_FOOT_ROWS = 64
# At most this many of those rows are taken for totals.
_MOST_TOTALS = 11
# A finding lists at most this many line numbers.
_MOST_LINES_NAMED = 20


class Body:
    """This is the part of a grid below the header. Call `read`, then `rows_of_data`, and then `names`.

    `header` is empty if the table has none. `sample` holds the first rows of data. `lines` has the line
    number of each collected row, and `column` fetches the collected cells at a position.
    """

    def __init__(self, header: list[Any], sample: list[Row], layout: Layout, context: ReadContext) -> None:
        self._header = header
        self._layout = layout
        self._context = context
        self._options = context.options
        lengths = [len(cells) for _, cells in sample]
        self._width = len(header) or max(set(lengths), key=lengths.count)
        # The cells that a row needs. That is fewer than the width if every line ends in a delimiter.
        self._needed = reach(header) or min(self._width, max(reach(cells) for _, cells in sample))
        self._profile = Profile(sample[:-1] or sample, self._width)
        self._columns = ColumnBuilder()
        self.column = self._columns.column
        self.lines = array("q")
        self._blank: list[Row] = []
        self._comments: list[int] = []
        self._repeats: list[int] = []
        self._short: list[int] = []
        # The latest rows, whose length is not checked yet.
        self._tail: deque[Row] = deque()

    def read(self, items: Iterable[Row | Block]) -> None:
        """Collect all rows. A block that surely holds only data is taken whole, which is far faster."""
        for item in items:
            if not isinstance(item, Block):
                self._take(*item)
            elif item.frame.width == self._width and item.is_all_data(self._header):
                self._check_tail(keep=0)
                self._columns.extend(item.frame.get_columns())
                self.lines.frombytes(np.arange(item.lines.start, item.lines.stop, dtype=np.int64).tobytes())
            else:
                for row in item.rows():
                    self._take(*row)
            if len(self.lines) > self._context.limits.rows:
                self._context.check_shape(rows=len(self.lines) - _MOST_FOOT_ROWS)

    def _take(self, line: int, cells: list[Any]) -> None:
        """Collect one row, unless it is empty, a repeat of the header or a comment."""
        if all(map(is_blank, cells)):
            self._blank.append((line, cells[:1]))
        elif cells == self._header and not self._options.keep_headings:
            self._repeats.append(line)
        elif is_comment(cells, self._width) and self._skips_comment(cells):
            self._comments.append(line)
        else:
            self._add(line, cells)
            self._tail.append((line, cells))
            self._check_tail(keep=_MOST_FOOT_ROWS)

    def _skips_comment(self, cells: list[Any]) -> bool:
        """Tell whether to skip a row that starts like a comment.

        `# 1 flat,2,80` has as many cells as a row, so it is data. A comment may have that many too, but as it
        is prose, a blank follows each of its commas. In a single column of texts, every line is data.
        """
        if self._options.keep_comments is not None:
            return not self._options.keep_comments
        if self._width == 1 and not self._profile.of_values:
            return False
        is_prose = all(is_blank(cell) or spell(cell).startswith(" ") for cell in cells[1:])
        return is_prose or len(cells) != self._width

    def _add(self, line: int, cells: list[Any]) -> None:
        self._columns.append(cells if len(cells) <= self._width else cells[: self._width])
        self.lines.append(line)

    def _check_tail(self, keep: int) -> None:
        """Check the length of all but the last `keep` rows of the tail. A row too long is refused."""
        while len(self._tail) > keep:
            line, cells = self._tail.popleft()
            if len(cells) > self._width and reach(cells) > self._width:
                raise self._misfit(line, reach(cells))
            if len(cells) < self._needed:
                # Where blanks are the delimiter, the missing cell could be any of them.
                if self._layout.delimiter == " ":
                    raise self._misfit(line, len(cells))
                self._short.append(line)

    def _misfit(self, line: int, cells: int) -> TableError:
        """Build the error for a line with the wrong number of cells."""
        return TableError(
            f"Line {line} has {count(cells, 'cell')}, but the table has {count(self._needed, 'column')}. "
            "Put quotes around a cell that holds the separator, or set `delimiter` if it is not "
            f"{self._layout.delimiter!r} (none, for one column). If the first line is a title, set "
            "`header` or `header_line`."
        )

    def rows_of_data(self) -> NDArray[np.intp] | slice:
        """Return the indices of the collected rows that are data, in file order, and report the others."""
        if not self.lines:
            raise TableError("The file has no rows of data. If its comments are data, set `keep_comments`.")
        totals = Totals(self.column, self._profile)
        end = self._end_of_data(totals)
        self._check_tail(keep=0)
        subtotals, doubtful = ([], []) if self._options.keep_totals else totals.find_subtotals(end)
        rows = np.delete(np.arange(end), subtotals)
        empty = self._empty_lines(end)
        if self._options.keep_empty_rows:
            rows = np.append(rows, len(self.lines) + np.arange(len(empty)))
            for line in empty:
                self._add(line, [""])
            rows = rows[np.argsort(np.asarray(self.lines)[rows])]
        else:
            self._report_skipped(ReaderFinding.SKIPPED_EMPTY, empty, "empty row", "keep_empty_rows")
        self._report_skipped(ReaderFinding.SKIPPED_COMMENT, self._comments, "comment", "keep_comments")
        self._report_skipped(ReaderFinding.SKIPPED_HEADING, self._repeats, "repeated header", "keep_headings")
        subtotal_lines = [self.lines[row] for row in subtotals]
        self._report_skipped(ReaderFinding.SKIPPED_TOTAL, subtotal_lines, "subtotal", "keep_totals")
        if doubtful:
            lines = some([self.lines[row] for row in doubtful], _MOST_LINES_NAMED)
            detail = f"Line {lines} may hold subtotals, but does not add up, and was read as data."
            self._context.report(ReaderFinding.POSSIBLE_TOTAL, detail)
        if self._short:
            detail = f"Cells missing from the end of line {some(self._short)} were read as gaps."
            self._context.report(ReaderFinding.SHORT_ROWS, detail)
        self._context.check_shape(rows=len(rows))
        return slice(end) if np.array_equal(rows, np.arange(end)) else rows

    def _end_of_data(self, totals: Totals) -> int:
        """Take totals and footnotes off the end of the tail, and return the number of rows above them."""
        tail = list(self._tail)
        end = len(self.lines)
        findings = []
        totals_found = 0
        for at in range(len(tail) - 1, 0, -1):
            line, cells = tail[at]
            may_be_total = not self._options.keep_totals and totals_found < _MOST_TOTALS
            if may_be_total and totals.is_total(end - 1, cells):
                totals_found += 1
                code, reason, option = ReaderFinding.SKIPPED_TOTAL, "which holds totals", "keep_totals"
            elif (
                not self._options.keep_comments
                and is_footnote(tail, at, self._profile)
                and totals.is_new(filled(cells)[0], 0, end - 1)
            ):
                code, reason, option = ReaderFinding.SKIPPED_COMMENT, "below the table", "keep_comments"
            else:
                break
            text = quote(" ".join(filled(cells)))
            findings.append(
                code.finding(f"Skipped line {line}, {reason}: {text}. If it is data, set `{option}` to true.")
            )
            self._context.skipped[code.value] += 1
            self._tail.pop()
            end -= 1
        self._context.findings.extend(reversed(findings))
        return end

    def _empty_lines(self, end: int) -> list[int]:
        """Return the line numbers of the empty rows within the table, whose data are the first `end` rows.

        Below the last row of data, only a line such as `,,` counts, and only if the table has no totals or
        footnotes.
        """
        has_foot = end < len(self.lines)
        last = self.lines[end - 1]
        return [line for line, cells in self._blank if line < last or (cells == [""] and not has_foot)]

    def _report_skipped(self, code: ReaderFinding, lines: list[int], noun: str, option: str) -> None:
        if lines:
            if code != ReaderFinding.SKIPPED_EMPTY:
                self._context.skipped[code.value] += len(lines)
            named = some(lines, _MOST_LINES_NAMED)
            advice = f"To keep such rows, set `{option}` to true."
            self._context.report(code, f"Skipped {count(len(lines), noun)} (line {named}). {advice}")

    def names(self, rows: NDArray[np.intp] | slice) -> dict[int, str]:
        """Map each column's position to its name. Columns with neither a name nor any cell in `rows` are
        dropped.
        """
        written = [clean_name(spell(cell)) for cell in self._header] or [""] * self._width
        names: dict[int, str] = {}
        for at, name in enumerate(written):
            if not name and not self._holds_data(at, rows):
                continue
            names[at] = name or f"column_{len(names) + 1}"
            if self._header and not name:
                detail = f"Column {at + 1} has no name, so it is called {names[at]}."
                self._context.report(ReaderFinding.UNNAMED_COLUMN, detail, names[at])
        if repeated := [name for name, times in Counter(names.values()).items() if times > 1]:
            raise TableError(
                f"Two columns are named {quote(repeated[0])}. Rename one of them, or set `header_line` if "
                "the names are on another line.",
                # The option is to blame only if the reader had several lines to choose from.
                "header_line" if self.lines[0] > 2 else None,
                column=repeated[0],
            )
        if not self._header and self._options.header is None and self._options.header_line is None:
            self._context.report(
                ReaderFinding.HEADER_GUESSED,
                f"The table has no header, so its columns are column_1 to column_{len(names)}. "
                "If the first row holds names, set `header` to true.",
            )
        return names

    def _holds_data(self, at: int, rows: NDArray[np.intp] | slice) -> bool:
        """Tell whether the unnamed column at position `at` is to be kept."""
        is_csv = self._layout.format == "csv"
        # Without a header, positions are all that tells columns apart, so an empty one keeps its place.
        if not self._header and at < self._needed and (is_csv or self._context.like):
            return True
        used = _filled_rows(self.column(at).take(rows))
        lines = np.asarray(self.lines)[rows]
        # A few cells beyond the header's end are no column. They were pushed there by an unquoted delimiter.
        if self._header and is_csv and at >= self._needed and 0 < len(used) < len(lines) / 2:
            raise self._misfit(lines[used[0]], at + 1)
        return bool(len(used))


def _filled_rows(cells: RawCells) -> NDArray[np.intp]:
    """Return the indices of the cells that are not blank."""
    return np.flatnonzero((cells.written.str.strip_chars() != "").to_numpy() | ~np.isnan(cells.stored))
