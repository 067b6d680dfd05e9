"""The few training rows that a model keeps, to explain a prediction by how it differs from theirs.

The mean of 128 random rows is off by a tenth of a deviation, and every explanation would be off with it. So
each is picked from a few random ones, as that which keeps the sample most like the whole, and weights then
close the rest of the gap between the means.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells, Table

from ..core.arrays import Rows
from ..encoding.encoding import Encoding
from ..encoding.numbers import LARGEST_INPUT, Values
from ..validation.samples import at_random, elements_of

MOST_ROWS = 128
FEWEST_ROWS = 8
MOST_CELLS = 2**22
CANDIDATES = 16
"""For each place in the sample."""
PASSES = 2
MOST_NUMBERS = 256
"""Of a table's columns, and of an array's elements, that are balanced."""
MOST_TRAITS = 2048
MOST_CATEGORIES = 48
QUANTILES = [0.1, 0.3, 0.5, 0.7, 0.9]
RIDGE = 0.002
"""It keeps the weights near even where a mean is hard to match."""


class Background(NamedTuple):
    cells: Values
    """[rows, cells]: the arrays of `Encoding.feed` side by side, so a text is only its scores."""
    weights: Values
    """They sum to 1."""

    @classmethod
    def choose(cls, encoding: Encoding, table: Table) -> Self:
        """From the training rows. With their targets, the mean prediction comes out nearer."""
        count = encoding.count_rows(table)
        width = sum(table[name].values[0].size for name in encoding.columns)
        size = int(np.clip(MOST_CELLS // width, FEWEST_ROWS, MOST_ROWS))
        if count <= size:
            rows, weights = np.arange(count), np.full(count, 1 / count)
        else:
            rows, weights = _balanced(table, count, size)
        fed = encoding.feed({name: table[name].take(rows) for name in encoding.columns})
        return cls(np.hstack([elements_of(each) for each in fed], dtype=np.float64), weights)

    def shaped_like(self, fed: list[NDArray[Any]]) -> list[NDArray[Any]]:
        """As the arrays of `Encoding.feed` again, given those of other rows."""
        parts = np.split(self.cells, np.cumsum([each[0].size for each in fed[:-1]], dtype=int), axis=1)
        pairs = zip(parts, fed, strict=True)
        return [part.reshape(-1, *like.shape[1:]).astype(like.dtype) for part, like in pairs]


class _Traits(NamedTuple):
    """[candidates, traits] each, less the mean of all rows. So a sample that is like them sums to 0."""

    means: Values
    """What a linear model sees: standardised numbers, gaps and categories."""
    shapes: Values
    """Which quantiles a number is above. Matching means alone would favour rows in the middle."""


def _balanced(table: Table, count: int, size: int) -> tuple[Rows, Values]:
    candidates = np.random.default_rng(0).permutation(count)[: size * CANDIDATES]
    columns = [*table.values()]
    parts = [
        traits
        for place in at_random(len(columns), MOST_NUMBERS)
        for traits in _traits_of(columns[place], candidates)
    ]
    means, shapes = (np.hstack(each) for each in zip(*parts, strict=True))
    means, shapes = (each[:, at_random(each.shape[1], MOST_TRAITS)] for each in (means, shapes))
    chosen = _pick(np.hstack([means, shapes]), size)
    return candidates[chosen], _weigh(means[chosen])


def _traits_of(cells: Cells, candidates: Rows) -> Iterator[_Traits]:
    if cells.spellings:
        shares = np.bincount(cells.values) / len(cells.values)
        commonest = np.argsort(-shares, kind="stable")[:MOST_CATEGORIES]
        flags = (cells.values[candidates, None] == commonest) - shares[commonest]
        yield _Traits(flags, flags[:, :0])
        return
    elements = elements_of(cells.values)
    values = elements[:, at_random(elements.shape[1], MOST_NUMBERS)].astype(np.float64)
    gaps = np.isnan(values)
    values = np.where(gaps, 0, values.clip(-LARGEST_INPUT, LARGEST_INPUT))
    values = np.where(gaps, 0, values - values.sum(axis=0) / np.maximum(np.sum(~gaps, axis=0), 1))
    deviations = values.std(axis=0)
    standardised = values[candidates] / np.where(deviations > 0, deviations, 1)
    gaps = gaps[:, gaps.any(axis=0)]
    above = np.hstack([standardised > each for each in np.quantile(standardised, QUANTILES, axis=0)])
    yield _Traits(np.hstack([standardised, gaps[candidates] - gaps.mean(axis=0)]), above - above.mean(axis=0))
    if cells.words:
        yield from _traits_of(cells.words, candidates)


def _pick(traits: Values, size: int) -> Rows:
    """Each place has its own candidates, and in turn takes that which brings the sum nearest to 0."""
    chosen = np.arange(size)
    lengths = np.square(traits).sum(axis=1)
    total = traits[chosen].sum(axis=0)
    for place in [*range(size)] * PASSES:
        total -= traits[chosen[place]]
        chosen[place] = place + size * np.argmin(2 * traits[place::size] @ total + lengths[place::size])
        total += traits[chosen[place]]
    return chosen


def _weigh(traits: Values) -> Values:
    """The weights nearest to even under which each trait's mean is all but 0."""
    from scipy.sparse.linalg import lsqr  # Late, since the API as a rule only reads a background.

    size = len(traits)
    off = traits.mean(axis=0)
    # A direct solver takes far longer to wake its threads than this does to finish.
    change, *_ = lsqr((traits - off).T, off, damp=math.sqrt(RIDGE * size))
    weights = np.maximum(1 / size - change, 0)
    return weights / weights.sum()
