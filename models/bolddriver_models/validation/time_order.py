"""Where to cut a table's rows in time, so that a given share of them lies after the cut."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

Times = Annotated[NDArray[np.float64], "rows"]
"""The time of each row. NaN is a *gap*, which is a missing date."""


def gaps_first(times: Times) -> Times:
    """Makes each gap the earliest time of all, so that its row always trains."""
    return np.nan_to_num(times, nan=-np.inf)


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
