"""This reads CSV, TSV and other text with one row on each line.

A sample of the first lines decides how cells are separated: not at all (`one_column`), by runs of blanks
(`aligned`), or by a delimiter and quotes (`dialect`). Python's `csv.reader` then splits the start and the end
of the file row by row, since titles and totals are there. The middle of a large file goes through `bulk` in
blocks, wherever it is regular. `grid` finds the table among the resulting rows.
"""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.formats.aligned import is_aligned, split_aligned
from bolddriver_tables.formats.bulk import split_block
from bolddriver_tables.formats.dialect import find_dialect
from bolddriver_tables.formats.one_column import has_one_column, is_headed_by_one_input, split_lines
from bolddriver_tables.grid import read_grid
from bolddriver_tables.grid.rows import Block, Row, kind_of
from bolddriver_tables.options import NO_DELIMITER, Layout
from bolddriver_tables.raw import RawTable

# One line with its ending. `str.splitlines` would also break at form feeds and the like.
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
# The sample has up to this many lines, and about this many characters.
_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 20_000
# The size of a block for `bulk`.
BLOCK_CHARACTERS = 2**23
# A wide table gets larger blocks, since each column of each block has a fixed cost.
BLOCK_CHARACTERS_PER_COLUMN = 2**13
# This many characters at each end of the file are always read row by row.
END_CHARACTERS = 2**17
# This is more lines than anyone puts around a table as titles and footnotes.
_SPARE_LINES = 1000


def read_delimited(text: str, encoding: str, context: ReadContext) -> RawTable:
    """Read the decoded `text` of a file. `encoding` is only recorded in the table's layout."""
    options = context.options
    _check_lines(text, context)
    sample = _sample(text, options.header_line or 1)
    # A rare delimiter is tried only if the option or the training file names it.
    earlier = ((context.like and context.like.layout.delimiter) or "").strip(" ,")
    candidates = earlier + "\t;|,"
    delimiter = options.delimiter or _without_dialect(sample, candidates, context)
    rows: Iterator[Row | Block]
    if delimiter == NO_DELIMITER:
        # A change of delimiter would be taken for a change of country, and so of decimal mark.
        delimiter = earlier or ","
        rows = split_lines(text, options.quotes)
    elif delimiter == " ":
        rows = split_aligned(_lines(text), sample, quotes=options.quotes is not False)
    else:
        dialect = find_dialect("".join(sample), delimiter or candidates, quotes=options.quotes is not False)
        delimiter = dialect.delimiter
        rows = _split(text, dialect, trust_quotes=bool(options.quotes))
    return read_grid(rows, Layout(format="csv", delimiter=delimiter, encoding=encoding), context)


def _without_dialect(sample: list[str], candidates: str, context: ReadContext) -> str | None:
    """Return `NO_DELIMITER` for one column, a blank for aligned cells, or `None` if a dialect is needed."""
    if is_headed_by_one_input(sample, candidates, context):
        return NO_DELIMITER
    if is_aligned(sample):
        return " "
    return NO_DELIMITER if has_one_column(sample, candidates) else None


def _check_lines(text: str, context: ReadContext) -> None:
    """Refuse a file without parsing it if it surely has too many rows.

    Without quotes and blank lines, each line is a row. They are counted only if the file's start suggests
    that they come anywhere near the limit. Otherwise parsing finds out.
    """
    estimate = (text.count("\n", 0, END_CHARACTERS) + 1) * (len(text) // END_CHARACTERS + 1)
    if estimate < context.limits.rows / 4:
        return
    rows_at_least = text.count("\n") - _SPARE_LINES - (context.options.header_line or 0)
    if rows_at_least > context.limits.rows and not any(sign in text for sign in ('"', "\n\n", "\n\r")):
        context.check_shape(rows=rows_at_least)


def _lines(text: str, start: int = 0) -> Iterator[str]:
    return map(re.Match.group, _LINE.finditer(text, start))


def _sample(text: str, first_line: int) -> list[str]:
    """Return the first lines from `first_line` on that are neither blank nor comments, each cut short if
    huge.
    """
    lines = list(islice(filter(str.strip, islice(_lines(text), first_line - 1, None)), _SAMPLE_LINES))
    uncommented = [line for line in lines if not line.startswith("#")]
    lines = uncommented if len(uncommented) > 1 else lines
    if not lines and first_line > 1:
        raise TableError(f"`header_line` is {first_line}, but the file ends before that.", "header_line")
    if not lines:
        raise TableError("The file is empty: it has no rows.")
    kept = max(4, _SAMPLE_CHARACTERS * len(lines) // sum(map(len, lines)))
    return [line[:_SAMPLE_CHARACTERS] for line in lines[:kept]]


def _split(text: str, dialect: csv.Dialect, trust_quotes: bool) -> Iterator[Row | Block]:
    """Yield the file's rows, in blocks where it is regular and otherwise one by one.

    `at` is the offset reached in the text, `line` the number of the next line, and `width` the length of the
    latest row.
    """
    csv.field_size_limit(2**31 - 1)
    at = 0
    line = 1
    width = 0
    while at < len(text):
        block_end = at + max(BLOCK_CHARACTERS, width * BLOCK_CHARACTERS_PER_COLUMN)
        end = text.rfind("\n", at, min(block_end, max(0, len(text) - END_CHARACTERS))) + 1
        if at and end and (block := split_block(text[at:end], line, width, dialect)):
            yield block
            at = end
            line = block.lines.stop
            continue
        until = max(end, at + END_CHARACTERS) if at else END_CHARACTERS
        for cells, lines in _records(text, at, dialect):
            if len(lines) > 1:
                _check_quotes(lines, line, dialect, trust_quotes)
            yield line, cells
            at += sum(map(len, lines))
            line += len(lines)
            width = len(cells)
            if at >= until:
                break


def _records(text: str, start: int, dialect: csv.Dialect) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the cells of each record from offset `start` on, with the lines that the record spans.

    The list of lines is reused, so it is valid only until the next record.
    """
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(text, start):
            # A lone quote in a comment would swallow the rows below it, so it is swapped for a look-alike.
            is_odd_comment = line.startswith("# ") and not lines and line.count('"') % 2
            lines.append(line)
            yield line.replace('"', "″") if is_odd_comment else line

    for cells in csv.reader(remembered(), dialect):
        yield cells, lines
        lines.clear()


def _check_quotes(lines: list[str], number: int, dialect: csv.Dialect, trust_quotes: bool) -> None:
    """Refuse a record of several lines if a stray quote seems to have merged several rows into it.

    A quoted cell may rightly span lines. It is suspect if the quote never closes, or if each of the lines
    would be a whole row by itself. `trust_quotes` turns the second test off.
    """
    advice = "If quotes are ordinary characters in this file, set `quotes` to false"
    try:
        (cells,) = csv.reader([re.sub(r'" +', '"', "".join(lines))], dialect, strict=True)
    except csv.Error:
        raise TableError(f"A quote opens on line {number} and is never closed. {advice}.", "quotes") from None
    rows = [line.rstrip("\r\n").split(dialect.delimiter) for line in lines]
    if trust_quotes or len(cells) < 2 or any(len(row) != len(cells) for row in rows):
        return
    # Prose has commas, but seldom tabs, and seldom a number in the same place on each line.
    kinds = [set(map(kind_of, column)) for column in zip(*rows, strict=True)]
    if dialect.delimiter == "\t" or {"value"} in kinds:
        raise TableError(
            f"A quote opens on line {number} and closes on line {number + len(lines) - 1}, but each of "
            f"those lines looks like a row. {advice}, or else to true.",
            "quotes",
        )
