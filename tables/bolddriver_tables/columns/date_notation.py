"""This works out how a column writes its dates, where a single cell cannot show it.

There are four questions, and the whole column or its name usually answers each:

- Is a bare number such as 45356 a date, and in which unit? See `find_time_unit`.
- Does 01/02/2024 begin with the day? One cell such as 25/02/2024 tells. See `find_day_first`.
- Does 24-03-01 begin with the year? See `choose_year_first`.
- Is the year 68 in 1968 or in 2068? See `choose_latest_year`.

`column.earlier` is the answer that a model's training file gave, if the file is being read for a model.
"""

import re
import time
from collections import Counter
from datetime import date
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.dates import USUAL_LATEST_YEAR, Order, count_to_seconds, full_year, parse_date
from bolddriver_tables.columns.column import RawColumn
from bolddriver_tables.columns.names import (
    is_named_like_birth,
    is_named_like_calendar_day,
    is_named_like_moment,
)
from bolddriver_tables.options import TimeUnit

# The start of a date whose first two numbers are the day and the month, in either order.
_YEAR_LAST = re.compile(r"\D*\d\d?[-/.] ?\d\d?[-/.]")
# A date of three short numbers. The group is the first, which may be the year.
_THREE_PAIRS = re.compile(r"\s*(\d\d)[-/.]\d\d?[-/.]\d\d?(?!\d)")
# A date that ends in a year of two digits, which is the group.
_SHORT_YEAR_LAST = re.compile(
    r"\s*(?:\d\d?[-/. ]+\w+[-/. ]+|\d\d?[^\W\d_]{3,}|[^\W\d_]{3,}(?:\.? \d\d?,? |[-/]| ?'))(\d\d)(?![-/\d:])"
)
# This many dates that can be read only one way decide the order of day and month.
_VOTES = 50
# Six dates in a random order rise or fall throughout only once in 360 times.
_FEWEST_SORTED = 6
_YEAR_SECONDS = 365.25 * 86_400
# Unless `types` asks for dates, numbers are dates only from here on: from 1927 for a spreadsheet's count of
# days, and from 1990 for Unix times.
_SURE_FROM: dict[TimeUnit, float] = {"days": 1e4, "s": 6.3e8, "ms": 6.3e11, "us": 6.3e14, "ns": 6.3e17}
# A column is in the first of these units whose bound is above all its numbers.
_BELOW: dict[TimeUnit, float] = {"days": 3e6, "s": 1e11, "ms": 1e14, "us": 1e17, "ns": 1e19}
# Even if `types` asks for dates, the median number must be one that a date could have. Otherwise ages would
# become days in 1900, and amounts would become the first hours of 1970. These are rules of thumb: years from
# 1000, serial dates from 1913, and Unix times at least three years from 1970, each up to about the year 2200.
_PLAUSIBLE_MEDIANS: dict[TimeUnit, tuple[float, float]] = {
    "years": (1000, 2200),
    "days": (5e3, 1.1e5),
    "s": (1e8, 7.3e9),
    "ms": (1e11, 7.3e12),
    "us": (1e14, 7.3e15),
    "ns": (1e17, 7.3e18),
}

# Numbers that would be dates further in the future than this are taken for something else.
_MOST_YEARS_AHEAD = 30
# The century of two-digit years may end up to this many years from now.
_CENTURY_ENDS_TRIED = 50


def find_time_unit(column: RawColumn) -> TimeUnit | None:
    """Return the unit in which the column's numbers count time, or `None` if they are not dates.

    Spreadsheets count days, and Unix times count seconds or parts of them. Numbers are taken for dates only
    if `types` says so and their size allows it, or if both the column's name and their size suggest it.
    """
    is_forced = column.options.types.get(column.name) == "date"
    if column.earlier.time_unit or not (is_forced or is_named_like_moment(column.name)):
        return column.earlier.time_unit
    values = column.cells.plain_numbers(".")
    values = values[np.isfinite(values)]
    if len(values) < max(1, len(column.sample) / 2):
        return None
    if is_forced:
        return _plausible_unit(values)
    unit = next((unit for unit, end in _BELOW.items() if np.abs(values).max() < end), None)
    if unit is None:
        return None
    # Counts of days are of an everyday size, so they need a clearer name. 30,000 in `time` may be anything.
    if unit == "days" and not is_named_like_calendar_day(column.name):
        return None
    is_too_late = count_to_seconds(values.max(), unit) > time.time() + _MOST_YEARS_AHEAD * _YEAR_SECONDS
    return unit if values.min() >= _SURE_FROM[unit] and not is_too_late else None


