"""Values from JSON, workbooks and Parquet, brought down to the two kinds of cell that the reader knows."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Networks compute in float32.
LARGEST = float(np.finfo(np.float32).max)

# Text, or a number that the file stores as a number.
Cell = str | float

_KEPT_AS_TEXT = re.compile(r"""="([^"]*)"|'([-+]?\d[\d.,]*)""")


def to_cell(value: Any) -> Cell:
    """Numbers stay. Anything else is spelled as a CSV file would spell it."""
    match value:
        case None:
            return ""
        case True | False:
            return "true" if value else "false"
        case int():
            return value if abs(value) < 2**53 else str(value)
        case str() | float():
            return value
        case Decimal():
            return to_cell(int(value)) if value == value.to_integral_value() else float(value)
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case bytes():
            return value.decode(errors="backslashreplace")
    return json.dumps(value, ensure_ascii=False, default=str)


def to_cells(values: Iterable[Any]) -> list[Cell]:
    return [value if type(value) in (str, float) else to_cell(value) for value in values]


def spell(cell: Cell) -> str:
    """A cell as text. A whole number has no decimals, and NaN is blank."""
    if isinstance(cell, str):
        return cell
    return "" if cell != cell else repr(cell).removesuffix(".0")


def unwrap(text: str) -> str:
    """A spreadsheet keeps digits as text behind an apostrophe, or as the formula ="007"."""
    wrapped = _KEPT_AS_TEXT.fullmatch(text) if text.startswith(("=", "'")) else None
    return (wrapped[1] or wrapped[2] or "") if wrapped else text


def clean_name(name: str) -> str:
    """A column's name on one line, without outer blanks."""
    return " ".join(part.strip() for part in storable(name).strip().splitlines())


def storable(text: str) -> str:
    """Text without NUL, which fixed-width exports pad with, or the lone surrogates that JSON allows."""
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode(errors="replace").decode()


def flatten(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A record's fields. Those of a nested object are named `outer.inner`."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{clean_name(key)}.")
        else:
            yield prefix + clean_name(key), value


def to_array(value: Any) -> NDArray[np.float64] | None:
    """Nested lists of numbers, or their JSON text, as an array with NaN for null."""
    try:
        nested = json.loads(value) if isinstance(value, str) else value
        return np.array(nested, np.float64) if isinstance(nested, list) and nested else None
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None


def too_large(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Where `values` are infinite, or would be as float32."""
    return np.abs(values) > np.float64(LARGEST)
