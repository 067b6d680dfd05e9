"""What statistics are fitted to, and on which rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Mask, Rows, Truth
from ...validation.splits import Fold
from ..targets import TargetCode

PARTS = 10
MOST_OUTCOMES = 32
TAILS = (0.005, 0.995)


class Lesson(NamedTuple):
    outcomes: NDArray[np.float32]
    """[rows, outcomes]: the target as columns of mean 0 and deviation 1."""
    folds: list[Fold]
    parts: Rows
    """Each row's, below `PARTS`. Copies and groups share one."""
    may_teach: Mask
    is_ordered: bool = False

    def teachers(self, rows: Rows) -> Mask:
        chosen = np.zeros_like(self.may_teach)
        chosen[rows] = self.may_teach[rows]
        return chosen


def count_outcomes(outputs: int, *, classifies: bool) -> int:
    return 1 if classifies and outputs == 2 else min(outputs, MOST_OUTCOMES)


def outcomes_of(target: TargetCode, truth: Truth, training: Rows) -> NDArray[np.float64]:
    """A column for each class or value, or random mixtures of them where they are many. Not yet scaled."""
    if target.classes is None:
        values = target.encode(truth, "float64")
        return np.clip(values, *np.quantile(values[training], TAILS, axis=0)) @ _mixing(values.shape[1])
    by_class = np.array([[0.0], [1.0]]) if len(target.classes) == 2 else _mixing(len(target.classes))
    return by_class[truth[:, 0].astype(int)]


def _mixing(columns: int) -> NDArray[np.float64]:
    if columns <= MOST_OUTCOMES:
        return np.eye(columns)
    # A model that goes on must mix as its parent did, and only this generator's stream never changes.
    return np.random.RandomState(0).choice([-1.0, 1.0], (columns, MOST_OUTCOMES))
