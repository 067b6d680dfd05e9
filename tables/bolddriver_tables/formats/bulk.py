"""This splits a long stretch of a CSV file into columns with Polars, which is far faster than `csv.reader`.

The two differ on irregular input, such as stray quotes, short rows or line breaks within a cell. A file must
not be read differently depending on its size. So a stretch is accepted only if every line is one well-formed
row, on which they agree. Otherwise the caller falls back on `csv.reader`.
"""

import csv

import numpy as np
import polars as pl

from bolddriver_tables.grid.rows import Block


def split_block(text: str, first_line: int, width: int, dialect: csv.Dialect) -> Block | None:
    """Split whole lines into `width` columns, or return `None` if any line is irregular.

    `first_line` is the number in the file of the first line of `text`.
    """
    text = text.replace("\r\n", "\n") if "\r" in text else text
    delimiter = dialect.delimiter
    is_usual = dialect.quotechar == '"' and not dialect.escapechar and not dialect.skipinitialspace
    if not is_usual or not delimiter.isascii() or width < 2 or "\r" in text or text.startswith("\ufeff"):
        return None
    has_quotes = dialect.quoting != csv.QUOTE_NONE and '"' in text
    content = text.encode()
    if has_quotes:
        # Each cell must be either wholly in quotes or free of them.
        mark = f"\\x{ord(delimiter):02x}"
        cell = f'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
        if not pl.read_lines(content).to_series().str.contains(f"^{cell}(?:{mark}{cell})*$").all():
            return None
    try:
        frame = pl.read_csv(
            content,
            has_header=False,
            separator=delimiter,
            quote_char='"' if has_quotes else None,
            infer_schema=False,
            empty_string_is_null=False,
        )
    except pl.exceptions.PolarsError:
        return None
    # NumPy counts the lines several times as fast as `str.count` does.
    lines = int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
    if frame.shape != (lines, width):
        return None
    # Polars refuses a line with too many cells, but silently pads one with too few.
    # So wherever the last cell is blank, the delimiters outside quotes are counted.
    if (ends_blank := frame.to_series(-1) == "").any():
        suspects = pl.read_lines(content).to_series().filter(ends_blank)
        bare = suspects.str.replace_all('"[^"]*"', "") if has_quotes else suspects
        if not (bare.str.count_matches(delimiter, literal=True) == width - 1).all():
            return None
    return Block(range(first_line, first_line + frame.height), frame)
