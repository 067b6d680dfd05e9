"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.formats.aligned import is_aligned, split_aligned
from bolddriver_tables.formats.bulk import split_block
from bolddriver_tables.formats.dialect import find_dialect
from bolddriver_tables.grid import read_grid
from bolddriver_tables.grid.rows import Block, Row, kind_of
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import RawTable

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SAMPLE_LINES = 100
_SAMPLE_CHARACTERS = 20_000
_BLOCK_CHARACTERS = 2**23
# A block of few rows and many columns would cost more in series than in cells.
_BLOCK_CHARACTERS_PER_COLUMN = 2**13
# This much of a file's two ends never comes in blocks, for titles and totals are there.
_END_CHARACTERS = 2**17
# More lines than anyone puts around a table as titles and footnotes.
_SPARE_LINES = 1000


def read_delimited(text: str, encoding: str, context: ReadContext) -> RawTable:
    options = context.options
    # Where each line is a row, too many show at once.
    rows_at_least = text.count("\n") - _SPARE_LINES - (options.header_line or 0)
    if rows_at_least > context.limits.rows and not any(sign in text for sign in ('"', "\n\n", "\n\r")):
        context.check_shape(rows=rows_at_least)
    sample = _sample(text, options.header_line or 1)
    delimiter = options.delimiter
    rows: Iterator[Row | Block]
    if delimiter == " " or (delimiter is None and is_aligned(sample)):
        delimiter = " "
        rows = split_aligned(_lines(text), sample, quotes=options.quotes is not False)
    else:
        earlier = context.like.layout.delimiter if context.like else None
        candidates = delimiter or (earlier or "").strip(" ,") + "\t;|,"
        dialect = find_dialect("".join(sample), candidates, quotes=options.quotes is not False)
        delimiter = dialect.delimiter
        rows = _split(text, dialect, trust_quotes=bool(options.quotes))
    return read_grid(rows, Layout(format="csv", delimiter=delimiter, encoding=encoding), context)


def _lines(text: str, start: int = 0) -> Iterator[str]:
    return map(re.Match.group, _LINE.finditer(text, start))


def _sample(text: str, first_line: int) -> list[str]:
    lines = list(islice(filter(str.strip, islice(_lines(text), first_line - 1, None)), _SAMPLE_LINES))
    lines = [line for line in lines if not line.startswith("#")] or lines
    if not lines and first_line > 1:
        raise TableError(f"`header_line` is {first_line}, but the file ends before that.", "header_line")
    if not lines:
        raise TableError("The file is empty: it has no rows.")
    kept = max(4, _SAMPLE_CHARACTERS * len(lines) // sum(map(len, lines)))
    return [line[:_SAMPLE_CHARACTERS] for line in lines[:kept]]


def _split(text: str, dialect: csv.Dialect, trust_quotes: bool) -> Iterator[Row | Block]:
    """The rows one by one, or in blocks where the file is regular."""
    csv.field_size_limit(2**31 - 1)
    at = 0
    line = 1
    width = 0
    while at < len(text):
        block_end = at + max(_BLOCK_CHARACTERS, width * _BLOCK_CHARACTERS_PER_COLUMN)
        end = text.rfind("\n", at, min(block_end, max(0, len(text) - _END_CHARACTERS))) + 1
        if at and end and (block := split_block(text[at:end], line, width, dialect)):
            yield block
            at = end
            line = block.lines.stop
            continue
        until = max(end, at + _END_CHARACTERS) if at else _END_CHARACTERS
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
    """The cells of each record, and the lines that they came from."""
    lines: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(text, start):
            # A comment's quotes need not pair up.
            is_odd_comment = line.startswith("# ") and not lines and line.count('"') % 2
            lines.append(line)
            yield line.replace('"', "″") if is_odd_comment else line

    for cells in csv.reader(remembered(), dialect):
        yield cells, lines
        lines.clear()


def _check_quotes(lines: list[str], number: int, dialect: csv.Dialect, trust_quotes: bool) -> None:
    """Refuse a record of several lines that a stray quote has made out of several rows."""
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