def _plausible_unit(values: NDArray[np.float64]) -> TimeUnit | None:
    """Return the unit in which these numbers would be believable dates, if there is one."""
    for unit, (least, most) in _PLAUSIBLE_MEDIANS.items():
        # Only a Unix time can be negative, which it is before 1970.
        sizes = values if unit in ("years", "days") else np.abs(values)
        if least <= np.median(sizes) <= most:
            return unit
    return None


def find_day_first(texts: list[str]) -> tuple[bool | None, str | None]:
    """Let the dates that can be read in only one order vote on whether the day comes first.

    Return the majority, or `None` if no date shows it. Also return a date that means different days in the
    two orders, if one was met.
    """
    doubtful: list[str] = []

    def vote(text: str) -> bool | None:
        day_first, month_first = parse_date(text, "day"), parse_date(text, "month")
        if (day_first is None) != (month_first is None):
            return month_first is None
        if day_first != month_first and not doubtful:
            doubtful.append(text)
        return None

    cast = map(vote, filter(_YEAR_LAST.match, texts))
    votes = Counter(islice((order for order in cast if order is not None), _VOTES))
    return votes.most_common(1)[0][0] if votes else None, next(iter(doubtful), None)


def choose_day_first(column: RawColumn, shown: bool | None) -> bool | None:
    """Decide whether the day comes first, or return `None` if nothing tells.

    The option counts most, then what this column has `shown`, then the file's other columns, and last the
    training file.
    """
    opinions = [column.options.day_first, shown]
    if column.conventions.complete:
        others = column.conventions.day_first
        opinions += [next(iter(others)) if len(others) == 1 else None, column.earlier.day_first]
    return next((opinion for opinion in opinions if opinion is not None), None)


def choose_year_first(column: RawColumn) -> bool:
    """Decide whether a date such as 24-03-01 begins with the year.

    It does if the dates are valid only that way. Otherwise the year is taken to come last, unless reading it
    first would put the dates closer together or in order, and none far in the future. Then the file is
    refused, so that the user decides.
    """
    texts = list(filter(_THREE_PAIRS.match, column.sample))
    if not texts or column.options.year_first is not None:
        return bool(texts and column.options.year_first)
    if column.earlier.year_first or (column.options.day_first, column.earlier.day_first) != (None, None):
        return column.earlier.year_first and column.options.day_first is None
    year_first = _span(texts, "year")
    year_last = min(_span(texts, "day"), _span(texts, "month"))
    if year_first < year_last == np.inf:
        return True
    is_past = all((parse_date(text, "year") or 0) < time.time() + _YEAR_SECONDS for text in texts)
    is_sorted_by_year_first = _is_sorted(texts, "year") and not any(
        _is_sorted(texts, order) for order in ("day", "month")
    )
    if (year_first < year_last or is_sorted_by_year_first) and is_past:
        raise column.refuse(
            f"has {column.cite_text(texts[0])}, and nothing shows whether the year comes first or last. "
            "Set `year_first` to true or false.",
            "year_first",
        )
    return False


def _span(texts: list[str], order: Order) -> float:
    """Return the seconds from the first date to the last, or infinity if any is invalid in this order."""
    readings = [parse_date(text, order) for text in texts]
    return np.inf if None in readings else float(np.ptp(np.array(readings)))


def _is_sorted(texts: list[str], order: Order) -> bool:
    """Tell whether the dates only rise or only fall, and are too many to do so by chance."""
    steps = np.diff(np.array([parse_date(text, order) for text in texts], np.float64))
    return len(texts) >= _FEWEST_SORTED and bool((steps >= 0).all() or (steps <= 0).all())


def choose_latest_year(column: RawColumn, texts: list[str], year_first: bool) -> int | None:
    """Choose the last of the hundred years that two-digit years lie in, or `None` if there are no such years.

    Dates of birth cannot be in the future. For other columns, the choice keeps the years close together, so
    that 98, 99, 00 and 01 are consecutive.
    """
    pattern = _THREE_PAIRS if year_first else _SHORT_YEAR_LAST
    short_years = {int(match[1]) for text in texts if (match := pattern.match(text))}
    if not short_years:
        return None
    if settled := column.options.latest_year or column.earlier.latest_year:
        return settled
    this_year = date.today().year
    if is_named_like_birth(column.name):
        return this_year

    def oddness(latest_year: int) -> tuple[int, int]:
        """Score a choice by the spread of its years and how far they leave the usual century. Lower is
        better.
        """
        years = [full_year(short, latest_year) for short in short_years]
        outside = max(0, max(years) - USUAL_LATEST_YEAR, USUAL_LATEST_YEAR - 99 - min(years))
        return max(years) - min(years) + outside, abs(latest_year - USUAL_LATEST_YEAR)

    return min(range(this_year, this_year + _CENTURY_ENDS_TRIED), key=oddness)
