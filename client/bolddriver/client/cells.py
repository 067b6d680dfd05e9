"""Converts single values for sending to the service."""

import sys
from typing import Any

from pydantic_core import to_json


def encode(value: Any) -> bytes:
    """Serialises a value as JSON. Dates, NumPy's values and pandas' gaps are taken too."""
    return to_json(value, fallback=_plain)


def is_gap(value: Any) -> bool:
    """Tells whether a value is missing: None, NaN, or pandas' NA or NaT."""
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return True
    return value is None or (isinstance(value, float) and value != value)


def _plain(value: Any) -> Any:
    """Converts a value that JSON has no form for into plain Python."""
    if is_gap(value):
        return None
    if hasattr(value, "tolist"):
        return value.astype("M8[us]").tolist() if value.dtype.kind == "M" else value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")
