"""Values from JSON, workbooks and Parquet, brought down to the three kinds of cell that the reader knows."""

import json
from collections.abc import Iterable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.numbers import LARGEST

# Text, a number that the file stores as a number, or a list.
Cell = str | float | list[Any]


def to_cell(value: Any) -> Cell:
    """Numbers and lists stay. Anything else is spelled as a CSV file would spell it."""
    match value:
        case None:
            return ""
        case True | False:
            return "true" if value else "false"
        case int():
            return value if abs(value) < 2**53 else str(value)
        case str() | float() | list():
            return value
        case Decimal():
            return to_cell(int(value)) if value == value.to_integral_value() else float(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            return value.decode(errors="backslashreplace")
    return as_json(value)


def to_cells(values: Iterable[Any]) -> list[Cell]:
    return [value if type(value) in (str, float) else to_cell(value) for value in values]


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def clean_name(name: str) -> str:
    """A column's name on one line, without outer blanks."""
    return " ".join(part.strip() for part in storable(name).strip().splitlines())


def storable(text: str) -> str:
    """Text without NUL, which fixed-width exports pad with, or the lone surrogates that JSON allows."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode(errors="replace").decode()


def flatten(record: Mapping[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    """A record's fields. Those of a nested object are named `outer.inner`."""
    fields = []
    for key, value in record.items():
        if isinstance(value, dict):
            fields += flatten(value, f"{prefix}{clean_name(key)}.")
        else:
            fields.append((prefix + clean_name(key), value))
    return fields


def to_array(cell: Cell) -> NDArray[np.float64] | None:
    """Nested lists of numbers, or their JSON text, as an array with NaN for null."""
    try:
        nested = json.loads(cell) if isinstance(cell, str) else cell
        return np.array(nested, np.float64) if isinstance(nested, list) and nested else None
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None


def too_large(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Where `values` are infinite, or would be as float32."""
    return np.abs(values) > np.float64(LARGEST)
