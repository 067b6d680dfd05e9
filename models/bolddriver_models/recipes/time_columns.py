"""Finds the date by which a table's rows should be split, if it has one.

That is a date with which the target moves, by the test in `validation/time_dependence.py`. The test looks at
the table as a whole. So neither the order of its rows nor the job's choice of inputs has a say.

One kind of date passes the test and is still not the time of its row. A salary falls with the date of hiring,
and churn rises with the date of the first order, because both depend on tenure. The next rows to predict will
have dates from all over the past, as random folds do. The target alone cannot tell such a *milestone* from a
trend, so there are two other signs:

- The column's name.
- A second date that ends what the first began, as a claim is settled after it was reported. Where the table
  holds only what has ended, its latest beginnings are the short cases, and no sample of what is to come.

Neither counts if the table has one row for each date, as a count of sign-ups by day has.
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
from ..validation.splits import has_value
from ..validation.time_dependence import MOST_SIGNALS, STANDARD_ERRORS, is_calendar, movement, signals_of
from ..validation.time_order import Times

FEWEST_DATES = 3
"""Fewer dates than this cannot show a movement."""
MOST_GAPS = 0.2
"""A column with a larger share of gaps is not taken for the time of the rows."""
ENDS_LATER = 0.95
"""A date may end what another began if it is no earlier in this share of the rows."""
SHRINKING = 0.1
"""Without a cut-off, durations and their beginnings do not correlate. With one, they correlate negatively by
at least this, and by more than chance allows. Both numbers are rules of thumb."""
# A request waits for the test, so these bound its time.
MOST_DATE_COLUMNS = 6
MOST_OTHER_COLUMNS = 30
MOST_ROWS = 100_000


class TimeColumns(NamedTuple):
    """The date columns with which the target moves, the strongest first."""

    times: list[str]
    """These may tell when a row happened."""
    milestones: list[str]
    """These begin a tenure or another duration, as the day of joining does."""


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

    strengths, of_series = {}, set()
    for date in dates:
        dated = rows[~np.isnan(table[date].values[rows])]
        times = table[date].values[dated]
        if len(dated) < (1 - MOST_GAPS) * len(rows) or len(np.unique(times)) < FEWEST_DATES:
            continue
        beside = {name: table[name].take(dated) for name in others}
        if strength := _movement(times, [table[name].take(dated) for name in targets[:MOST_SIGNALS]], beside):
            strengths[date] = strength
            if _has_a_row_for_each_date(times, beside):
                of_series.add(date)

    ranked = sorted(strengths, key=strengths.__getitem__, reverse=True)
    ends = [table[date].values[rows] for date in dates if date not in strengths]
    milestones = [
        date
        for date in ranked
        if date not in of_series
        and (is_named_like_milestone(date) or any(_is_cut_off(table[date].values[rows], end) for end in ends))
    ]
    return TimeColumns([date for date in ranked if date not in milestones], milestones)


def counted_rows(read: Callable[[str], Cells], targets: Sequence[str], weights: str | None) -> Mask:
    """Flags the rows that training keeps: those with any target, and with a weight above 0."""
    counts = np.logical_or.reduce([has_value(read(name)) for name in targets])
    return counts if weights is None else counts & (read(weights).values > 0)


def _movement(times: Times, targets: list[Cells], others: Table) -> float:
    """Tests each target on the rows that have it. Those with the same gaps, or none, are tested together."""
    by_gaps: dict[bytes, list[Cells]] = {}
    for cells in targets:
        by_gaps.setdefault(has_value(cells).tobytes(), []).append(cells)
    strengths = [0.0]
    for alike in by_gaps.values():
        known = has_value(alike[0])
        if len(np.unique(times[known])) >= FEWEST_DATES:
            signals = np.concatenate([signals_of(cells.take(known)) for cells in alike])
            beside = {name: cells.take(known) for name, cells in others.items()}
            strengths.append(movement(times[known], signals, beside))
    return max(strengths)


def _sample(table: Table, rows: Rows) -> Rows:
    """Keeps at most `MOST_ROWS` of these rows. Their contents choose and order them, and not their places."""
    digests = digest_rows(table, list(table), np.zeros((len(next(iter(table.values())).values), 1)))
    return rows[np.argsort(digests[rows])[:MOST_ROWS]]


def _is_cut_off(starts: Times, ends: Times) -> bool:
    """Tells whether these are the two ends of durations that get shorter the later they start."""
    is_known = ~np.isnan(starts + ends)
    if is_known.mean() < 1 - MOST_GAPS:
        return False
    starts, ends = starts[is_known], ends[is_known]
    durations = ends - starts
    # An unrelated date that lies far ahead would pass the other tests, so the two must overlap.
    if np.mean(durations >= 0) < ENDS_LATER or np.median(ends) > starts.max() or not np.ptp(durations):
        return False
    least = max(SHRINKING, STANDARD_ERRORS / np.sqrt(len(starts)))
    return bool(np.ptp(starts) and np.corrcoef(starts, durations)[0, 1] < -least)


def _has_a_row_for_each_date(times: Times, table: Table) -> bool:
    """Tells whether the rows are one or more series over a calendar."""
    if not is_calendar(times):
        return False
    series = number_series(table, find_series(times, table), len(times))
    cells = len(np.unique(np.column_stack([series, times]), axis=0))
    return cells >= UNIQUE_SHARE * len(times)
