"""The background: a few training rows that a model keeps, to explain a prediction by how its row differs.

Every explanation starts from the background's mean prediction, so the background must be like the whole
table. A random sample is not enough: the mean of 128 random rows is off by about a tenth of a standard
deviation. So the sample is *balanced*: it is made to match the table's *moments*. A moment is the mean of
some figure of a row, such as a column's value, or a flag for one category or for lying above a quantile.

1. Each slot, which is a place for one row in the sample, has a few random candidates. It takes the one that
   brings the sample's moments nearest to the table's.
2. The chosen rows get weights, as even as possible, that close most of what difference is left. This step
   ignores the quantiles.

All of the table's means count its rows by their `row_weights`.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells, Table

from ..core.arrays import Rows, RowWeights
from ..encoding.encoding import Encoding
from ..encoding.numbers import LARGEST_INPUT
from ..validation.samples import at_random, by_weight, elements_of

RowMoments = Annotated[NDArray[np.float64], "rows moments"]
"""Each row's figures, centred so that they sum to 0 over a sample that is like the whole table."""
SampleWeights = Annotated[NDArray[np.float64], "rows"]

# These are rules of thumb, which bound the time that picking and explaining take.
MOST_BACKGROUND_ROWS = 128
FEWEST_BACKGROUND_ROWS = 8
MOST_BACKGROUND_CELLS = 2**22
"""A table with large arrays gets fewer rows, so that the background takes at most about 32 MiB."""
CANDIDATES_PER_SLOT = 16
PICKING_PASSES = 2
"""Each slot chooses among its candidates so many times, since its best one depends on the other slots'."""
MOST_BALANCED_COLUMNS = 256
"""At most so many of a table's columns, and of an array's elements, are balanced."""
MOST_MOMENTS = 2048
"""At most so many moments of each of the two kinds in `_ColumnMoments` are balanced."""
MOST_BALANCED_CATEGORIES = 48
"""The shares of so many of a column's commonest categories are balanced."""
BALANCED_QUANTILES = [0.1, 0.3, 0.5, 0.7, 0.9]
EVENNESS_PENALTY = 0.002
"""This ridge penalty keeps the weights near even where a mean is hard to match."""


