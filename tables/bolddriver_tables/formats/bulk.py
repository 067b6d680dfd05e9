"""The fast lane for the middle of a large CSV file: stretches in which every line is one well-formed row."""

import csv

import polars as pl

from bolddriver_tables.grid.rows import Block


def split_block(text: str, first_line: int, width: int, dialect: csv.Dialect) -> Block | None:
    """Split whole lines exactly as `csv.reader` would, or give `None` if one is out of the ordinary."""
    text = text.replace("\r\n", "\n") if "\r" in text else text
    delimiter = dialect.delimiter
    is_usual = dialect.quotechar == '"' and not dialect.escapechar and not dialect.skipinitialspace
    if not is_usual or not delimiter.isascii() or width < 2 or "\r" in text or text.startswith("\ufeff"):
        return None
    has_quotes = dialect.quoting != csv.QUOTE_NONE and '"' in text
    content = text.encode()
    if has_quotes:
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
    if frame.shape != (text.count("\n"), width):
        return None
    # Polars refuses a line with too many cells, but fills up one with too few.
    if (ends_blank := frame.to_series(-1) == "").any():
        suspects = pl.read_lines(content).to_series().filter(ends_blank)
        bare = suspects.str.replace_all('"[^"]*"', "") if has_quotes else suspects
        if not (bare.str.count_matches(delimiter, literal=True) == width - 1).all():
            return None
    return Block(range(first_line, first_line + frame.height), frame)
