"""Keeps a few huge targets, such as typing errors, from wrecking a regression.

Under the squared error, one target that is a thousand times too large outweighs all other rows together. So
for training, such outliers are pulled in to the distance of the farthest ordinary value. The metrics still
use the true values.

Two things must not be mistaken for outliers. A long tail thins out by degrees, so only values beyond a clear
*jump* count. And large values that an input explains, such as the prices of one luxury brand, are there to be
learned. The thresholds are rules of thumb.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.figures import figure
from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells
from bolddriver_tables.wording import count

from ..core.arrays import Truth
from ..core.findings import TrainingFinding
from ..core.known_cells import differs

JUMP = 3
"""Outliers lie over this many times as far from the median as all other values."""
JUMP_IF_MOSTLY_ONE_VALUE = 100
"""This replaces `JUMP` where most targets are one value, such as claims of 0. The few largest then make up
much of the total, and pulling them in would bias it.
"""
FEWEST_ROWS_FOR_OUTLIERS = 50
"""A smaller table does not show what is ordinary."""
FEWEST_FOR_A_PATTERN = 3
"""An input explains outliers only if at least this many of them share its value or range."""


def pull_in(truth: Truth, inputs: Sequence[Cells]) -> Truth:
    """Clips the outliers of each target column, unless one of the `inputs` explains them. If nothing is
    clipped, it gives the very same array.
    """
    pulled = truth
    for place, values in enumerate(truth.T):
        if not (known := ~np.isnan(values)).any():
            continue
        median = np.median(values[known])
        distances = np.abs(values - median)
        reach = _reach(distances[known])
        is_outlier = distances > reach
        if is_outlier.any() and not any(_explains(cells, is_outlier) for cells in inputs):
            pulled = truth.copy() if pulled is truth else pulled
            pulled[is_outlier, place] = np.clip(values[is_outlier], median - reach, median + reach)
    return pulled


def outlier_findings(truth: Truth, pulled: Truth) -> list[Finding]:
    """Words the finding about the targets that were pulled in, if any were."""
    rows = int(np.sum(np.any(differs(pulled, truth), axis=1)))
    if not rows:
        return []
    farthest = np.nanargmax(np.abs(pulled - truth))
    detail = (
        f"In {count(rows, 'row')} the target is over {JUMP} times as far from the "
        f"median as in all others. Training takes {figure(truth.flat[farthest], 6)}, the farthest, for "
        f"{figure(pulled.flat[farthest], 6)}. "
        "The metrics use the true values, so these rows dominate the `rmse`."
    )
    return [TrainingFinding.HUGE_TARGETS.finding(detail)]


def _reach(distances: NDArray[np.float64]) -> float:
    """Gives the distance from the median of the farthest ordinary value, or infinity if all are ordinary.

    Only the farthest hundredth of the values, or the farthest five if that is more, can be outliers. Going
    outwards through those, the ordinary ones end at the first jump.
    """
    if len(distances) < FEWEST_ROWS_FOR_OUTLIERS:
        return np.inf
    farthest = np.sort(distances)[-1 - max(5, len(distances) // 100) :]
    if farthest[0] == 0:
        return np.inf  # Nearly all targets are one value, so the others are all that there is to learn.
    jump = JUMP if np.median(distances) > 0 else JUMP_IF_MOSTLY_ONE_VALUE
    before_jumps = farthest[:-1][farthest[1:] > jump * farthest[:-1]]
    return float(before_jumps.min(initial=np.inf))


def _explains(cells: Cells, is_outlier: NDArray[np.bool_]) -> bool:
    """Tells whether this input explains the outliers, by picking out rows of which they are at least half.

    A category picks the rows that share a value with an outlier. A number picks those between the least and
    the greatest value that the outliers have. Dates never explain: bad values often come on consecutive days,
    and those days will not return.
    """
    own = cells.values[is_outlier]
    if cells.spellings:
        is_alike = np.isin(cells.values, own)
        fewest = np.unique(own, return_counts=True)[1].min()
    elif cells.type == "number":
        is_alike = (own.min() <= cells.values) & (cells.values <= own.max())
        fewest = len(own)
    else:
        return False
    return bool(fewest >= FEWEST_FOR_A_PATTERN and len(own) <= is_alike.sum() <= 2 * len(own))
