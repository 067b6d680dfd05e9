"""Holidays: the days of the year on which the target stands out, year after year.

A date's bins of the year are weeks wide, so a network cannot single out Christmas Day by them. Yet in daily
counts a few such days can make up most of the squared error. Which days they are depends on the country and
the business, so they are found in the training rows, and each gets a feature that is 1 on its days.

A holiday is either a fixed date, such as 4 July, or one weekday within seven dates, such as the Thursday from
22 to 28 November. Holidays that follow the moon, such as Easter, are neither.

A day stands out by how far its mean target lies from that of the same weekday in the weeks around it. Some
three thousand candidates are tested, so only one that is far beyond chance is taken. The target's part in
that choice is then too small to flatter the score of rows that random folds hold out.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import RowValues, RowWeights, Truth
from ..core.on_host import on_host
from ..core.tensors import Tensor, ops

SECONDS_IN_A_DAY = 86_400.0
DATES = 366
DAYS_BEFORE_1970 = 719_468.0
"""They are counted from 1 March of the year 0."""
DAYS_IN_400_YEARS = 146_097.0
MONTH_STARTS = np.cumsum([0, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31, 31])
"""The first date of each month, from March on."""

# These are rules of thumb.
WEEKS_AROUND = 3
"""A day is compared with the median of its weekday over so many weeks before and after it."""
MOST_DEVIATIONS = 3.0
"""In the test, a day counts as at most so many standard deviations off, so one storm makes no holiday."""
LEAST_STANDARD_ERRORS = 5.0
"""Together with the limit above, this takes at least three years."""
MOST_TARGETS = 8
"""Of more predicted values, only the first ones are searched."""

ByDay = Annotated[NDArray[np.float64], "days"]


class Holiday(NamedTuple):
    """The days whose date and weekday both lie within these bounds, which are included.

    Dates count from 0 for 1 March, so that a leap day moves no other. Weekdays count from 0 for Thursday,
    which 1 January 1970 was.
    """

    first_date: int
    last_date: int
    first_weekday: int = 0
    last_weekday: int = 6


NO_DAY = Holiday(first_date=-1, last_date=-1)


def flags(
    holidays: tuple[Holiday, ...], times: Annotated[Tensor, "rows 1"]
) -> Annotated[Tensor, "rows holidays"]:
    """Gives 1 where a time, in seconds since 1970, falls on a holiday, and otherwise 0."""
    date, weekday = _date_and_weekday(ops.floor(times / SECONDS_IN_A_DAY))
    first_date, last_date, first_weekday, last_weekday = np.array(holidays, np.float64).T
    has_date = ops.logical_and(ops.greater_equal(date, first_date), ops.less_equal(date, last_date))
    has_weekday = ops.logical_and(
        ops.greater_equal(weekday, first_weekday), ops.less_equal(weekday, last_weekday)
    )
    return ops.cast(ops.logical_and(has_date, has_weekday), "float64")


@on_host()
def find_holidays(times: RowValues, truth: Truth, weights: RowWeights, most: int) -> tuple[Holiday, ...]:
    """Finds up to `most` holidays in these rows, the weightiest first. A time or target may be NaN."""
    found: list[Holiday] = []
    for target in truth.T[:MOST_TARGETS]:
        if not (counts := np.isfinite(times) & ~np.isnan(target)).any():
            continue
        days, day_of_row = np.unique(np.floor(times[counts] / SECONDS_IN_A_DAY), return_inverse=True)
        means = np.bincount(day_of_row, (weights * target)[counts]) / np.bincount(day_of_row, weights[counts])
        excess = _excess(days, means)
        is_left = ~np.isnan(excess)
        while len(found) < most:
            if found:
                is_left &= ~flags(tuple(found), days[:, None] * SECONDS_IN_A_DAY).any(axis=1)
            if not (holiday := _weightiest(days[is_left], excess[is_left])):
                break
            found.append(holiday)
    return tuple(found)


def _date_and_weekday(days: Tensor) -> tuple[Tensor, Tensor]:
    """Turns whole days since 1970 into dates and weekdays as `Holiday` counts them.

    The Gregorian calendar repeats every 400 years. Without its leap days, each of those has 365 days.
    """
    day = days + DAYS_BEFORE_1970
    day = day - _quotient(day, DAYS_IN_400_YEARS) * DAYS_IN_400_YEARS
    leap_days = _quotient(day, 1460.0) - _quotient(day, 36_524.0) + _quotient(day, DAYS_IN_400_YEARS - 1)
    year = _quotient(day - leap_days, 365.0)
    date = day - (year * 365.0 + _quotient(year, 4.0) - _quotient(year, 100.0))
    return date, days - _quotient(days, 7.0) * 7.0


def _quotient(whole: Tensor, divisor: float) -> Tensor:
    """Divides whole numbers and rounds down. The half allows for a runtime that multiplies by 1 / divisor."""
    return ops.floor((whole + 0.5) / divisor)


def _excess(days: ByDay, means: ByDay) -> ByDay:
    """Gives how far each day's mean lies above the median of its weekday in the weeks around it, or NaN if
    most of those days have no rows.
    """
    wanted = days[:, None] + 7 * np.arange(-WEEKS_AROUND, WEEKS_AROUND + 1)
    places = np.minimum(days.searchsorted(wanted), len(days) - 1)
    has_rows = days[places] == wanted
    usual = np.nanmedian(np.where(has_rows, means[places], np.nan), axis=1)
    return np.where(has_rows.sum(axis=1) > WEEKS_AROUND, means - usual, np.nan)


def _weightiest(days: ByDay, excess: ByDay) -> Holiday | None:
    """Gives the candidate that explains the most squared excess, among those that are beyond chance."""
    if not len(days) or not np.ptp(excess):
        return None
    date, weekday = _date_and_weekday(days)
    cells = (weekday * DATES + date).astype(int)

    def by_candidate(values: ByDay) -> Annotated[NDArray[np.float64], "kinds dates"]:
        """Sums over each candidate's days. Row w is for weekday w within seven dates from the column's on,
        and the last row is for the fixed dates.
        """
        sums = np.bincount(cells, values, 7 * DATES).reshape(7, DATES)
        running = np.pad(sums, [(0, 0), (1, 6)]).cumsum(axis=1)
        return np.vstack([running[:, 7:] - running[:, :-7], sums.sum(axis=0)])

    counts = np.maximum(by_candidate(np.ones(len(days))), 1)
    deviations = np.clip((excess - excess.mean()) / excess.std(), -MOST_DEVIATIONS, MOST_DEVIATIONS)
    is_beyond_chance = np.abs(by_candidate(deviations)) > LEAST_STANDARD_ERRORS * np.sqrt(counts)
    if not is_beyond_chance.any():
        return None
    gains = by_candidate(excess) ** 2 / counts * is_beyond_chance
    # A fixed date makes no difference when it falls on a weekend, which halves its gain. It must still go
    # before a run of dates that contains it, or Christmas Day would be lumped with the quiet week around it.
    gains[7] *= 2
    # In a few years, several runs of seven dates cover the same days. Most holidays are a month's first to
    # fourth such weekday, or its last, so those runs win a tie.
    gains[:7, (MONTH_STARTS[:, None] + [-7, 0, 7, 14, 21]) % DATES] *= 1 + 1e-6
    kind, first = map(int, np.unravel_index(gains.argmax(), gains.shape))
    return Holiday(first, first) if kind == 7 else Holiday(first, first + 6, kind, kind)
