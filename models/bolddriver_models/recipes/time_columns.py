"""Finds the date by which a table's rows should be split, if it has one.

That is a date with which the target moves, by the test in `validation/time_dependence.py`. The test looks at
the table as a whole. So neither the order of its rows nor the job's choice of inputs has a say.

One kind of date passes the test and is still not the time of its row. A salary falls with the date of hiring,
and churn rises with the date of the first order, because both depend on tenure. The next rows to predict will
have dates from all over the past, as random folds do. No statistic tells that from a trend, so the column's
name decides, unless the table has one row for each such date, as a count of sign-ups by day has.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from bolddriver_answers.datasets import Column
from bolddriver_tables.columns.names import is_named_like_milestone
from bolddriver_tables.table import Cells, Table

from ..core.arrays import Mask, Rows
from ..validation.seen import digest_rows
from ..validation.series import UNIQUE_SHARE, find_series, number_series
from ..validation.time_dependence import is_calendar, movement, signals_of
from ..validation.time_order import Times

FEWEST_DATES = 3
"""Fewer dates than this cannot show a movement."""
MOST_GAPS = 0.2
"""A column with a larger share of gaps is not taken for the time of the rows."""
# A request waits for the test, so these bound its time.
MOST_DATE_COLUMNS = 6
MOST_OTHER_COLUMNS = 30
MOST_ROWS = 100_000


class TimeColumns(NamedTuple):
    """The date columns with which the target moves, the strongest first."""

    times: list[str]
    """These may tell when a row happened."""
    milestones: list[str]
    """These are named like a fact about a customer or an employee, such as the day of joining."""


def find_time_columns(
    columns: Sequence[Column], read: Callable[[str], Cells], targets: Sequence[str], weights: str | None
) -> TimeColumns:
    """Tests the table's date columns. `read` gives a column's cells, and `weights` names the row weights."""
    rest = [column for column in columns if column.name not in targets]
    dates = [each.name for each in rest if each.type == "date" and each.distinct >= FEWEST_DATES]
    dates = sorted(dates, key=is_named_like_milestone)[:MOST_DATE_COLUMNS]
    if not dates:
        return TimeColumns([], [])
    # The categories come first, since they name the series.
    others = [each.name for kind in ("category", "number") for each in rest if each.type == kind]
    others = [name for name in others if name != weights][:MOST_OTHER_COLUMNS]
    table = {name: read(name) for name in (*dates, *targets, *others)}
    rows = _sample(table, np.flatnonzero(counted_rows(read, targets, weights)))

    strengths, milestones = {}, set()
    for date in dates:
        dated = rows[~np.isnan(table[date].values[rows])]
        times = table[date].values[dated]
        if len(dated) < (1 - MOST_GAPS) * len(rows) or len(np.unique(times)) < FEWEST_DATES:
            continue
        signals = np.concatenate([signals_of(table[name].take(dated)) for name in targets])
        beside = {name: table[name].take(dated) for name in others}
        if strength := movement(times, signals, beside):
            strengths[date] = strength
            if is_named_like_milestone(date) and not _has_a_row_for_each_date(times, beside):
                milestones.add(date)
    ranked = sorted(strengths, key=strengths.__getitem__, reverse=True)
    return TimeColumns(
        [date for date in ranked if date not in milestones], [date for date in ranked if date in milestones]
    )


def counted_rows(read: Callable[[str], Cells], targets: Sequence[str], weights: str | None) -> Mask:
    """Flags the rows that training keeps: those with every target, and with a weight above 0."""
    counts = np.logical_and.reduce([_has_value(read(name)) for name in targets])
    return counts if weights is None else counts & (read(weights).values > 0)


def _has_value(cells: Cells) -> Mask:
    """Returns which rows are not gaps. A column of words holds an index into its `spellings` for each row."""
    if cells.spellings:
        return np.array([bool(cells.category(each)) for each in cells.spellings])[cells.values]
    return ~np.isnan(cells.values.reshape(len(cells.values), -1).sum(axis=1))


def _sample(table: Table, rows: Rows) -> Rows:
    """Keeps at most `MOST_ROWS` of these rows. Their contents choose and order them, and not their places."""
    digests = digest_rows(table, list(table), np.zeros((len(next(iter(table.values())).values), 1)))
    return rows[np.argsort(digests[rows])[:MOST_ROWS]]


def _has_a_row_for_each_date(times: Times, table: Table) -> bool:
    """Tells whether the rows are one or more series over a calendar."""
    series = number_series(table, find_series(times, table), len(times))
    cells = len(np.unique(np.column_stack([series, times]), axis=0))
    return is_calendar(times) and cells >= UNIQUE_SHARE * len(times)
