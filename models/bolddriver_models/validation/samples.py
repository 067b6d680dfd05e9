"""Fixed random samples of a table's rows, for summaries whose cost must not grow with the table.

The histograms for drift, the background rows for explanations and the tests for feature selection use them.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Rows, RowWeights

FEWEST_SAMPLED_ROWS = 1_000
MOST_SAMPLED_ROWS = 100_000
SAMPLED_CELLS = 2**22
"""A sample has about this many cells, but a count of rows between the two limits above."""


def at_random(count: int, most: int) -> Rows:
    """Draws at most `most` of the indices below `count`, in rising order, and the same ones each time.

    Every n-th row would be simpler, but could fall in step with a cycle in the table, such as the hours of
    the day.
    """
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def by_weight(rows: Rows, weights: RowWeights, count: int) -> Rows:
    """Draws `count` of these rows in random order, so that their plain mean is the weighted mean of all.

    `weights` has an entry for each of `rows`, which must come in random order. A heavy row may be drawn
    several times. This is systematic resampling: evenly spaced points fall on the weights, laid end to end.
    Rows of equal weight need none of that, so then it gives just the first `count`.
    """
    if not np.ptp(weights):
        return rows[:count]
    ends = np.cumsum(weights)
    drawn = rows[ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])]
    return np.random.default_rng(0).permutation(drawn)


def sample_rows(count: int, width: int) -> Rows:
    """Draws as many of `count` rows as suits a table with `width` cells in a row."""
    return at_random(count, int(np.clip(SAMPLED_CELLS // width, FEWEST_SAMPLED_ROWS, MOST_SAMPLED_ROWS)))


def elements_of(values: NDArray[np.generic]) -> Annotated[NDArray[np.generic], "rows elements"]:
    """Flattens each row's cell, so that single values and arrays both give a column with two axes."""
    return values.reshape(len(values), -1)
