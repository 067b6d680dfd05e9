"""Tests whether a target moves with a date: whether rows of neighbouring dates have more alike targets.

If they have, a random split flatters the model. It can read a validation row's level off the training rows of
the days around it, which it will not have for the future. A trend, a level that wanders and a season all show
in this one way.

The measure is a serial correlation. The target is standardised, and summed for each date. Each date's sum is
multiplied by those of the next few dates, the *window*. Without any dependence these products average 0, and
their squares tell how far their total may stray by chance. Two rows of the same date are never paired, since
they may be one customer's, whose date of birth they share. A narrow window finds fast movement, and a wide
one a slow drift under much noise, so several are tried.

Movement can hide behind what else drives the target. So it is looked for three times:

1. In the target itself.
2. In what a simple additive model of the other columns leaves unexplained.
3. Within each series of a panel, whose levels may wander independently and cancel out.

Nothing here depends on the order of the rows.
"""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells, Table

from ..core.arrays import Numbering, RowValues
from .samples import elements_of
from .series import FEWEST_ROWS_IN_A_SERIES, find_series, number_series, number_values
from .shared_targets import ranks
from .time_order import Times

Signals = Annotated[NDArray[np.float64], "signals rows"]
"""The targets as numbers: each one's ranks, or a 0 or 1 for each of its commonest classes."""

STANDARD_ERRORS = 4.5
"""A correlation counts if it is so many standard errors from 0. That is strict, as many are tried."""
LEAST_CORRELATION = 0.02
"""A weaker correlation is ignored however sure it is. It flatters an RMSE by about 1% at most."""
MOST_CLASSES = 5
"""Only the commonest classes are tested, which bounds both the time and the chances of a false alarm."""
FEW_NUMBERS = 20
"""A target with at most so many different numbers may hold classes."""
MOST_SIGNALS = 10
"""Likewise, only the first few of many targets are tested."""
FEW_DATES = 30
"""Fewer dates than this, if evenly spaced, are periods such as months. They are too few to correlate, so any
difference between their levels counts as movement."""
BACKFITTING_PASSES = 2
"""How often the additive model goes through the columns."""


def movement(times: Times, targets: Signals, others: Table) -> float:
    """Gives the strongest serial correlation of the targets that chance cannot explain, or 0 if it is weak.

    `others` has the table's other numbers and categories. No time may be missing.
    """
    distinct, dates = np.unique(times, return_inverse=True)
    are_periods = len(distinct) < FEW_DATES and is_calendar(times)
    series = number_series(others, find_series(times, others), len(times))
    one_series = np.zeros(len(times), np.intp)
    found = [0.0]
    for target in targets[:MOST_SIGNALS]:
        for values in (target, _unexplained(target, others)):
            found += _serial_correlations(values, dates, one_series)
            if are_periods:
                found += _correlation_within_dates(values, dates)
            if series.any():
                found += _serial_correlations(values, dates, series)
    return max(found) if max(found) >= LEAST_CORRELATION else 0.0


def signals_of(cells: Cells) -> Signals:
    """Turns a target without gaps into numbers. Ranks keep a few huge values from deciding the test.

    A few different numbers may be classes or amounts. They are tested as both, so the task has no say.
    """
    signals: list[RowValues] = []
    if not cells.spellings:
        signals += map(ranks, elements_of(cells.values).T[:MOST_SIGNALS])
    classes = number_values(cells)
    if cells.spellings or 2 <= classes.max() < FEW_NUMBERS:
        commonest = np.argsort(-np.bincount(classes), kind="stable")
        # The last class follows from the others.
        signals += [(classes == each).astype(float) for each in commonest[:-1][:MOST_CLASSES]]
    return np.reshape(signals, (-1, len(classes)))


def is_calendar(times: Times) -> bool:
    """Tells whether most of the distinct times are evenly spaced, as days, working days or months are."""
    steps = np.diff(np.unique(times))
    # Months differ in length by a tenth, and one step in five between working days spans a weekend.
    return bool(len(steps) and np.mean(np.abs(steps / np.median(steps) - 1) < 0.15) >= 0.75)


def _serial_correlations(values: RowValues, dates: Numbering, series: Numbering) -> Iterator[float]:
    """Yields the correlation between neighbouring dates of a series, for each window in which it is sure."""
    values = _standardised(values, series)
    # A *cell* is one date of one series. The cells are sorted by series, and then by date.
    keys, cells = np.unique(series * (dates.max() + 1) + dates, return_inverse=True)
    owners = keys // (dates.max() + 1)
    sums, rows = np.bincount(cells, values), np.bincount(cells).astype(float)
    lengths = np.bincount(owners)
    ends = np.cumsum(lengths)[owners]
    # Centring a series makes the product of any two of its cells this much too low on average.
    bias = (np.bincount(owners, sums**2) / np.maximum(lengths * (lengths - 1), 1))[owners]
    following = np.arange(1, len(sums) + 1)

    def paired(each: NDArray[Any], last: Numbering) -> float:
        """Sums the products of each cell's value with those of the cells that follow it, up to `last`."""
        totals = np.append(0, np.cumsum(each))
        return float(each @ (totals[last] - totals[following]))

    window = 1
    while window <= max(1, lengths.max() // 4):
        last = np.minimum(following + window, ends)
        total = paired(sums, last) + bias @ (last - following)
        # Only next-door dates can depend on each other by swinging apart, as stock does after a large order.
        total = abs(total) if window == 1 else total
        if total > STANDARD_ERRORS * np.sqrt(max(paired(sums**2, last), 1.0)):
            yield total / paired(rows, last)
        window *= 2


def _correlation_within_dates(values: RowValues, dates: Numbering) -> Iterator[float]:
    """Yields the correlation between two rows of the same date, if it is sure."""
    values = _standardised(values, np.zeros_like(dates))
    rows = np.bincount(dates).astype(float)
    sums, squares, fourths = (np.bincount(dates, values**power) for power in (1, 2, 4))
    total, variance = np.sum(sums**2 - squares) / 2, np.sum(squares**2 - fourths) / 2
    # With few dates the total is skewed, as a chi-squared is, so the bar is higher.
    if total > 1.5 * STANDARD_ERRORS * np.sqrt(max(variance, 1.0)):
        yield float(total / (rows @ (rows - 1) / 2))


def _standardised(values: RowValues, series: Numbering) -> RowValues:
    """Gives each series a mean of 0 and a variance of 1. One that varies only by rounding becomes 0."""
    centred = values - _means(values, series)
    deviations = np.sqrt(_means(centred**2, series))
    return np.divide(centred, deviations, out=np.zeros_like(centred), where=deviations > 1e-9)


def _unexplained(target: RowValues, others: Table) -> RowValues:
    """Takes each column's effect out of the target in turn, which is called backfitting.

    A category's effect is its mean. A number's is a straight line in its ranks.
    """
    effects: list[Numbering | RowValues] = []
    for cells in others.values():
        if not cells.spellings:
            effects.append(_standardised(ranks(cells.values), np.zeros(len(target), np.intp)))
        elif (values := number_values(cells)).max() < len(target) / FEWEST_ROWS_IN_A_SERIES:
            effects.append(values)
    left = target - target.mean()
    for column in effects * BACKFITTING_PASSES:
        is_category = column.dtype.kind == "i"
        left = left - (_means(left, column) if is_category else column * np.mean(column * left))
    return left


def _means(values: RowValues, groups: NDArray[np.generic]) -> RowValues:
    """Gives each row the mean of its group."""
    numbers = groups.astype(np.intp, copy=False)
    return (np.bincount(numbers, values) / np.maximum(np.bincount(numbers), 1))[numbers]
