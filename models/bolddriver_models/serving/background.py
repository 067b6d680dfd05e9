"""The background: a few training rows that a model keeps, to explain a prediction by how its row differs.

Every explanation starts from the background's mean prediction, so the background must be like the whole
table. A random sample is not enough: the mean of 128 random rows is off by about a tenth of a standard
deviation. So the sample is balanced, by matching moments such as each column's mean and quantiles, in two
steps:

1. Each slot of the sample has a few random candidates, and takes the one that brings the sample's moments
   nearest to the table's.
2. The chosen rows get weights, as even as possible, that close the rest of the gap between the means.
"""

import math
from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells, Table

from ..core.arrays import Rows
from ..encoding.encoding import Encoding
from ..encoding.numbers import LARGEST_INPUT
from ..validation.samples import at_random, elements_of

RowMoments = Annotated[NDArray[np.float64], "rows moments"]
"""Figures of each row, less their means over all training rows. A sample that is like the whole sums to 0."""
SampleWeights = Annotated[NDArray[np.float64], "rows"]

# These are rules of thumb, which bound the time that picking and explaining take.
MOST_BACKGROUND_ROWS = 128
FEWEST_BACKGROUND_ROWS = 8
MOST_BACKGROUND_CELLS = 2**22
"""A table with large arrays gets fewer rows, so that the background takes at most about 32 MiB."""
ROWS_TRIED_PER_SLOT = 16
"""For each index in the sample."""
PICKING_PASSES = 2
MOST_BALANCED_COLUMNS = 256
"""At most so many of a table's columns, and of an array's elements, are balanced."""
MOST_MOMENTS = 2048
MOST_BALANCED_CATEGORIES = 48
"""The shares of so many of a column's commonest categories are balanced."""
BALANCED_QUANTILES = [0.1, 0.3, 0.5, 0.7, 0.9]
EVENNESS_PENALTY = 0.002
"""This ridge penalty keeps the weights near even where a mean is hard to match."""


class Background(NamedTuple):
    """The sample, in the form that the model is fed."""

    cells: Annotated[NDArray[np.float64], "rows cells"]
    """These are the arrays of `Encoding.feed`, flattened and side by side. A text is kept only as its
    scores."""
    weights: SampleWeights
    """The rows' weights sum to 1."""

    @classmethod
    def choose(cls, encoding: Encoding, table: Table) -> Self:
        """Choose from the training rows. If the table has their targets too, the mean prediction comes out
        nearer."""
        count = encoding.count_rows(table)
        width = sum(table[name].values[0].size for name in encoding.columns)
        size = int(np.clip(MOST_BACKGROUND_CELLS // width, FEWEST_BACKGROUND_ROWS, MOST_BACKGROUND_ROWS))
        if count <= size:
            rows, weights = np.arange(count), np.full(count, 1 / count)
        else:
            rows, weights = _balanced(table, count, size)
        fed = encoding.feed({name: table[name].take(rows) for name in encoding.columns})
        return cls(np.hstack([elements_of(each) for each in fed], dtype=np.float64), weights)

    def shaped_like(self, fed: list[NDArray[Any]]) -> list[NDArray[Any]]:
        """Split the cells into the arrays of `Encoding.feed` again, given those of other rows as a
        pattern."""
        parts = np.split(self.cells, np.cumsum([each[0].size for each in fed[:-1]], dtype=int), axis=1)
        pairs = zip(parts, fed, strict=True)
        return [part.reshape(-1, *like.shape[1:]).astype(like.dtype) for part, like in pairs]


class _ColumnMoments(NamedTuple):
    """What is balanced of one column, for each candidate row."""

    means: RowMoments
    """These are what a linear model sees: standardised numbers, and flags for gaps and categories."""
    shapes: RowMoments
    """These tell which quantiles a number is above. Matching means alone would favour rows in the middle."""


def _balanced(table: Table, count: int, size: int) -> tuple[Rows, SampleWeights]:
    """Pick `size` of the table's `count` rows, and weigh them."""
    candidates = np.random.default_rng(0).permutation(count)[: size * ROWS_TRIED_PER_SLOT]
    columns = [*table.values()]
    parts = [
        moments
        for index in at_random(len(columns), MOST_BALANCED_COLUMNS)
        for moments in _moments_of(columns[index], candidates)
    ]
    means, shapes = (np.hstack(each) for each in zip(*parts, strict=True))
    means, shapes = (each[:, at_random(each.shape[1], MOST_MOMENTS)] for each in (means, shapes))
    chosen = _pick(np.hstack([means, shapes]), size)
    return candidates[chosen], _weigh(means[chosen])


def _moments_of(cells: Cells, candidates: Rows) -> Iterator[_ColumnMoments]:
    """Yield a column's moments for the candidates, and then those of any words among its numbers."""
    if cells.spellings:
        shares = np.bincount(cells.values) / len(cells.values)
        commonest = np.argsort(-shares, kind="stable")[:MOST_BALANCED_CATEGORIES]
        flags = (cells.values[candidates, None] == commonest) - shares[commonest]
        yield _ColumnMoments(flags, flags[:, :0])
        return
    elements = elements_of(cells.values)
    values = elements[:, at_random(elements.shape[1], MOST_BALANCED_COLUMNS)].astype(np.float64)
    gaps = np.isnan(values)
    values = np.where(gaps, 0, values.clip(-LARGEST_INPUT, LARGEST_INPUT))
    values = np.where(gaps, 0, values - values.sum(axis=0) / np.maximum(np.sum(~gaps, axis=0), 1))
    deviations = values.std(axis=0)
    standardised = values[candidates] / np.where(deviations > 0, deviations, 1)
    gaps = gaps[:, gaps.any(axis=0)]
    above = np.hstack([standardised > each for each in np.quantile(standardised, BALANCED_QUANTILES, axis=0)])
    yield _ColumnMoments(
        np.hstack([standardised, gaps[candidates] - gaps.mean(axis=0)]), above - above.mean(axis=0)
    )
    if cells.words:
        yield from _moments_of(cells.words, candidates)


def _pick(moments: RowMoments, size: int) -> Rows:
    """Fill each slot in turn with the best of its candidates, which are every `size`-th row from its own
    on."""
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
    # A direct solver takes far longer to wake its threads than this does to finish.
    change, *_ = lsqr((moments - off).T, off, damp=math.sqrt(EVENNESS_PENALTY * size))
    weights = np.maximum(1 / size - change, 0)
    return weights / weights.sum()
