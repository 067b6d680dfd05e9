"""This parses numbers as people write them, and tells the unit that stands beside each.

    1,234.5   1.234,5 €   (12)   12%   3.5 kg   13:45   <0.5

Brackets mean a negative number, as in accounting. A percentage becomes a fraction, and a time becomes
seconds. The caller says which decimal mark the column has, and the other mark may then group thousands.
"""

import math
import re
from typing import NamedTuple

from bolddriver_tables.cells.durations import parse_duration
from bolddriver_tables.cells.values import unwrap
from bolddriver_tables.options import LONGEST_VALUE, DecimalMark

OTHER_MARK: dict[DecimalMark, DecimalMark] = {".": ",", ",": "."}
# These two stand as the unit of a percentage and of a time.
PERCENT = "%"
CLOCK = ":"

# 1,234 and 1.234 are numbers with either decimal mark, and differ by a factor of 1000.
AMBIGUOUS = re.compile(r"[^\d.,]*[1-9]\d{0,2}[.,]\d{3}(?:[^\d.,]\D*)?")

_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥₹₽₩₺₪฿¢]|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|kr\.?|zł|Kč|Rs\.?"
)
MONEY = re.compile(_CURRENCY)
# After a space, any short word is a unit. Without a space only the listed ones are, since 3A and 5th are
# labels.
_UNIT = (
    r"(?<=\s)(?:[^\W\d_][^\s\d]{0,11}|c?m[23])"
    r"|[kmµ]?g|[kcm]?m|m[lL²³s]|lbs?|oz|ft|min|km/h|mph|kWh?|[kMGT]B|°[CF]?"
)


def _pattern(decimal: DecimalMark) -> re.Pattern[str]:
    """Compile the pattern of a number with this decimal mark.

    In order, it takes a bracket or a sign, a currency, the digits, an exponent, a trailing minus, a unit and
    a closing bracket. Only the digits are required. They may be grouped in threes, or as in India
    (12,34,567), and `12,-` is a whole amount. `parse_number` rejects the combinations that make no sense.
    """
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
# This maps East Asian full-width digits and signs to plain ones, and drops invisible characters.
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－＋％￥", "0123456789.,-+%¥", "\u200b\u200e\ufeff")


class Number(NamedTuple):
    """This is a parsed number, with the currency or unit that was written beside it."""

    value: float
    unit: str = ""


def parse_number(text: str, decimal: DecimalMark, minutes_first: bool = False) -> Number | None:
    """Return the number in `text`, or `None` if it is no number with this `decimal` mark.

    `minutes_first` says that a time such as `58:12` is minutes and seconds.
    """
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
        # Moving the point in the text gives exactly the float that a workbook holds for this percentage.
        # Dividing by 100 could differ from it in the last bit.
        digits = digits.zfill(2)
        digits, fraction = digits[:-2], digits[-2:] + fraction
    value = float(f"{digits}.{fraction}{exponent.replace('−', '-')}")
    return Number(value if signs in ("", "+") else -value, unit)


def parse_any_number(text: str, decimal: DecimalMark = ".", minutes_first: bool = False) -> Number | None:
    """Parse a number with the `decimal` mark if that works, and otherwise with the other mark."""
    return parse_number(text, decimal, minutes_first) or parse_number(text, OTHER_MARK[decimal])


def parse_bound(text: str, decimal: DecimalMark = ".") -> Number | None:
    """Parse a measurement that is only known to lie beyond a limit, such as `<0.5`.

    It is read as lying half a last digit beyond, so `<0.5` is 0.45 and `>10` is 10.5. That keeps it apart
    from, and in order with, an exact 0.5 or 10. With `<=` or `>=` it is the limit itself.
    """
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
    """Tell whether two units are the same, apart from a plural: `day` is `days`, but `m` is not `ms`."""
    is_word = min(len(one), len(other)) > 1
    return one == other or (is_word and one.removesuffix("s") == other.removesuffix("s"))
