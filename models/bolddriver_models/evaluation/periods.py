"""Cuts the rows that judge a split by time into periods, to show how much the score varies between them.

Errors in time come in spells, such as a stormy month. So the next period's error may differ from the score by
far more than the count of rows suggests, and the spread between past periods is the best hint of how much.
"""

import numpy as np

from bolddriver_tables.table import Cells

from ..core.arrays import Numbering
from ..validation.time_order import Times

MOST_PERIODS = 4
FEWEST_ROWS_IN_A_PERIOD = 5
"""A short window gets fewer periods, with about so many rows each at least. Both are rules of thumb."""


def number_periods(times: Times) -> Numbering:
    """Gives each row's period, from 0. They have about equally many rows, and those of one time share one."""
    count = max(1, min(MOST_PERIODS, len(times) // FEWEST_ROWS_IN_A_PERIOD))
    starts = np.unique(np.sort(times)[np.arange(count) * len(times) // count])
    return starts.searchsorted(times, "right") - 1


def span_of(cells: Cells) -> dict[str, str | float]:
    """Gives the first and the last of these times as `start` and `end`. Dates are written as in ISO 8601."""
    times = cells.values[~np.isnan(cells.values)]
    if not len(times):
        return {}
    ends = np.array([times.min(), times.max()])
    if cells.type == "date":
        unit = "s" if np.any(times % 86_400) else "D"
        ends = ends.astype(np.int64).astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(str)
    return dict(zip(("start", "end"), ends.tolist(), strict=True))
