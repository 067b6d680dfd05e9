"""This parses dates as people write them, such as `2024-03-05T10:00Z`, `5.3.2024` and `Tue, 5 March 2024`.

An ISO 8601 date goes straight to `datetime.fromisoformat`. Any other text is first split by `_MOMENT` into a
day, a time and a zone, and the day is then matched against each pattern of `_DAYS` in turn.

One cell often cannot show whether `01/02/03` begins with the day, the month or the year, nor its century. The
caller decides both from the whole column, and passes them in.
"""

import math
import re
from datetime import date, datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from bolddriver_tables.cells.durations import parse_clock
from bolddriver_tables.options import TimeUnit

# The part of a date such as 01/02/03 that comes first.
Order = Literal["day", "month", "year"]

# By default, a year of two digits lies in the hundred years that end with this one.
USUAL_LATEST_YEAR = date.today().year + 20

# Each month in English, German, French, Spanish, Italian and Portuguese.
_MONTH_NAMES = (
    "january januar janvier enero gennaio janeiro jänner",
    "february februar février febrero febbraio fevereiro",
    "march märz mrz mars marzo março",
    "april avril abril aprile",
    "may mai mayo maggio maio",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
# A month's number, by its name or by the first three or four letters of that.
_MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, start=1)
    for name in names.split()
    for length in (3, 4, None)
}

# Each time zone's hours east of Greenwich. IST is left out, since three zones are called so.
_ZONES = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3}
_ZONES |= {"WET": 0, "WEST": 1, "BST": 1, "MEZ": 1, "MESZ": 2, "SAST": 2, "HKT": 8, "SGT": 8, "AWST": 8}
_ZONES |= {"JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13}
_ZONES |= {"AKDT": -8, "AKST": -9, "HST": -10}
_ZONES |= {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}

# A day in any form, and then perhaps a time and a zone. The year may come last, as in `Tue Mar 5 10:00:00 UTC
# 2024`, or a zone's name in brackets, as JavaScript writes it.
_MOMENT = re.compile(
    r"""(?P<day>.+?)(?:(?:T|(?<=/\d{4}):|,?\s+(?:at\s)?)
    (?P<clock>\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\.?)?)
    \s*(?P<zone>[A-Z]{1,4})?(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?
    (?:\s(?P<year>\d{4})|\s\([\w ]+\))?)?""",
    re.VERBOSE | re.IGNORECASE,
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[-+]\d\d:\d\d)?)?")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_DAY, _NAME, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[^\W\d_]{3,})", r"(?P<year>\d{4}|\d\d)"
_GAP = r"[-/.,\s]*"
# The ways of writing a day. The groups `first` and `second` are those whose meaning depends on the `Order`.
_DAYS = [
    re.compile(pattern)
    for pattern in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2{_YEAR}",
        # With dots and a short year, each part needs two digits. Otherwise version 1.2.10 is a date.
        r"(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}{_GAP}(?:of |de )?{_NAME}{_GAP}(?:de )?{_YEAR}",
        rf"{_NAME}{_GAP}{_DAY}[-/.,\s]+{_YEAR}",
        rf"(?P<year>\d{{4}}){_GAP}{_NAME}{_GAP}{_DAY}",
        rf"{_NAME}{_GAP}(?P<year>\d{{4}})",
        rf"{_NAME}(?:[-/]| ?')(?P<year>\d\d)",
        r"(?P<year>1\d{3}|2[01]\d\d)[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>1\d{3}|2[01]\d\d)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    )
]
# A rule of thumb: no date is written at such length, so longer text need not be matched.
_LONGEST_DATE = 80
_EPOCH = datetime(1970, 1, 1)
_DAY_SECONDS = 86_400
_FIRST_SECOND = (datetime.min - _EPOCH).total_seconds()
_LAST_SECOND = (datetime(9999, 12, 31, 23, 59, 59) - _EPOCH).total_seconds()
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
# Spreadsheets store a date as a count of days, its serial number. This is that of 1 January 1970.
_SERIAL_OF_EPOCH = 25_569


