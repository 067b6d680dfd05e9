"""Writes an answer as CSV, through Polars.

People open CSV answers in spreadsheets, which run a cell such as `=1+1` as a formula. Kept cells, their
columns' names and class labels come from uploaded files, so any text that a spreadsheet would run gets an
apostrophe in front. That changes the cell, so it is spared those that only begin like a formula, and can
neither call a function nor refer to another cell.
"""

import codecs
from collections.abc import Iterator

import polars as pl

from ...use_cases.dialects import Dialect
from ...use_cases.predicting import Predicting
from .columns import columns_of

_STARTS_LIKE_FORMULA = r"^(?:[\t\r\n]|\s*[-+=@＝＠＋－])"
_HARMLESS = (
    # An amount with a sign, such as -5, -1.234,50 €, -$3, +2e-7, -0:30 or -4 kg.
    r"[-+] ?\p{Sc}? ?[.,]?\d[\d.,:'’\p{Zs}]*(?:[eE][-+]?\d+)? ?[%‰°\p{Sc}]?\p{L}{0,3}",
    # A telephone number, such as +44 20 7946 0000 or +1 (555) 010-0000. Fewer digits are taken for a sum.
    r"\+(?:[ ().\-/]*\d){7,}",
    # Signs alone, which stand for a gap or a grade.
    r"[-+]+|\+/-",
)
_IS_HARMLESS = rf"^ *(?:{'|'.join(_HARMLESS)}) *$"
# Polars takes only a separator of one byte. This stands in for any other, since no text file's cell has it.
_PLACEHOLDER = "\0"


def as_csv(predicting: Predicting, dialect: Dialect) -> Iterator[bytes]:
    """Yields a CSV file in pieces, of which the first begins with the columns' names."""
    encoder = codecs.getincrementalencoder(dialect.encoding)()
    for number, part in enumerate(predicting.parts):
        columns = columns_of(part)
        texts = {str(at): column.to_texts(dialect.decimal) for at, column in enumerate(columns.values())}
        text = _lines(pl.DataFrame(texts), dialect.delimiter)
        if number == 0:
            names = pl.DataFrame([list(columns)], orient="row", schema=dict.fromkeys(texts, pl.String))
            text = _lines(names, dialect.delimiter) + text
        if text:
            yield encoder.encode(text)


def _lines(texts: pl.DataFrame, delimiter: str) -> str:
    """Writes a frame of text as lines of CSV, with formulas guarded."""
    cell = pl.all()
    would_run = cell.str.contains(_STARTS_LIKE_FORMULA) & ~cell.str.contains(_IS_HARMLESS)
    # Polars would put quotes around an empty text, but not around a null.
    guarded = texts.select(pl.when(would_run).then("'" + cell).when(cell != "").then(cell).name.keep())
    # A blank that is all of its line, or lies between blanks, shows only if it has quotes.
    blank = '""' if texts.width == 1 or delimiter == " " else ""
    lines = guarded.write_csv(
        include_header=False,
        separator=delimiter if delimiter.isascii() else _PLACEHOLDER,
        quote_style="necessary" if delimiter.isascii() else "non_numeric",
        line_terminator="\r\n",
        null_value=blank,
    )
    return lines if delimiter.isascii() else lines.replace(_PLACEHOLDER, delimiter)
