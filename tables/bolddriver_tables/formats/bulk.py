"""The fast lane for the middle of a large CSV file: stretches in which every line is one well-formed row."""

import csv

from bolddriver_tables.grid.rows import Block
from bolddriver_tables.raw import JOINT


def split_block(text: str, first_line: int, width: int, dialect: csv.Dialect) -> Block | None:
    """Split whole lines exactly as `csv.reader` would, or give `None` if one is out of the ordinary."""
    import polars as pl

    text = text.replace("\r\n", "\n") if "\r" in text else text
    delimiter = dialect.delimiter
    is_usual = dialect.quotechar == '"' and not dialect.escapechar and not dialect.skipinitialspace
    if not is_usual or not delimiter.isascii() or width < 2 or "\r" in text:
        return None

    lines = bare = pl.Series(text.removesuffix("\n").split("\n"))
    mark = f"\\x{ord(delimiter):02x}"
    if '"' in text:
        cell = f'(?:"(?:[^"]|"")*"|[^"{mark}]*)'
        if not lines.str.contains(f"^{cell}(?:{mark}{cell})*$").all():
            return None
        bare = lines.str.replace_all('"[^"]*"', "")
    is_full = bare.str.count_matches(delimiter, literal=True) == width - 1
    if not (is_full & lines.str.contains(f'[^\\s"{mark}]')).all():
        return None

    frame = pl.read_csv(text.encode(), has_header=False, separator=delimiter, infer_schema=False)
    columns = frame.select(pl.all().fill_null("").str.join(JOINT)).row(0)
    return Block(range(first_line, first_line + len(lines)), list(columns))
