"""A few huge targets. Under the squared error they would outweigh all other rows together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells

from ..core.arrays import Truth
from ..core.findings import TrainingFinding

JUMP = 3
"""A long tail thins out by degrees. Outliers lie beyond a gap, this many times as far out as all others."""
JUMP_IF_MOSTLY_ONE_VALUE = 100
"""Where most amounts are 0, the few largest make up much of the total, which pulling them in would bias."""
FEWEST_ROWS = 50
FEWEST_FOR_A_PATTERN = 3


def pull_in(truth: Truth, inputs: Sequence[Cells]) -> Truth:
    """Outliers are brought as near to the median as the farthest other value, unless an input marks them."""
    pulled = truth
    for place, values in enumerate(truth.T):
        median = np.median(values)
        distances = np.abs(values - median)
        reach = _reach(distances)
        is_outlier = distances > reach
        if is_outlier.any() and not any(_marks(cells, is_outlier) for cells in inputs):
            pulled = truth.copy() if pulled is truth else pulled
            pulled[is_outlier, place] = np.clip(values[is_outlier], median - reach, median + reach)
    return pulled


def outlier_findings(truth: Truth, pulled: Truth) -> list[Finding]:
    rows = int(np.sum(np.any(pulled != truth, axis=1)))
    if not rows:
        return []
    farthest = np.argmax(np.abs(pulled - truth))
    detail = (
        f"In {rows:,} {'row' if rows == 1 else 'rows'} the target is over {JUMP} times as far from the "
        f"median as in all others. Training takes {truth.flat[farthest]:g}, the farthest, for "
        f"{pulled.flat[farthest]:g}. The metrics use the true values, so these rows dominate the `rmse`."
    )
    return [TrainingFinding.HUGE_TARGETS.finding(detail)]


def _reach(distances: NDArray[np.float64]) -> float:
    """The last distance before the first jump among the farthest hundredth, or the farthest five."""
    if len(distances) < FEWEST_ROWS:
        return np.inf
    farthest = np.sort(distances)[-1 - max(5, len(distances) // 100) :]
    if farthest[0] == 0:
        return np.inf  # The rare values are all that there is to learn.
    jump = JUMP if np.median(distances) > 0 else JUMP_IF_MOSTLY_ONE_VALUE
    before_jumps = farthest[:-1][farthest[1:] > jump * farthest[:-1]]
    return float(before_jumps.min(initial=np.inf))


def _marks(cells: Cells, is_outlier: NDArray[np.bool_]) -> bool:
    """Whether the outliers are at least half of the rows in their categories, or in their range of a number.

    Then they can be learned. Dates do not count, since bad values often come in a run, and no run returns.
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
