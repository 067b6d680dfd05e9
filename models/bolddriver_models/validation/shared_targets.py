"""Measures whether the rows of each group have the same target, by more than chance would give.

The measure is the variance of the target within the groups, over its variance among all rows. It is 1 if the
groups mean nothing, and 0 if each group has a single target. One minus it is the intraclass correlation.

For classes, the variance is the chance that two rows differ. So a rare class does not pass merely because
most groups lack it. A regression's target is replaced by its ranks, so that a few huge groups cannot hide how
much the others vary.
"""

from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Numbering, RowValues, Truth

# These are rules of thumb.
MOST_VARIANCE_OF_CLASSES = 0.2
"""This allows for about one row in twenty with another class than its group's, if two classes are even."""
MOST_VARIANCE_OF_VALUES = 0.08
"""This allows for noise whose standard deviation is about a quarter of the target's."""
MOST_TARGETS = 8
"""Of a regression's target columns, at most this many evenly spaced ones are looked at."""


class ComparableTargets(NamedTuple):
    """The targets of some rows, in the form in which their variance is taken."""

    values: Annotated[NDArray[np.float64], "targets rows"]
    """These are the indices of the classes, or a regression's ranks. A gap is NaN."""
    are_classes: bool

    @classmethod
    def of(cls, truth: Truth, *, are_classes: bool) -> Self:
        columns = truth.T[:: 1 + (truth.shape[1] - 1) // MOST_TARGETS]
        return cls(columns if are_classes else np.array([*map(_ranks_of_known, columns)]), are_classes)

    def are_shared_within(self, groups: Numbering) -> bool:
        """Tells whether the rows of each group share every target. Groups of one row have no say."""
        variance = _class_variance if self.are_classes else _value_variance
        most = MOST_VARIANCE_OF_CLASSES if self.are_classes else MOST_VARIANCE_OF_VALUES
        is_any_repeated = False
        for values in self.values:
            known = ~np.isnan(values)
            values, own = values[known], groups[known]
            if (is_repeated := np.bincount(own)[own] > 1).any():
                is_any_repeated = True
                if variance(values[is_repeated], own[is_repeated]) > most * variance(
                    values, np.zeros_like(own)
                ):
                    return False
        return is_any_repeated


def _ranks_of_known(values: RowValues) -> RowValues:
    """Ranks the values that are not gaps among themselves."""
    ranked, known = values.copy(), ~np.isnan(values)
    ranked[known] = ranks(values[known])
    return ranked


def ranks(values: RowValues) -> RowValues:
    """Gives each value's rank, from 0 to 1. Equal values share the mean of their ranks."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places] / len(values)


def deviations(values: RowValues, groups: Numbering) -> RowValues:
    """Gives how far each value lies from the mean of its group."""
    return values - np.bincount(groups, values)[groups] / np.bincount(groups)[groups]


def _value_variance(values: RowValues, groups: Numbering) -> float:
    """Estimates the variance within a group, pooled over all groups."""
    freedom = len(groups) - np.count_nonzero(np.bincount(groups))
    return float(np.sum(deviations(values, groups) ** 2) / freedom)


def _class_variance(classes: RowValues, groups: Numbering) -> float:
    """Estimates the chance that two rows of one group differ in class, pooled over all groups."""
    count = int(classes.max()) + 1
    pairs, rows = np.unique(groups * count + classes.astype(np.intp), return_counts=True)
    sizes = np.bincount(groups)
    return float(
        (len(groups) - np.sum(rows**2 / sizes[pairs // count])) / (len(groups) - np.count_nonzero(sizes))
    )
