"""How large a regression's error tends to be in a row, learned from the held-out rows.

A model errs more for some rows than for others, as for a large house or a busy hour. The expected size of the
error is modelled as a product of factors, one for each *covariate*: a number of the row that the size may
depend on. The first covariate is always the predicted value, and the others come from the inputs.

Each covariate is cut into bins, and each bin has a factor. So fitting takes only a few sums over the rows.
`intervals.py` makes a row's prediction interval as wide as its expected size calls for.

The *expected size* is not the mean absolute error, but the square of the mean of its square root.
"""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import RowValues, RowWeights
from ..core.chi_squared import z_score
from .row_errors import effective_rows

BinValues = Annotated[NDArray[np.float64], "bins"]
BinIndices = Annotated[NDArray[np.intp], "... rows"]
"""The bin that each row falls in, for one covariate or for each of several."""
LogFactors = Annotated[NDArray[np.float64], "covariates bins"]
"""The logarithm of each bin's factor. There is one more bin than `SIZE_BINS`, for missing values."""

# These are rules of thumb. docs/benchmarks.md measures how often the resulting intervals hold the target.
SIZE_BINS = 32
"""A covariate has at most so many bins, besides the one for missing values."""
ROWS_FOR_EDGES = 4000
"""The bins' edges come from a sample of about so many rows."""
SIZE_PARTS = 3
"""`cross_fit` cuts the rows into so many parts, and sizes each part by factors fitted to the others."""
STRETCHES_OF_TIME = 24
"""Rows in time order are cut into about so many stretches. With fewer, the intervals came out too wide."""
MOST_FACTORS = 12
"""At most so many covariates are tried after the predicted value."""
LEAST_Z_FOR_FACTORS = 3.0
"""A covariate gets factors only if its bins differ by so many standard deviations more than by chance."""
LEAST_FACTOR = 0.1
"""One step of the fit gives no smaller factor, since a bin whose errors are all 0 must not get the size 0."""


def bin_edges(values: RowValues) -> BinValues:
    """Give the bins' upper bounds, padded with infinity so that there are always `SIZE_BINS` of them.

    A value's bin is `edges.searchsorted(value)`. NaN sorts after infinity, and so falls in an extra bin.
    """
    sample = np.sort(values[:: 1 + len(values) // ROWS_FOR_EDGES])
    sample = sample[np.isfinite(sample)]
    edges = np.unique(sample)[:-1]
    if len(edges) >= SIZE_BINS or len(edges) > len(values) / 20:
        # A bin for each distinct value would make too many bins, or leave each with under 20 rows.
        # So there are √rows / 4 bins. Their edges are quantiles, spaced by a cosine so that they crowd
        # towards both ends, where errors change the fastest.
        count = int(np.clip(np.sqrt(len(values)) / 4, 2, SIZE_BINS))
        shares = (1 - np.cos(np.pi * np.arange(1, count) / count)) / 2
        edges = np.unique(sample[(shares * len(sample)).astype(int)])
    return np.concatenate([edges, np.full(SIZE_BINS - len(edges), np.inf)])


def sizes_of(factors: LogFactors, covariates: Iterable[BinIndices]) -> RowValues:
    """Give each row's expected size of error, which is the product of its bins' factors."""
    return np.exp(sum(row[bins] for row, bins in zip(factors, covariates, strict=True)))


def cross_fit(
    errors: RowValues, covariates: BinIndices, weights: RowWeights, *, in_time: bool = False
) -> tuple[LogFactors, RowValues]:
    """Give the factors for new rows, and each given row's size by factors that were fitted without it.

    A size that was fitted to a row's own error would be too near to it, and the intervals too narrow. The
    factors that are returned, for new rows, are the mean over the parts.

    `in_time` says that the rows are in the order of their times. Neighbours then have similar errors, so they
    are dealt to the parts in whole stretches, and not at random.
    """
    parts = np.random.default_rng(0).permutation(len(errors)) % SIZE_PARTS
    if in_time:
        parts = np.arange(len(errors)) // (1 + len(errors) // STRETCHES_OF_TIME) % SIZE_PARTS
    # Fitting the errors' square roots keeps a few wild ones from setting the size for all.
    # Doubling the logarithms then undoes the root.
    roots = np.sqrt(np.abs(errors))
    factors = np.zeros((len(covariates), SIZE_BINS + 1))
    sizes = np.empty(len(errors))
    for part in range(SIZE_PARTS):
        is_own = parts == part
        fitted = 2 * _fit(roots[~is_own], covariates.compress(~is_own, axis=1), weights[~is_own])
        sizes[is_own] = sizes_of(fitted, covariates.compress(is_own, axis=1))
        factors += fitted / SIZE_PARTS
    return factors, sizes


def _fit(roots: RowValues, covariates: BinIndices, weights: RowWeights) -> LogFactors:
    """Fit the factors stagewise: each covariate in turn explains what those before it have left.

    `roots` are the square roots of the errors' sizes. The predicted value goes first, then the covariates
    that still matter from the highest z-score down, and then the predicted value again.
    """
    factors = np.zeros((len(covariates), SIZE_BINS + 1))
    if not roots.any():
        return factors
    # The tests take a weight for a count of rows, so the weights must add up to the rows that they are worth.
    counts = weights * (effective_rows(weights) / weights.sum())
    mean = np.average(roots, weights=counts)
    factors[0] = np.log(mean)  # The overall size is folded into the first covariate's factors.
    unexplained = roots / mean

    def add_factor(index: int) -> None:
        nonlocal unexplained
        z, factor = _compare_bins(unexplained, covariates[index], counts)
        if z > LEAST_Z_FOR_FACTORS:
            factors[index] += np.log(factor)
            unexplained = unexplained / factor[covariates[index]]

    add_factor(0)
    z = np.array([_compare_bins(unexplained, bins, counts)[0] for bins in covariates])
    best = [index for index in np.argsort(-z)[:MOST_FACTORS] if z[index] > LEAST_Z_FOR_FACTORS]
    for index in [*best, 0]:
        add_factor(index)
    return factors


def _compare_bins(values: RowValues, bins: BinIndices, counts: RowWeights) -> tuple[float, BinValues]:
    """Test whether the values differ between the bins, by a one-way analysis of variance.

    It gives the test's z-score, and each bin's factor: its mean over the mean of all rows, shrunk towards 1.
    `counts` says for how many rows each value stands.
    """
    rows = np.bincount(bins, counts, SIZE_BINS + 1)
    total = counts.sum()
    mean = np.average(values, weights=counts)
    offsets = (np.bincount(bins, counts * values, SIZE_BINS + 1) - rows * mean) / np.where(rows > 0, rows, 1)
    freedom = int(np.count_nonzero(rows)) - 1
    # `between` is the sum of squares between the bins, and `within` is the variance inside them.
    between = rows @ offsets**2
    within = max((counts @ values**2) / total - mean**2 - between / total, 1e-12)
    excess = between - freedom * within
    if not freedom or excess <= 0:
        return 0.0, np.ones(SIZE_BINS + 1)
    # As in a random-effects model, a bin's own mean is trusted more the more rows it has.
    variance_of_bins = excess / (total - rows @ rows / total)
    trust = rows / (rows + within / variance_of_bins)
    # If the bins do not differ, `between / within` is about chi-squared. `z_score` makes it standard normal.
    return z_score(float(between / within), freedom), np.maximum(1 + trust * offsets / mean, LEAST_FACTOR)
