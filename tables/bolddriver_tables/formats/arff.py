"""This reads ARFF, the format of Weka and OpenML. It declares its columns, called attributes, above the rows:

    @relation trees
    @attribute girth numeric
    @attribute kind {oak, elm}
    @data
    8.5, oak
    {1 elm}

An attribute with a list of values is *nominal*, and becomes a category. The last row is *sparse*: it gives
only some cells, each after its position. The format is parsed here because no library reads all of it: SciPy
lacks strings and sparse rows, and liac-arff lacks dates.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property

import numpy as np
import polars as pl

from bolddriver_tables.cells.values import Cell, clean_name
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import ColumnBuilder, RawTable
from bolddriver_tables.wording import count

_START = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
# A value in quotes, a comment, or a bare value. Commas or blanks separate them.
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# Weka may put a weight after a row, as in `1.5,yes,{3}`.
_WEIGHT = re.compile(r",\s*\{[\d.\s]+\}$")
# The parts of Java's date patterns, translated for `strptime`. Two-digit years are left out, so that their
# century is chosen as in any other file.
_DATE_PARTS = {"yyyy": "%Y", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d", "HH": "%H", "mm": "%M", "ss": "%S"}


@dataclass(frozen=True)
class _Attribute:
    """This is one declared column."""

    name: str
    # What follows the name: `numeric`, or `date` and a pattern, or the values of a nominal attribute.
    words: list[str]
    is_nominal: bool

    @cached_property
    def kind(self) -> str:
        return "nominal" if self.is_nominal else self.words[0].lower()

    @cached_property
    def _date_layout(self) -> str:
        """Translate the attribute's Java date pattern for `strptime`."""
        pattern = " ".join(self.words[1:])
        return re.sub(r"(\w)\1*", lambda part: _DATE_PARTS.get(part[0], part[0]), pattern).replace("'", "")

    def cell(self, value: str) -> Cell:
        """Convert a value by its declared type, so that 1.234 and 01/02/2003 need no guessing later.

        A value that does not fit the type stays text.
        """
        with suppress(ValueError, re.error):
            if self.kind in ("numeric", "real", "integer") and "." in value:
                return float(value)
            if self.kind == "date" and "%Y" in self._date_layout:
                return datetime.strptime(value, self._date_layout).isoformat()
        return value


def is_arff(text: str) -> bool:
    """Tell whether the text begins with `@relation`, after any comments."""
    return bool(_START.match(text))


def read_arff(text: str, encoding: str, context: ReadContext) -> RawTable:
    """Read the declarations and then the rows."""
    all_lines = list(map(str.strip, re.split(r"\r\n?|\n", text)))
    lines = enumerate(all_lines, start=1)
    attributes = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            break
        if match := _ATTRIBUTE.match(line):
            words = _values(match[2])
            if not words:
                raise TableError(f"The attribute on line {number} has no type, such as numeric or {{a, b}}.")
            attributes.append(_Attribute(clean_name(_unquote(match[1])), words, match[2].startswith("{")))
    names = [attribute.name for attribute in attributes]
    categorical = {attribute.name for attribute in attributes if attribute.is_nominal}
    # A sparse row leaves out the zeros, and the first value of each nominal attribute.
    defaults = [attribute.words[0] if attribute.is_nominal else "0" for attribute in attributes]

    columns = ColumnBuilder()
    numbers = []
    for number, line in lines:
        if line and not line.startswith("%"):
            values = _row(line, number, defaults)
            columns.append(list(map(_Attribute.cell, attributes, values)))
            numbers.append(number)
            context.check_shape(len(numbers), len(names))

    @cache
    def written_rows() -> list[list[str]]:
        return [_row(all_lines[number - 1], number, defaults, gap="?") for number in numbers]

    def originals(position: int) -> pl.Series:
        return pl.Series([row[position] for row in written_rows()], dtype=pl.String)

    layout = Layout(format="arff", encoding=encoding)
    return RawTable(
        names, columns.column, np.array(numbers), "line", layout, categorical, originals=originals
    )


def _row(line: str, number: int, defaults: list[str], gap: str = "") -> list[str]:
    """Split a dense or a sparse line into a value for each attribute. `number` is its line number."""
    values = _values(_WEIGHT.sub("", line), gap)
    if not line.startswith("{"):
        if len(values) != len(defaults):
            raise TableError(
                f"Line {number} has {count(len(values), 'value')}, but the file declares "
                f"{count(len(defaults), 'attribute')}."
            )
        return values
    row = defaults.copy()
    try:
        for position, value in zip(values[::2], values[1::2], strict=True):
            if not position.isdecimal():
                raise ValueError(position)
            row[int(position)] = value
    except (ValueError, IndexError):
        raise TableError(f"Line {number} is not a sparse row such as {{0 1.5, 3 yes}}.") from None
    return row


def _values(text: str, gap: str = "") -> list[str]:
    """Split text into unquoted values, without any comment. A bare `?` is missing, and becomes `gap`."""
    return [gap if value == "?" else _unquote(value) for value in _VALUE.findall(text) if value[0] != "%"]


def _unquote(value: str) -> str:
    if value[0] not in "'\"":
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
