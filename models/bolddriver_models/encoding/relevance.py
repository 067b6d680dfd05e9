"""Which columns show any bearing on the target, each taken alone.

A column's rows are put in groups, and a chi-squared test asks whether the target differs between them. It is
blind to columns that matter only together.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells

from ..core.arrays import Truth
from ..core.chi_squared import z_score
from ..validation.splits import training_rows
from .prepared import TrainingData

PASS_MARK = 3.0
"""In standard deviations. About one useless column in 700 reaches it, and more where its groups are tiny."""
MOST_ROWS = 100_000
MOST_TARGETS = 8
COMMONEST_CATEGORIES = 48
OCTILES = np.arange(1, 8) / 8
FREQUENT_SHARE = 1 / 16
"""An octile's edge with this share of the rows is a group of its own. Groups of a row or two would let noise
pass wherever one of them has a rare target, and would make real effects harder to see."""

Groups = NDArray[np.intp]


def relevant_columns(data: TrainingData) -> NDArray[np.bool_]:
    """[folds, inputs], each by that fold's training rows alone. Each fold keeps at least its best one."""
    rows = training_rows(data.folds)
    if len(rows) > MOST_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MOST_ROWS, replace=False))
    own_rows = [np.flatnonzero(np.isin(rows, fold.train)) for fold in data.folds]
    test_of = _test_for_classes if data.encoding.target.classes else _test_for_values
    tests = [test_of(data.learned[rows[own]]) for own in own_rows]

    scores = np.full((len(data.folds), len(data.encoding.inputs)), np.inf)
    for place, code in enumerate(data.encoding.inputs):
        cells = data.sources[0].table[code.column]
        # Groups would hide a date's seasons, and what an array, a text or a large category holds.
        if cells.type in ("number", "category") and not code.has_means:
            groups = _groups(cells.take(rows))
            scores[:, place] = [test(groups[own]) for test, own in zip(tests, own_rows, strict=True)]
    return (scores > PASS_MARK) | (scores == scores.max(axis=1, keepdims=True))


def _groups(cells: Cells) -> Groups:
    """A category's commonest values and the rest; or a number's octiles, its frequent values and its gaps."""
    values = cells.values
    if cells.type == "category":
        ranks = np.argsort(np.argsort(-np.bincount(values), kind="stable"))
        return np.minimum(ranks, COMMONEST_CATEGORIES)[values]
    is_gap = np.isnan(values)
    present = np.sort(values[~is_gap])
    edges = present[(OCTILES * len(present)).astype(int)] if len(present) else present
    ties = present.searchsorted(edges, "right") - present.searchsorted(edges, "left")
    frequent = edges[ties >= FREQUENT_SHARE * len(present)]
    return np.where(
        is_gap, 0, 1 + edges.searchsorted(values, "left") + frequent.searchsorted(values, "right")
    )


def _test_for_classes(truth: Truth) -> Callable[[Groups], float]:
    """Pearson's, on the table of groups by classes."""
    _, classes, counts = np.unique(truth[:, 0], return_inverse=True, return_counts=True)

    def test(groups: Groups) -> float:
        cells = np.bincount(groups * len(counts) + classes, minlength=(groups.max() + 1) * len(counts))
        table = cells.reshape(-1, len(counts))
        table = table[table.any(axis=1)]
        expected = np.outer(table.sum(axis=1), counts / len(classes))
        return z_score(np.sum((table - expected) ** 2 / expected), (len(table) - 1) * (len(counts) - 1))

    return test


def _test_for_values(truth: Truth) -> Callable[[Groups], float]:
    """The variance between the groups' means, for the target that shows most."""
    values = truth[:, :: -(-truth.shape[1] // MOST_TARGETS)]
    values = np.clip(values, *np.quantile(values, [0.005, 0.995], axis=0))
    targets = ((values - values.mean(axis=0)) / np.where(np.ptp(values, axis=0), values.std(axis=0), 1)).T

    def test(groups: Groups) -> float:
        rows = np.bincount(groups)
        between = max(np.sum(np.bincount(groups, each) ** 2 / np.maximum(rows, 1)) for each in targets)
        return z_score(between, int(np.count_nonzero(rows)) - 1)

    return test
