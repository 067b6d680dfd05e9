"""What target statistics are fitted to, and which rows each of them may learn from.

A statistic such as "the mean target of this shop" needs a target that is a number. So the target is first
turned into *outcomes*, which are columns of numbers: the values of a regression, one 0/1 column for two
classes, or a 0/1 column for each class.

A row's statistics must not learn from its own target. So the training rows of each of the job's *outer* folds
are dealt into *inner* folds, and each of those gets statistics from the others (see `cross_fitting.py`).
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Mask, Numbering, Rows, RowWeights, Truth
from ...core.known_cells import mean_of_known, over_known_cells
from ...validation.splits import Fold
from ..targets import TargetCode

Outcomes = Annotated[NDArray[np.floating], "rows outcomes"]
"""The target as columns of numbers."""

RowStatistics = Annotated[NDArray[np.floating], "rows statistics"]
"""The value of each target statistic in each row."""

INNER_FOLDS = 10
"""Into how many inner folds the training rows are dealt. With ten, a row's statistics come from nine tenths
of the rows, and so look much like those of new rows.
"""
MOST_OUTCOMES = 32
"""A target with more columns is projected onto this many, which bounds the size of the tables."""
TAILS = (0.005, 0.995)
"""A regression's target is clipped to these quantiles, so that no huge value dominates a mean."""


class FittingRows(NamedTuple):
    """The outcomes of all rows of a job, and the folds that cross-fitting must respect."""

    outcomes: Outcomes
    """They are standardised, so each column has a mean near 0 and a standard deviation near 1."""
    weights: RowWeights
    """The rows' weights, scaled so that a training row has about 1 on average."""
    folds: list[Fold]
    """The outer folds: which rows each network trains on, and which rows judge it."""
    inner_folds: Numbering
    """Each row's inner fold. Copies of a row and rows of one group share one, or they would give each other's
    target away.
    """
    may_use: Mask
    """False for a row that no statistic may learn from, as the parent model's tables have counted it."""
    is_ordered: bool = False
    """Whether the outer folds follow each other in time."""

    def usable(self, rows: Rows) -> Mask:
        """Gives a mask over all rows, which is true for those of `rows` that a statistic may learn from."""
        return self.may_use & np.isin(np.arange(len(self.may_use)), rows)


def count_outcomes(outputs: int, *, classifies: bool) -> int:
    """Tells how many outcomes a target with this many classes or values has."""
    return 1 if classifies and outputs == 2 else min(outputs, MOST_OUTCOMES)


def outcomes_of(target: TargetCode, truth: Truth, training: Rows) -> Outcomes:
    """Turns the target into outcomes, which are not yet standardised. Only the `training` rows set the
    clipping.

    A gap in one of several targets becomes that target's mean. So it draws a statistic towards the mean,
    as the smoothing of a rare category does, and favours neither direction.
    """
    if target.classes is None:
        values = np.asarray(target.encode(truth, "float64"), np.float64)
        if not target.labels:  # Clipping would wipe out a rare label.
            tails = over_known_cells(lambda known, _: np.quantile(known, TAILS, axis=0), values[training])
            values = np.clip(values, *tails)
        return np.where(np.isnan(values), mean_of_known(values[training]), values) @ _mixing(values.shape[1])
    by_class = np.array([[0.0], [1.0]]) if len(target.classes) == 2 else _mixing(len(target.classes))
    return by_class[truth[:, 0].astype(int)]


def _mixing(columns: int) -> Annotated[NDArray[np.float64], "columns outcomes"]:
    """Gives the matrix that maps so many columns to outcomes: the identity, or a random projection if they
    are too many.
    """
    if columns <= MOST_OUTCOMES:
        return np.eye(columns)
    # With `init_from` a model must project as its parent did, and NumPy keeps only this generator stable.
    return np.random.RandomState(0).choice([-1.0, 1.0], (columns, MOST_OUTCOMES))
