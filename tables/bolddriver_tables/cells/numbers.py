"""Numbers as people write them: 1,234.5 · 1.234,5 € · (12) · 12% · 3.5 kg · 13:45 · <0.5."""

import math
import re
from typing import NamedTuple

from bolddriver_tables.cells.durations import parse_duration
from bolddriver_tables.cells.values import unwrap
from bolddriver_tables.options import LONGEST_VALUE, DecimalMark

OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
PERCENT = "%"
CLOCK = ":"

# 1,234 and 1.234 are numbers with either decimal mark, and differ by a factor of 1000.
AMBIGUOUS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}(?:[^\d.,]\D*)?")

_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₽₩₺₪฿¢]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč|Rs\.?"
)
MONEY = re.compile(_CURRENCY)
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
_BOUND = re.compile(r"\s*([<>]=?|[≤≥])(.*)")
_DECIMALS = {mark: re.compile(rf"[{mark}](\d+)") for mark in OTHER_MARK}
_INFINITY = re.compile(r"[-+−]?(?:inf|infinity|∞)", re.IGNORECASE)
_NOT_DIGIT = re.compile(r"\D")
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％￥", "0123456789.,-+%¥", "\u200b\u200e\ufeff")


class Number(NamedTuple):
    value: float
    unit: str = ""


def parse_number(text: str, decimal: DecimalMark, minutes_first: bool = False) -> Number | None:
    """The number that `text` spells, if it spells one."""
    if len(text.strip()) > LONGEST_VALUE:
        return None
    if not text.isascii():
        text = text.translate(_FULL_WIDTH)
    text = unwrap(text.strip()).removeprefix("'")
    match = _NUMBER[decimal].fullmatch(text)
    if match is None:
        if _INFINITY.fullmatch(text):
            return Number(math.inf)
        seconds = parse_duration(text, minutes_first)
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


def parse_any_number(text: str, decimal: DecimalMark = ".", minutes_first: bool = False) -> Number | None:
    """As `parse_number`, but a text that is a number only with the other decimal mark is read with that."""
    return parse_number(text, decimal, minutes_first) or parse_number(text, OTHER_MARK[decimal])


def parse_bound(text: str, decimal: DecimalMark = ".") -> Number | None:
    """A measurement that is only known to be past a bound, as lying half a last digit past: <0.5 is 0.45."""
    match = _BOUND.fullmatch(text)
    bound = parse_any_number(match[2], decimal) if match else None
    if match is None or bound is None:
        return None
    decimals = _DECIMALS[decimal].search(text)
    step = 0.5 * 10.0 ** -len(decimals[1]) if decimals else 0.5
    if bound.unit == PERCENT:
        step /= 100
    if bound.value:
        step = min(step, abs(bound.value) / 2)
    direction = {"<": -1, ">": 1}.get(match[1], 0)
    return Number(float(f"{bound.value + direction * step:.15g}"), bound.unit)


def is_same_unit(one: str, other: str) -> bool:
    """Plural and singular are one unit, though `ms` is not `m`."""
    is_word = min(len(one), len(other)) > 1
    return one == other or (is_word and one.removesuffix("s") == other.removesuffix("s"))
