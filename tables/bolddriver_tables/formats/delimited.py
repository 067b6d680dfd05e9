"""CSV, TSV and their kin."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from bolddriver_tables.errors import TableError
from bolddriver_tables.formats.aligned import is_aligned, split_aligned
from bolddriver_tables.formats.bulk import split_block
from bolddriver_tables.formats.dialect import find_dialect
from bolddriver_tables.grid import read_grid
from bolddriver_tables.grid.rows import Block, Row
from bolddriver_tables.options import DELIMITER_NAMES, Layout
from bolddriver_tables.raw import RawTable, Reading
from bolddriver_tables.wording import quote

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 100, 20_000
_BLOCK_CHARACTERS, _END_CHARACTERS = 2**22, 2**18
# More lines than anyone puts around a table as titles and footnotes.
_SPARE_LINES = 1000


def read_delimited(text: str, encoding: str, reading: Reading) -> RawTable:
    if '"' not in text and "\n\n" not in text and "\n\r" not in text:
        reading.check_shape(rows=text.count("\n") - _SPARE_LINES)
    sample = _sample(text, reading)
    delimiter = reading.options.delimiter
    rows: Iterator[Row | Block]
    if delimiter == " " or (delimiter is None and is_aligned(sample)):
        delimiter, rows = " ", split_aligned(_lines(text), sample)
    else:
        earlier = reading.like.layout.delimiter if reading.like else None
        dialect = find_dialect("".join(sample), delimiter or (earlier or "").strip(" ,") + "\t;|,")
        delimiter, rows = dialect.delimiter, _split(text, dialect)
    if reading.options.delimiter is None and delimiter != ",":
        name = {character: name for name, character in DELIMITER_NAMES.items()}.get(delimiter)
        reading.notes.append(f"Cells are separated by {f'{name}s' if name else quote(delimiter)}.")
    return read_grid(rows, Layout(format="csv", delimiter=delimiter, encoding=encoding), reading)


def _lines(text: str, start: int = 0) -> Iterator[str]:
    return map(re.Match.group, _LINE.finditer(text, start))


def _sample(text: str, reading: Reading) -> list[str]:
    lines = list(islice(filter(str.strip, _lines(text)), _SAMPLE_LINES))
    lines = [line for line in lines if not line.startswith("#")] or lines
    if not lines:
        raise TableError("The file is empty: it has no rows.")
    kept = max(4, _SAMPLE_CHARACTERS * len(lines) // sum(map(len, lines)))
    return [line[:_SAMPLE_CHARACTERS] for line in lines[:kept]]


def _split(text: str, dialect: csv.Dialect) -> Iterator[Row | Block]:
    """The rows one by one, or in blocks where a large file is regular. Its two ends never come in blocks."""
    csv.field_size_limit(2**31 - 1)
    at, line, width = 0, 1, 0
    while at < len(text):
        end = text.rfind("\n", at, min(at + _BLOCK_CHARACTERS, max(0, len(text) - _END_CHARACTERS))) + 1
        in_middle = at and end and len(text) > _BLOCK_CHARACTERS
        if in_middle and (block := split_block(text[at:end], line, width, dialect)):
            yield block
            at, line = end, block.lines.stop
            continue
        until = max(end, at + _END_CHARACTERS) if at else _END_CHARACTERS
        for cells, lines in _records(text, at, dialect):
            if len(lines) > 1:
                _check_quotes("".join(lines), line, dialect)
            yield line, cells
            at, line, width = at + sum(map(len, lines)), line + len(lines), len(cells)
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


def _check_quotes(record: str, number: int, dialect: csv.Dialect) -> None:
    """Refuse a record of several lines unless its quotes pair up: a stray one swallows the rows after it."""
    try:
        list(csv.reader([re.sub(r'" +', '"', record)], dialect, strict=True))
    except csv.Error:
        raise TableError(f"A quote opens on line {number} and is never closed.") from None
