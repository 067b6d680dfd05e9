"""This reduces the values of JSON, workbooks and Parquet to two kinds of cell: text and numbers.

Booleans, dates and lists become the text that a CSV file would have for them. The rest of the reader then
needs only one set of rules, and a table gives the same columns in every format. Column names are tidied here
too.
"""

import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.options import LONGEST_NAME

# The largest number that a column may hold, since networks compute in float32.
LARGEST = float(np.finfo(np.float32).max)

# A cell is text, or a number that the file stores as a number.
Cell = str | float

# Spells a list or an object that stands where one value belongs.
JSON_SPELLING = json.JSONEncoder(ensure_ascii=False, default=str)

_KEPT_AS_TEXT = re.compile(r"""="([^"]*+)"|'([-+]?\d[\d.,]*+)""")


def to_cell(value: Any) -> Cell:
    """Convert any value to a cell. An integer too large for a float becomes text, to keep its digits."""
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
    return JSON_SPELLING.encode(value)


def to_cells(values: Iterable[Any]) -> list[Cell]:
    """Convert many values to cells, skipping the call for those that are cells already."""
    return [value if type(value) in (str, float) else to_cell(value) for value in values]


def spell(cell: Cell) -> str:
    """Write a cell as text. A whole number gets no decimals, and NaN is blank."""
    if isinstance(cell, str):
        return cell
    return "" if cell != cell else repr(cell).removesuffix(".0")


def unwrap(text: str) -> str:
    """Remove the guard in `'007` or `="007"`, by which people keep a spreadsheet from dropping the zeros."""
    wrapped = _KEPT_AS_TEXT.fullmatch(text) if text.startswith(("=", "'")) else None
    return (wrapped[1] or wrapped[2] or "") if wrapped else text


def clean_name(name: str) -> str:
    """Return a column's name on one line, without outer blanks.

    A name past `LONGEST_NAME` is only cut short. It stays too long, so a file that has it is still refused.
    """
    name = storable(name).strip()
    if len(name) > LONGEST_NAME:
        return _cut_name(name)
    return " ".join(part.strip() for part in name.splitlines())


def _cut_name(name: str) -> str:
    return name[: LONGEST_NAME + 1]


def storable(text: str) -> str:
    """Make text safe to store: drop NUL characters, and replace lone surrogates with `?`.

    Fixed-width exports pad with NUL. JSON allows lone surrogates, but UTF-8 cannot hold them.
    """
    text = text.replace("\0", "")
    return text if text.isascii() else text.encode(errors="replace").decode()


def flatten(
    record: Mapping[str, Any], only_within: Container[str] | None = None, prefix: str = ""
) -> Iterator[tuple[str, Any]]:
    """Yield a record's fields as names and values. The fields of a nested object are named `outer.inner`.

    If `only_within` is given, nested objects with other names are passed over.
    """
    for key, value in record.items():
        name = _cut_name(prefix + clean_name(key))
        if not isinstance(value, dict):
            yield name, value
        elif only_within is None or name in only_within:
            yield from flatten(value, only_within, f"{name}.")


def outer_names(names: Iterable[str]) -> set[str]:
    """Return the names of the nested objects that these columns may come from: `a` and `a.b` for `a.b.c`."""
    return {name[: dot.start()] for name in names for dot in re.finditer(r"\.", name)}


def to_array(value: Any) -> NDArray[np.float64] | None:
    """Convert nested lists of numbers, or their JSON text, to an array with NaN for null.

    Anything else, such as lists of unequal lengths, gives `None`.
    """
    try:
        nested = json.loads(value) if isinstance(value, str) else value
        return np.array(nested, np.float64) if isinstance(nested, list) and nested else None
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None


def too_large(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark the values that are infinite, or would be in float32."""
    return np.abs(values) > np.float64(LARGEST)
