"""Lengths of time as ISO 8601 writes them, such as `P28D`, `P3M` or `PT6H`."""

import re
from typing import NamedTuple, Self

_WHOLE = r"([0-9]{1,5})"
_DECIMAL = r"([0-9]{1,12}(?:\.[0-9]{1,9})?)"
_PATTERN = re.compile(
    rf"P(?:{_WHOLE}Y)?(?:{_WHOLE}M)?(?:{_DECIMAL}W)?(?:{_DECIMAL}D)?"
    rf"(?:T(?=.)(?:{_DECIMAL}H)?(?:{_DECIMAL}M)?(?:{_DECIMAL}S)?)?"
)
_SECONDS_IN = (604_800, 86_400, 3_600, 60, 1)
"""The seconds in a week, a day, an hour, a minute and a second."""


class Duration(NamedTuple):
    """A length of time. Months differ in length, so they are kept apart from the seconds."""

    months: int
    seconds: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads a duration that is longer than 0, or raises `ValueError`."""
        if match := _PATTERN.fullmatch(text):
            years, months, *parts = match.groups(default="0")
            seconds = sum(float(part) * length for part, length in zip(parts, _SECONDS_IN, strict=True))
            if any(duration := cls(12 * int(years) + int(months), seconds)):
                return duration
        raise ValueError(
            "Give an ISO 8601 duration above 0, such as P28D (28 days), P3M (3 months) or PT6H (6 hours)."
        )
