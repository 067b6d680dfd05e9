"""A few huge targets. Under the squared error they would outweigh all other rows together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from .targets import Truth

JUMP = 3
"""A long tail thins out by degrees. Outliers lie beyond a gap, this many times as far out as all others."""
JUMP_IF_MOSTLY_ONE_VALUE = 100
"""Where most amounts are 0, the few largest make up much of the total, which pulling them in would bias."""
FEWEST_ROWS = 50
FEWEST_FOR_A_PATTERN = 3


def pull_in(truth: Truth, inputs: Sequence[NDArray[np.number]]) -> Truth:
    """Outliers are brought as near to the median as the farthest other value, unless an input marks them."""
    pulled = truth
    for place, values in enumerate(truth.T):
        median = np.median(values)
        distances = np.abs(values - median)
        reach = _reach(distances)
        is_outlier = distances > reach
        if is_outlier.any() and not any(_marks(column, is_outlier) for column in inputs):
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


def _marks(column: NDArray[np.number], is_outlier: NDArray[np.bool_]) -> bool:
    """Whether the outliers are at least half of the rows in some range of it. Then they can be learned."""
    own = column[is_outlier]
    in_range = int(np.sum((own.min() <= column) & (column <= own.max())))
    return FEWEST_FOR_A_PATTERN <= len(own) <= in_range <= 2 * len(own)
