"""Weka's and OpenML's ARFF: a list of attributes, and then rows like those of a CSV file."""

import re

import numpy as np

from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Layout
from bolddriver_tables.raw import ColumnBuilder, RawTable
from bolddriver_tables.wording import count

_START = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\b", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
# Commas or blanks part the values, and a comment may follow them.
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def is_arff(text: str) -> bool:
    return bool(_START.match(text))


def read_arff(text: str, encoding: str, context: ReadContext) -> RawTable:
    lines = enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), start=1)
    names: list[str] = []
    categorical: set[str] = set()
    # A sparse row leaves out the zeros, and the first value of each nominal attribute.
    defaults: list[str] = []
    for _, line in lines:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.match(line):
            names.append(clean_name(_unquote(attribute[1])))
            nominal = _values(attribute[2]) if attribute[2].startswith("{") else []
            defaults.append(nominal[0] if nominal else "0")
            if nominal:
                categorical.add(names[-1])

    columns = ColumnBuilder()
    numbers = []
    for number, line in lines:
        if line and not line.startswith("%"):
            columns.append(_row(line, number, defaults))
            numbers.append(number)
            context.check_shape(len(numbers), len(names))
    layout = Layout(format="arff", encoding=encoding)
    return RawTable(names, columns.column, np.array(numbers), "line", layout, categorical)


def _row(line: str, number: int, defaults: list[str]) -> list[str]:
    values = _values(line)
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
            row[int(position)] = value
    except (ValueError, IndexError):
        raise TableError(f"Line {number} is not a sparse row such as {{0 1.5, 3 yes}}.") from None
    return row


def _values(text: str) -> list[str]:
    return ["" if value == "?" else _unquote(value) for value in _VALUE.findall(text) if value[0] != "%"]


def _unquote(value: str) -> str:
    if value[0] not in "'\"":
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])