class Background(NamedTuple):
    """The sample, in the form that the model is fed."""

    cells: Annotated[NDArray[np.float64], "rows cells"]
    """These are the arrays of `Encoding.feed`, flattened and side by side. They hold no strings: a category
    is its number, and a text is the features that were computed from it."""
    weights: SampleWeights
    """The rows' weights sum to 1."""

    @classmethod
    def choose(
        cls,
        encoding: Encoding,
        table: Table,
        row_weights: RowWeights | None = None,
        more_moments: RowMoments | None = None,
    ) -> Self:
        """Choose the background from a table of training rows.

        Args:
            encoding: The model's encoding.
            table: The rows. All its columns are balanced, also those that are not inputs.
            row_weights: How much each row counts. By default all count alike.
            more_moments: Other figures of each row to balance, such as those of `prediction_moments.py`.
        """
        count = encoding.count_rows(table)
        row_weights = np.ones(count) if row_weights is None else row_weights
        more_moments = np.zeros((count, 0)) if more_moments is None else more_moments
        width = sum(table[name].values[0].size for name in encoding.columns)
        size = int(np.clip(MOST_BACKGROUND_CELLS // width, FEWEST_BACKGROUND_ROWS, MOST_BACKGROUND_ROWS))
        if count <= size:
            rows, weights = np.arange(count), row_weights / row_weights.sum()
        else:
            rows, weights = _balanced(table, row_weights, more_moments, size)
        fed = encoding.feed({name: table[name].take(rows) for name in encoding.columns})
        return cls(np.hstack([elements_of(each) for each in fed], dtype=np.float64), weights)

    def shaped_like(self, fed: list[NDArray[Any]]) -> list[NDArray[Any]]:
        """Split the cells into the arrays of `Encoding.feed` again. `fed` shows their shapes and types."""
        parts = np.split(self.cells, np.cumsum([each[0].size for each in fed[:-1]], dtype=int), axis=1)
        pairs = zip(parts, fed, strict=True)
        return [part.reshape(-1, *like.shape[1:]).astype(like.dtype) for part, like in pairs]


class _ColumnMoments(NamedTuple):
    """What is balanced of one column, for each candidate row."""

    means: RowMoments
    """These are what a linear model sees: standardised numbers, and flags for gaps and categories."""
    quantiles: RowMoments
    """These flag the quantiles that a number is above. Matching means alone would favour middling rows."""


def _balanced(
    table: Table, weights: RowWeights, more_moments: RowMoments, size: int
) -> tuple[Rows, SampleWeights]:
    """Pick `size` of the table's rows, and weigh them. A heavy row may be picked more than once."""
    shuffled = np.random.default_rng(0).permutation(len(weights))
    candidates = by_weight(shuffled, weights[shuffled], min(len(weights), size * CANDIDATES_PER_SLOT))
    columns = [*table.values()]
    parts = [
        moments
        for index in at_random(len(columns), MOST_BALANCED_COLUMNS)
        for moments in _moments_of(columns[index], weights, candidates)
    ]
    means, quantiles = (np.hstack(each) for each in zip(*parts, strict=True))
    means, quantiles = (each[:, at_random(each.shape[1], MOST_MOMENTS)] for each in (means, quantiles))
    means = np.hstack([means, more_moments[candidates]])
    chosen = _pick(np.hstack([means, quantiles]), size)
    return candidates[chosen], _weigh(means[chosen])


def _moments_of(cells: Cells, weights: RowWeights, candidates: Rows) -> Iterator[_ColumnMoments]:
    """Yield a column's moments for the candidates, and then those of any words among its numbers."""
    if cells.spellings:  # The column holds strings, and its values are indices among those.
        shares = np.bincount(cells.values, weights) / weights.sum()
        commonest = np.argsort(-shares, kind="stable")[:MOST_BALANCED_CATEGORIES]
        flags = (cells.values[candidates, None] == commonest) - shares[commonest]
        yield _ColumnMoments(flags, flags[:, :0])
        return
    elements = elements_of(cells.values)
    values = elements[:, at_random(elements.shape[1], MOST_BALANCED_COLUMNS)].astype(np.float64)
    gaps = np.isnan(values)
    values = np.where(gaps, 0, values.clip(-LARGEST_INPUT, LARGEST_INPUT))
    # The numbers are centred, and a gap counts as the mean.
    present = weights @ ~gaps
    values = np.where(gaps, 0, values - weights @ values / np.where(present > 0, present, 1))
    deviations = values.std(axis=0)
    standardised = values[candidates] / np.where(deviations > 0, deviations, 1)
    gaps = gaps[:, gaps.any(axis=0)]
    above = np.hstack([standardised > each for each in np.quantile(standardised, BALANCED_QUANTILES, axis=0)])
    yield _ColumnMoments(
        np.hstack([standardised, gaps[candidates] - weights @ gaps / weights.sum()]),
        above - above.mean(axis=0),
    )
    if cells.words:
        yield from _moments_of(cells.words, weights, candidates)


def _pick(moments: RowMoments, size: int) -> Rows:
    """Fill each slot in turn with its best candidate. Those of slot s are the rows s, s + size, and so on."""
    chosen = np.arange(size)
    lengths = np.square(moments).sum(axis=1)
    total = moments[chosen].sum(axis=0)
    for slot in [*range(size)] * PICKING_PASSES:
        total -= moments[chosen[slot]]
        # This minimises |total + candidate|², whose term |total|² is the same for all candidates.
        chosen[slot] = slot + size * np.argmin(2 * moments[slot::size] @ total + lengths[slot::size])
        total += moments[chosen[slot]]
    return chosen


def _weigh(moments: RowMoments) -> SampleWeights:
    """Find the weights nearest to even under which the mean of each moment is all but 0."""
    from scipy.sparse.linalg import lsqr  # The API mostly reads backgrounds, and need not load this.

    size = len(moments)
    off = moments.mean(axis=0)
    # This is a ridge regression for the change of the weights that cancels `off`. `lsqr` iterates, and is
    # done long before a direct solver would have woken its threads.
    change, *_ = lsqr((moments - off).T, off, damp=math.sqrt(EVENNESS_PENALTY * size))
    weights = np.maximum(1 / size - change, 0)
    return weights / weights.sum()
