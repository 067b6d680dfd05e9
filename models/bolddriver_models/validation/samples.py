"""Parts of a table that stand for the whole, at a cost that does not grow with it."""

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Rows

FEWEST_ROWS = 1_000
MOST_ROWS = 100_000
MOST_CELLS = 2**22


def at_random(count: int, most: int) -> Rows:
    """Rising places, the same each time. Even steps could fall in with a cycle, such as the hours."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def sample_rows(count: int, width: int) -> Rows:
    """For a table with `width` cells in a row."""
    return at_random(count, int(np.clip(MOST_CELLS // width, FEWEST_ROWS, MOST_ROWS)))


def elements_of(values: NDArray[np.generic]) -> NDArray[np.generic]:
    """[rows, elements], also for a column of single values."""
    return values.reshape(len(values), -1)
