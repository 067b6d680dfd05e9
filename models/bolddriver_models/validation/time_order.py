"""Tells whether a table's rows stand in the order of a date column, and where to cut them in time.

Rows in date order are usually a history whose future is to be predicted. A random split would then let the
model interpolate between neighbouring days, so such a table is validated on its latest rows. The thresholds
below are rules of thumb.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Times = Annotated[NDArray[np.float64], "rows"]
"""The time of each row. NaN is a *gap*, which is a missing date."""

FEWEST_DATES = 3
"""Fewer dates than this cannot show an order."""
MOST_GAPS = 0.2
"""A column with a larger share of gaps is not taken for the time of the rows."""
STEPS_ONE_WAY = 0.95
"""A *step* is a change of the time from one row to the next. This share of them must go in one direction."""
MANY_STEPS = 50
"""From this many steps on, chance is ruled out, and `MANY_STEPS_ONE_WAY` is enough."""
MANY_STEPS_ONE_WAY = 0.8
"""Several series of five dates each, one below the other, just reach this share."""
RANK_CORRELATION = 0.99
"""A log that is jumbled only locally still has this correlation between a row's place and its time's rank."""
MOST_ROWS_TO_RANK = 100_000
"""That correlation is measured on about this many evenly spaced rows at most."""


def is_in_order(times: Times) -> bool:
    """Tells whether the times rise or fall down the table. Several series one below the other count, and so
    does a slightly jumbled log.
    """
    dated = times[~np.isnan(times)]
    steps = np.sign(np.diff(dated))
    steps = steps[steps != 0]
    if len(dated) < (1 - MOST_GAPS) * len(times) or len(steps) < FEWEST_DATES - 1:
        return False
    enough = MANY_STEPS_ONE_WAY if len(steps) >= MANY_STEPS else STEPS_ONE_WAY
    if max(np.mean(steps > 0), np.mean(steps < 0)) >= enough:
        return True
    sample = dated[:: 1 + len(dated) // MOST_ROWS_TO_RANK]
    ranks = np.sort(sample).searchsorted(sample)
    return bool(ranks.any() and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) >= RANK_CORRELATION)


def cuts(times: Times, share: float, blocks: int) -> Annotated[NDArray[np.float64], "blocks"]:
    """Divides the latest `share` of the rows into blocks of about equal size, and gives the time at which
    each begins, from the earliest block on.

    Rows of one time stay together. Each block gets at least one time of its own, and one is left before the
    first block to train on, as far as there are enough.
    """
    distinct, counts = np.unique(times, return_counts=True)
    from_here_on = np.cumsum(counts[::-1])[::-1]
    # Indices into `distinct`, from the latest block backwards. The first only marks the end.
    places = [len(distinct)]
    for block in range(1, blocks + 1):
        nearest = int(np.argmin(np.abs(from_here_on - share * len(times) * block / blocks)))
        room_for_earlier = blocks - block + 1
        place = min(max(nearest, room_for_earlier), places[-1] - 1)
        places.append(max(0, place))
    return distinct[places[:0:-1]]
