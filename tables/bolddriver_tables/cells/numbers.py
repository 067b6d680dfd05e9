"""Numbers as people write them: 1,234.5 · 1.234,5 € · (12) · 12% · 3.5 kg · 13:45."""

import re
from typing import NamedTuple

import numpy as np

from bolddriver_tables.options import DecimalMark

# Networks compute in float32.
LARGEST = float(np.finfo(np.float32).max)

OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
PERCENT = "%"
CLOCK = ":"

# 1,234 and 1.234 are numbers with either decimal mark, and differ by a factor of 1000.
AMBIGUOUS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}(?:[^\d.,]\D*)?")

_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₽₩₺₪฿¢]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč|Rs\.?"
)
# Any short word after a space is a unit. Without the space only these are, since 3A and 5th are labels.
_UNIT = (
    r"(?<=\s)(?:[^\W\d_][^\s\d]{0,11}|c?m[23])"
    r"|[kmµ]?g|[kcm]?m|m[lL²³s]|lbs?|oz|ft|min|km/h|mph|kWh?|[kMGT]B|°[CF]?"
)


def _pattern(decimal: DecimalMark) -> re.Pattern[str]:
    mark, group = re.escape(decimal), rf"[{OTHER_MARK[decimal]}'’ \u00a0\u2009\u202f]"
    whole = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+"
    return re.compile(
        rf"""(?P<open>\()?\s*+(?P<sign>[-+−–])?\s*+
        (?:(?P<before>{_CURRENCY}|%)\s*+(?P<inner>[-+−–(])?)?
        (?={mark}?\d)(?P<whole>{whole})?(?:{mark}(?:[-–]|(?P<fraction>\d*)))?(?P<exponent>[eE][-+−]?\d+)?
        (?P<minus>-)?\s*+(?P<after>{_CURRENCY}|%|{_UNIT})??\s*+(?P<close>\))?""",
        re.VERBOSE,
    )


_NUMBER = {mark: _pattern(mark) for mark in OTHER_MARK}
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?", re.IGNORECASE)
_INFINITY = re.compile(r"[-+−]?(?:inf|infinity|∞)", re.IGNORECASE)
_NOT_DIGIT = re.compile(r"\D")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％￥", "0123456789.,-+%¥", "\u200b\u200e\ufeff")


class Number(NamedTuple):
    value: float
    unit: str = ""


def parse_number(text: str, decimal: DecimalMark) -> Number | None:
    """The number that `text` spells, if it spells one."""
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    # A spreadsheet keeps digits as text behind an apostrophe, or as the formula ="12".
    text = text.strip().removeprefix("'")
    if text.startswith('="'):
        text = text[2:].removesuffix('"')
    match = _NUMBER[decimal].fullmatch(text)
    if match is None:
        if _INFINITY.fullmatch(text):
            return Number(np.inf)
        seconds = parse_clock(text)
        return None if seconds is None else Number(seconds, CLOCK)

    opening, sign, before, inner, whole, fraction, exponent, minus, after, closing = match.groups("")
    signs = opening + sign + inner + minus
    if len(signs) > 1 or (signs == "(") != bool(closing) or (before and after):
        return None
    digits = whole if whole.isdigit() else _NOT_DIGIT.sub("", whole)
    unit = before or after
    if unit == PERCENT:
        # Moving the point gives the float that a workbook holds; dividing by 100 can miss it by a bit.
        digits = digits.zfill(2)
        digits, fraction = digits[:-2], digits[-2:] + fraction
    value = float(f"{digits}.{fraction}{exponent.replace('−', '-')}")
    return Number(value if signs in ("", "+") else -value, unit)


def parse_any_number(text: str, decimal: DecimalMark = ".") -> Number | None:
    """As `parse_number`, but a text that is a number only with the other decimal mark is read with that."""
    return parse_number(text, decimal) or parse_number(text, OTHER_MARK[decimal])


def is_same_unit(one: str, other: str) -> bool:
    """Plural and singular are one unit, though `ms` is not `m`."""
    return one == other or (
        len(min(one, other, key=len)) > 1 and one.removesuffix("s") == other.removesuffix("s")
    )


def parse_clock(text: str) -> float | None:
    """The seconds in a time of day or a duration: 13:45, 1:45:30 pm, 36:00:00."""
    match = _CLOCK.fullmatch(text)
    if match is None:
        return None
    hours, minutes, seconds, half = match.groups("")
    if half and int(hours) > 12:
        return None
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    return hour * 3600 + int(minutes) * 60 + float(seconds.replace(",", ".") or 0)
