"""Statistics of targets that have gaps.

With several targets, a row is kept if any one of them is known. Its other cells are NaN in the `Truth`, and
each target is then learned and scored from the rows that have it.
"""

from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .arrays import Mask, RowWeights, Truth


def known_rows(truth: Truth) -> Iterator[Mask]:
    """Yields, for each target in turn, the flags of the rows that have it."""
    return iter(~np.isnan(truth.T))


def over_known_cells(
    statistic: Callable[[Truth, RowWeights], ArrayLike], truth: Truth, weights: RowWeights | None = None
) -> Annotated[NDArray[np.float64], "... targets"]:
    """Computes a statistic of each target from the rows that have it.

    `statistic` takes targets without gaps and their rows' weights, and its result has the targets as its last
    axis. A target that no row has is treated as a single 0.

    >>> over_known_cells(lambda values, _: values.max(axis=0), np.array([[1, np.nan], [np.nan, 5], [3, 2]]))
    array([3., 5.])
    """
    weights = np.ones(len(truth)) if weights is None else weights
    if not np.isnan(truth).any():
        return np.asarray(statistic(truth, weights))
    each = [
        statistic(values[known, None], weights[known])
        if known.any()
        else statistic(np.zeros((1, 1)), np.ones(1))
        for values, known in zip(truth.T, known_rows(truth), strict=True)
    ]
    return np.concatenate(each, axis=-1)


def mean_of_known(
    truth: Truth, weights: RowWeights | None = None
) -> Annotated[NDArray[np.float64], "targets"]:
    """Gives each target's weighted mean over the rows that have it."""
    return over_known_cells(lambda values, own: np.average(values, 0, own), truth, weights)


def differs(first: Truth, second: Truth) -> Annotated[NDArray[np.bool_], "rows targets"]:
    """Flags the cells in which two versions of the same targets differ. A gap equals itself."""
    return (first != second) & ~np.isnan(first)
