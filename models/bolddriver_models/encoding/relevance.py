"""Univariate feature selection: which columns show any bearing on the target, each taken alone.

A column's rows are put in groups by their values, and a test asks whether the target differs between the
groups: Pearson's chi-squared test for classes, and an analysis of variance for a regression. Each result is
given as a z-score, so that columns with different counts of groups can be compared.

That finds curved effects as well as straight ones, but it is blind to columns that matter only together. So
the result is only a guess. `search/screening.py` trains with and without the other columns, and lets
validation decide.
"""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells

from ..core.arrays import Numbering, RowValues, Truth
from ..core.chi_squared import z_score
from ..validation.samples import at_random
from ..validation.splits import training_rows
from .prepared import TrainingData

LEAST_Z_SCORE = 3.0
"""A column passes at this many standard deviations. About one useless column in 700 does, and more where its
groups are tiny.
"""
MOST_TESTED_ROWS = 100_000
"""The tests use a sample of at most this many rows, which bounds their time."""
MOST_TARGETS = 8
"""Of a regression's target columns, at most this many evenly spaced ones are tested."""
COMMONEST_CATEGORIES = 48
"""So many of a category's values are groups of their own, and the rest share one."""
OCTILES = np.arange(1, 8) / 8
FREQUENT_SHARE = 1 / 16
"""A value on the edge of an octile is a group of its own if it has this share of the rows.

Smaller groups would let noise pass wherever one of them has a rare target, and would make real effects harder
to see.
"""


def relevant_columns(data: TrainingData) -> Annotated[NDArray[np.bool_], "folds inputs"]:
    """Flags the inputs that pass in each fold, judged by that fold's training rows alone. Each fold keeps at
    least its best input.
    """
    rows = training_rows(data.folds)
    rows = rows[at_random(len(rows), MOST_TESTED_ROWS)]
    own_rows = [np.flatnonzero(np.isin(rows, fold.train)) for fold in data.folds]
    test_of = chi_squared_test if data.encoding.target.classes else anova_test
    tests = [test_of(data.detrended[rows[own]]) for own in own_rows]

    scores = np.full((len(data.folds), len(data.encoding.inputs)), np.inf)
    for place, code in enumerate(data.encoding.inputs):
        cells = data.sources[0].table[code.column]
        # Dates, arrays, texts and target-encoded categories keep their infinite score, and so always pass.
        # A few groups would hide what they hold.
        if cells.type in ("number", "category") and not code.has_means:
            groups = _groups(cells.take(rows))
            scores[:, place] = [test(groups[own]) for test, own in zip(tests, own_rows, strict=True)]
    return (scores > LEAST_Z_SCORE) | (scores == scores.max(axis=1, keepdims=True))


def _groups(cells: Cells) -> Numbering:
    """Groups a category's rows by its commonest values, or a number's by its octiles, its frequent values and
    its gaps.
    """
    values = cells.values
    if cells.type == "category":
        ranks = np.argsort(np.argsort(-np.bincount(values), kind="stable"))
        return np.minimum(ranks, COMMONEST_CATEGORIES)[values]
    is_gap = np.isnan(values)
    present = np.sort(values[~is_gap])
    edges = present[(OCTILES * len(present)).astype(int)] if len(present) else present
    ties = present.searchsorted(edges, "right") - present.searchsorted(edges, "left")
    frequent = edges[ties >= FREQUENT_SHARE * len(present)]
    # Group 0 holds the gaps. The index rises past each edge, and also on reaching a frequent value, which
    # therefore has a group to itself.
    groups = 1 + edges.searchsorted(values, "left") + frequent.searchsorted(values, "right")
    return np.where(is_gap, 0, groups)


def chi_squared_test(truth: Truth) -> Callable[[Numbering], float]:
    """Makes a function that scores a grouping by Pearson's test on the table of groups by classes."""
    _, classes, counts = np.unique(truth[:, 0], return_inverse=True, return_counts=True)

    def test(groups: Numbering) -> float:
        cells = np.bincount(groups * len(counts) + classes, minlength=(groups.max() + 1) * len(counts))
        table = cells.reshape(-1, len(counts))
        table = table[table.any(axis=1)]
        expected = np.outer(table.sum(axis=1), counts / len(classes))
        return z_score(np.sum((table - expected) ** 2 / expected), (len(table) - 1) * (len(counts) - 1))

    return test


def anova_test(truth: Truth) -> Callable[[Numbering], float]:
    """Makes a function that scores a grouping by the variance between the groups' mean targets. Of several
    target columns, the one with the highest score counts.
    """
    targets = []
    for values in truth.T[:: math.ceil(truth.shape[1] / MOST_TARGETS)]:
        if (known := ~np.isnan(values)).any():
            # Without the clipping, one huge target could make its group stand out.
            values = np.clip(values[known], *np.quantile(values[known], [0.005, 0.995]))
            targets.append((known, (values - values.mean()) / (values.std() if np.ptp(values) else 1)))

    def score(groups: Numbering, values: RowValues) -> float:
        rows = np.bincount(groups)
        # With a standardised target, this sum of squares is about chi-squared if the groups do not differ.
        between = np.sum(np.bincount(groups, values) ** 2 / np.maximum(rows, 1))
        return z_score(between, int(np.count_nonzero(rows)) - 1)

    return lambda groups: max((score(groups[known], values) for known, values in targets), default=0.0)
