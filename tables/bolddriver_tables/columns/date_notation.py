"""How a column writes its dates: the order of the parts, the century, or what its numbers count."""

import re
import time
from collections import Counter
from datetime import date
from itertools import islice

import numpy as np

from bolddriver_tables.cells.dates import USUAL_LATEST_YEAR, Order, count_to_seconds, full_year, parse_date
from bolddriver_tables.columns.column import RawColumn
from bolddriver_tables.columns.names import (
    is_named_like_birth,
    is_named_like_calendar_day,
    is_named_like_moment,
)
from bolddriver_tables.options import TimeUnit

_YEAR_LAST = re.compile(r"\D*\d\d?[-/.] ?\d\d?[-/.]")
_THREE_PAIRS = re.compile(r"\s*(\d\d)[-/.]\d\d?[-/.]\d\d?(?!\d)")
_SHORT_YEAR_LAST = re.compile(
    r"\s*(?:\d\d?[-/. ]+\w+[-/. ]+|\d\d?[^\W\d_]{3,}|[^\W\d_]{3,}(?:\.? \d\d?,? |[-/]| ?'))(\d\d)(?![-/\d:])"
)
_VOTES = 50
_FEWEST_SORTED = 6
_YEAR_SECONDS = 365.25 * 86_400
# Where a number of each unit is surely a date: serial dates from 1927, and Unix times from 1990.
_SURE_FROM: dict[TimeUnit, float] = {"days": 1e4, "s": 6.3e8, "ms": 6.3e11, "us": 6.3e14, "ns": 6.3e17}
# Where each unit ends, for numbers that are known to be dates.
_BELOW: dict[TimeUnit, float] = {"days": 3e6, "s": 1e11, "ms": 1e14, "us": 1e17, "ns": 1e19}


def find_time_unit(column: RawColumn) -> TimeUnit | None:
    """What the column counts, if it holds a spreadsheet's serial dates or Unix times."""
    is_forced = column.options.types.get(column.name) == "date"
    if column.earlier.time_unit or not (is_forced or is_named_like_moment(column.name)):
        return column.earlier.time_unit
    values = column.cells.plain_numbers(".")
    values = values[np.isfinite(values)]
    if len(values) < max(1, len(column.sample) / 2):
        return None
    unit = next((unit for unit, end in _BELOW.items() if np.abs(values).max() < end), None)
    if unit is None or is_forced:
        return unit
    # A `time` or `jobs_created` of 30,000 may be anything, where a `date` is a serial date.
    if unit == "days" and not is_named_like_calendar_day(column.name):
        return None
    is_too_late = count_to_seconds(values.max(), unit) > time.time() + 30 * _YEAR_SECONDS
    return unit if values.min() >= _SURE_FROM[unit] and not is_too_late else None


def find_day_first(texts: list[str]) -> tuple[bool | None, str | None]:
    """Whether the dates that read only one way have the day first; and a date that reads both ways."""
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
    """The weightiest of what speaks for the day or the month coming first."""
    opinions = [column.options.day_first, shown]
    if column.conventions.complete:
        others = column.conventions.day_first
        opinions += [next(iter(others)) if len(others) == 1 else None, column.earlier.day_first]
    return next((opinion for opinion in opinions if opinion is not None), None)


def choose_year_first(column: RawColumn) -> bool:
    """Whether 24-03-01 is in 2024. It is asked if that would put the dates closer together, or in order."""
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
    """The seconds from the first date to the last, and infinity if any is none in this order."""
    readings = [parse_date(text, order) for text in texts]
    return np.inf if None in readings else float(np.ptp(np.array(readings)))


def _is_sorted(texts: list[str], order: Order) -> bool:
    """Whether the dates only rise or only fall, and are too many to do so by chance."""
    steps = np.diff(np.array([parse_date(text, order) for text in texts], np.float64))
    return len(texts) >= _FEWEST_SORTED and bool((steps >= 0).all() or (steps <= 0).all())


def choose_latest_year(column: RawColumn, texts: list[str], year_first: bool) -> int | None:
    """The end of the century that years of two digits lie in. `None` if the column has none."""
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
        """The years should lie close together, and near the usual century."""
        years = [full_year(short, latest_year) for short in short_years]
        outside = max(0, max(years) - USUAL_LATEST_YEAR, USUAL_LATEST_YEAR - 99 - min(years))
        return max(years) - min(years) + outside, abs(latest_year - USUAL_LATEST_YEAR)

    return min(range(this_year, this_year + 50), key=oddness)
