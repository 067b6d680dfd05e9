"""The windows of `validation.horizon`: stretches of equal length in time, the last ending at the last row.

A window holds its end and not its start. So with daily rows `P28D` holds the last 28 days, and with monthly
rows `P3M` holds the last three months:

    time ->   [ always trains ........ ]( window 1 ]( window 2 ]
                                                                ^ the last row
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..spec.durations import Duration
from .time_order import Times

ROUNDING = 1e-9
"""A number this near to a window's start, as a share of the horizon, counts as on it. Tenths need that."""
DAY = 86_400


class HorizonError(ValueError):
    """The rows do not fill the windows, or leave nothing before them. The message is for the person."""


def window_starts(
    times: Times, horizon: str | float, windows: int
) -> Annotated[NDArray[np.float64], "windows"]:
    """Gives the earliest of these times in each window. A row without a time is at minus infinity.

    Raises `HorizonError` if a window has no row. The caller checks that some row lies before the first.
    """
    distinct = np.unique(times)
    last = distinct[-1]
    bounds = [_before(last, horizon, steps) for steps in range(windows, 0, -1)]
    firsts = distinct.searchsorted(bounds, "right")
    if empty := np.flatnonzero(np.diff(firsts, append=len(distinct)) == 0).tolist():
        raise HorizonError(
            f"With a `horizon` of {horizon}, window {empty[0] + 1} of {windows} has no row that can judge. "
            "Choose a longer horizon if the rows are further apart, or else fewer `folds`."
        )
    return distinct[firsts]


def _before(time: float, horizon: str | float, steps: int) -> float:
    """Goes back from a time by so many horizons."""
    if not np.isfinite(time):
        return time
    if not isinstance(horizon, str):
        return time - horizon * (steps - ROUNDING)
    months, seconds = Duration.parse(horizon)
    return _months_before(time, months * steps) - seconds * steps


def _months_before(time: float, months: int) -> float:
    """Goes back by calendar months. The last day of a month leads to the last day of another."""
    day = np.datetime64(int(time // DAY), "D")
    month = day.astype("datetime64[M]")
    first, following = (month - months + np.arange(2)).astype("datetime64[D]")
    is_last_day = (day + 1).astype("datetime64[M]") != month
    earlier = following - 1 if is_last_day else min(first + (day - month), following - 1)
    return float(earlier.astype(np.int64)) * DAY + time % DAY
