"""Deciding what a column holds."""

import re
from dataclasses import replace

import numpy as np

from bolddriver_tables.cells.dates import is_date
from bolddriver_tables.cells.numbers import parse_any_number
from bolddriver_tables.cells.values import as_json
from bolddriver_tables.columns.arrays import read_arrays
from bolddriver_tables.columns.column import RawColumn, Typed
from bolddriver_tables.columns.dates import read_dates
from bolddriver_tables.columns.labels import read_labels
from bolddriver_tables.columns.names import is_named_like_code, is_named_like_date
from bolddriver_tables.columns.numbers import read_numbers
from bolddriver_tables.table import ColumnType
from bolddriver_tables.wording import quote

_LEADING_ZERO = re.compile(r"\s*0\d+\s*")
_BEYOND_FLOAT = re.compile(r"\s*-?\d{16,}\s*")


def read_column(column: RawColumn, kind: ColumnType | None) -> Typed:
    """The column as `kind`, or without one as whatever it holds."""
    cells = column.cells
    if isinstance(cells, np.ndarray) and cells.ndim > 1:
        if kind not in (None, "array"):
            raise column.refuse(f"holds an array in each row, so it cannot be a {kind}.", "types")
        kind = "array"
    has_lists = isinstance(cells, list) and column.stores_numbers and list in map(type, cells)
    if kind == "array" or (kind is None and (has_lists or _spells_lists(column))):
        arrays = read_arrays(column, required=kind == "array")
        if arrays:
            return arrays
    if has_lists:
        column = replace(column, cells=[as_json(cell) if isinstance(cell, list) else cell for cell in cells])

    if kind in ("category", "text"):
        return read_labels(column, kind)
    if kind == "date" or (kind is None and _is_compact_date(column)):
        dates = read_dates(column, required=kind == "date")
        if dates:
            return dates
    if numbers := read_numbers(column, required=kind == "number"):
        return numbers if kind else _unless_codes(column, numbers)
    return read_dates(column, required=False) or _labels_after_all(column)


def _labels_after_all(column: RawColumn) -> Typed:
    labels = read_labels(column, None)
    if sum(bool(parse_any_number(text)) for text in column.sample) > len(column.sample) / 2:
        labels.notes.append(
            column.note(
                "is not read as numbers, for too many of its cells are words or differ in their units. "
                "To read those as gaps, make it a number in `types`."
            )
        )
    return labels


def _spells_lists(column: RawColumn) -> bool:
    return bool(column.sample) and all(text.lstrip().startswith("[") for text in column.sample)


def _is_compact_date(column: RawColumn) -> bool:
    """20240305 is a date only under a name that says so."""
    return is_named_like_date(column.name) and all(map(is_date, column.sample))


def _unless_codes(column: RawColumn, numbers: Typed) -> Typed:
    """Digits that a number would lose stay as they are written, if the column is named like a code."""
    padded = next(filter(_LEADING_ZERO.fullmatch, column.sample), None)
    long = next(
        (text for text in column.sample if _BEYOND_FLOAT.fullmatch(text) and abs(float(text)) >= 2**53), None
    )
    example = padded or long
    if example is None:
        return numbers
    if is_named_like_code(column.name):
        labels = read_labels(column, None)
        labels.notes.insert(
            0, column.note(f"holds codes such as {quote(example)}, so it is not read as numbers.")
        )
        return labels
    numbers.notation.loses_digits = True
    lost = "its leading zeros" if padded else "its last digits"
    numbers.notes.append(
        column.note(
            f"holds numbers, so {quote(example)} loses {lost} in a model. "
            "If they are codes, make it a category in `types`."
        )
    )
    return numbers
