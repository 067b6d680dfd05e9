"""Whether rows stand in the order of their dates, and where to cut them in time."""

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]

FEWEST_DATES = 3
MOST_GAPS = 0.2
STEPS_ONE_WAY = 0.95
MANY_STEPS = 50
MANY_STEPS_ONE_WAY = 0.8
"""Series of five dates each reach this, and so many steps in a random order do not."""
RANK_CORRELATION = 0.99
MOST_ROWS_TO_RANK = 100_000


def is_in_order(times: Times) -> bool:
    """Either way round. Series that follow each other count, and so does a log that is slightly jumbled."""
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


def cuts(times: Times, share: float, blocks: int) -> Times:
    """The times at which these even blocks of the latest `share` of the rows begin.

    Rows of one time stay together. Each block gets a time of its own, as far as there are enough.
    """
    distinct, counts = np.unique(times, return_counts=True)
    from_here_on = np.cumsum(counts[::-1])[::-1]
    places = [len(distinct)]
    for block in range(1, blocks + 1):
        nearest = int(np.argmin(np.abs(from_here_on - share * len(times) * block / blocks)))
        room_for_earlier = blocks - block + 1
        places.append(max(0, min(max(nearest, room_for_earlier), places[-1] - 1)))
    return distinct[places[:0:-1]]