class Moment(NamedTuple):
    """This is a date or a time as it was written. `zones.py` decides what becomes of its zone."""

    clock: float
    """This is what the calendar and the clock read, in seconds since 1970."""
    offset: float = math.nan
    """This is how many seconds that clock is ahead of UTC, or NaN if no zone was written."""

    @property
    def utc(self) -> float:
        """Return the time in UTC, which a time without a zone is taken to be."""
        return self.clock if math.isnan(self.offset) else self.clock - self.offset


def parse_date(text: str, order: Order, latest_year: int = USUAL_LATEST_YEAR) -> float | None:
    """Do as `parse_moment` does, but return seconds since 1970 in UTC."""
    moment = parse_moment(text, order, latest_year)
    return None if moment is None else moment.utc


def parse_moment(text: str, order: Order, latest_year: int = USUAL_LATEST_YEAR) -> Moment | None:
    """Return the date in `text`, or `None` if it is no date in this `order`.

    A year of two digits is read as no later than `latest_year`.
    """
    text = text.strip()
    if _ISO.fullmatch(text):
        return _parse_iso(text)
    match = _MOMENT.fullmatch(text) if len(text) < _LONGEST_DATE else None
    if match is None:
        return None
    day, clock, zone, sign, hours, minutes, year = match.groups("")
    midnight = _parse_day(f"{day} {year}".strip(), order, latest_year)
    seconds = parse_clock(clock) if clock else 0.0
    if midnight is None or seconds is None or seconds > _DAY_SECONDS or zone.upper() not in _ZONES:
        return None
    if not (zone or sign):
        return Moment(midnight + seconds)
    offset = int(hours or 0) * 3600 + int(minutes or 0) * 60
    return Moment(midnight + seconds, _ZONES[zone.upper()] * 3600 + (-offset if sign == "-" else offset))


def is_date(text: str) -> bool:
    """Tell whether `text` is a date in any order of day, month and year."""
    return any(parse_date(text, order) is not None for order in ("day", "month", "year"))


def count_to_seconds(count: float, unit: TimeUnit) -> float:
    """Convert a year, a spreadsheet's serial date, or a Unix time in some unit, to seconds since 1970.

    A year stands for its first of January. A number that is no year of four digits gives NaN.
    """
    if unit == "years":
        is_year = 1000 <= count <= 9999 and count % 1 == 0
        return (datetime(int(count), 1, 1) - _EPOCH).total_seconds() if is_year else math.nan
    if unit == "days":
        return round((count - _SERIAL_OF_EPOCH) * _DAY_SECONDS, 0)
    return count / _PER_SECOND[unit]


def is_in_calendar(seconds: float) -> bool:
    """Tell whether a time lies in the years 1 to 9999, which are those that Python can write."""
    return _FIRST_SECOND <= seconds <= _LAST_SECOND


def full_year(two_digits: int, latest_year: int) -> int:
    """Return the last year up to `latest_year` that ends in these two digits."""
    return latest_year - (latest_year - two_digits) % 100


def _parse_iso(text: str) -> Moment | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    clock = (moment.replace(tzinfo=None) - _EPOCH).total_seconds()
    offset = moment.utcoffset()
    return Moment(clock) if offset is None else Moment(clock, offset.total_seconds())


@lru_cache(maxsize=2**15)
def _parse_day(text: str, order: Order, latest_year: int) -> int | None:
    """Return the start of the day in `text` as seconds since 1970. It is cached, as days repeat."""
    text = _WEEKDAY.sub("", text.lower())
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DAYS)), None)
    if match is None:
        return None
    parts = match.groupdict()
    if "first" not in parts:
        day, month, year = parts.get("day", "1"), parts["month"], parts["year"]
    elif order == "day":
        day, month, year = parts["first"], parts["second"], parts["year"]
    elif order == "month":
        month, day, year = parts["first"], parts["second"], parts["year"]
    else:
        year, month, day = parts["first"], parts["second"], parts["year"]
    try:
        number = full_year(int(year), latest_year) if len(year) <= 2 else int(year)
        return (datetime(number, int(_MONTHS.get(month, month)), int(day)) - _EPOCH).days * _DAY_SECONDS
    except ValueError:
        return None
