"""Single values on their way to the service."""

import sys
from typing import Any

from pydantic_core import to_json


def encode(value: Any) -> bytes:
    """JSON that also takes dates and NumPy's values."""
    return to_json(value, fallback=_plain)


def is_gap(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return True
    return value is None or (isinstance(value, float) and value != value)


def _plain(value: Any) -> Any:
    if is_gap(value):
        return None
    if hasattr(value, "tolist"):
        return value.astype("M8[us]").tolist() if value.dtype.kind == "M" else value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")
