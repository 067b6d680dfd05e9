"""How large a regression's error tends to be in a row, learned from the held-out rows.

The size is a product: one factor for the predicted value, and one for each input that matters. Each is looked
up by the bin that its value falls in, so fitting takes a few sums over the rows and compiles nothing.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..core.chi_squared import z_score

Values = NDArray[np.float64]
Bins = NDArray[np.intp]

BINS = 32
ROWS_FOR_EDGES = 4000
PARTS = 3
MOST_FACTORS = 12
EVIDENCE = 3.0
"""By how many standard deviations a column's bins must differ more than chance would make them."""
LEAST_STEP = 0.1
"""A bin whose errors are all 0 must not get the size 0."""


def bin_edges(values: Values) -> Values:
    """`BINS` upper bounds, of which the last ones are infinite. A gap sorts after them all."""
    sample = np.sort(values[:: 1 + len(values) // ROWS_FOR_EDGES])
    sample = sample[np.isfinite(sample)]
    edges = np.unique(sample)[:-1]
    if len(edges) >= BINS or len(edges) > len(values) / 20:
        # Quantiles that crowd towards both ends, where errors change the fastest.
        count = int(np.clip(np.sqrt(len(values)) / 4, 2, BINS))
        shares = (1 - np.cos(np.pi * np.arange(1, count) / count)) / 2
        edges = np.unique(sample[(shares * len(sample)).astype(int)])
    return np.concatenate([edges, np.full(BINS - len(edges), np.inf)])


def sizes_of(factors: Values, columns: Iterable[Bins]) -> Values:
    """`factors` has a logarithm for each column and bin."""
    return np.exp(sum(row[bins] for row, bins in zip(factors, columns, strict=True)))


def cross_fit(errors: Values, columns: Bins) -> tuple[Values, Values]:
    """The factors, and each row's size by factors that were fitted without it. The prediction comes first."""
    parts = np.random.default_rng(0).permutation(len(errors)) % PARTS
    roots = np.sqrt(np.abs(errors))  # So that a few wild errors do not set the size for all.
    factors = np.zeros((len(columns), BINS + 1))
    sizes = np.empty(len(errors))
    for part in range(PARTS):
        is_own = parts == part
        fitted = 2 * _fit(roots[~is_own], columns.compress(~is_own, axis=1))
        sizes[is_own] = sizes_of(fitted, columns.compress(is_own, axis=1))
        factors += fitted / PARTS
    return factors, sizes


def _fit(roots: Values, columns: Bins) -> Values:
    """Each column in turn, the most telling first, takes up what those before have left unexplained."""
    factors = np.zeros((len(columns), BINS + 1))
    if not roots.any():
        return factors
    factors[0] = np.log(roots.mean())
    left = roots / roots.mean()

    def take_up(place: int) -> None:
        nonlocal left
        evidence, step = _compare_bins(left, columns[place])
        if evidence > EVIDENCE:
            factors[place] += np.log(step)
            left = left / step[columns[place]]

    take_up(0)
    evidence = np.array([_compare_bins(left, bins)[0] for bins in columns])
    best = [place for place in np.argsort(-evidence)[:MOST_FACTORS] if evidence[place] > EVIDENCE]
    for place in [*best, 0]:
        take_up(place)
    return factors


def _compare_bins(values: Values, bins: Bins) -> tuple[float, Values]:
    """An analysis of variance: its z-score, and each bin's mean over the mean of all, shrunk towards 1."""
    rows = np.bincount(bins, minlength=BINS + 1)
    mean = values.mean()
    offsets = (np.bincount(bins, values, BINS + 1) - rows * mean) / np.maximum(rows, 1)
    freedom = int(np.count_nonzero(rows)) - 1
    between = rows @ offsets**2
    within = max((values @ values) / len(values) - mean**2 - between / len(values), 1e-12)
    excess = between - freedom * within
    if not freedom or excess <= 0:
        return 0.0, np.ones(BINS + 1)
    variance_of_bins = excess / (len(values) - rows @ rows / len(values))
    trust = rows / (rows + within / variance_of_bins)
    return z_score(between / within, freedom), np.maximum(1 + trust * offsets / mean, LEAST_STEP)
