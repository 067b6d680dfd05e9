"""Finding a column that all but gives the target away, and so may not be known in real use.

An example is the amount refunded, in a table for predicting which orders are returned. A sample of the
training rows is cut into two halves, and each column is reduced to one number for each row. Then each *asked*
row of the second half is predicted from the *known* rows of the first whose number is nearest to its own.
If that leaves almost none of a constant guess's error, the column is named in a warning. The error is the
share of wrong labels, or the mean squared error. Each half is drawn by the rows' weights, and each of several
targets is tested by itself.
"""

from collections.abc import Iterator

import numpy as np

from bolddriver_answers.findings import Finding

from ..core.arrays import Rows, RowValues
from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData
from ..validation.samples import by_weight
from ..validation.seen import digest_cells, mix
from .row_errors import effective_rows

# These are rules of thumb.
FEWEST_ROWS_FOR_A_LEAK = 40
"""With fewer rows, a column could predict them all by chance."""
MOST_ROWS_FOR_A_LEAK = 4000
"""A sample of this size bounds the time that the test takes."""
LEAKY_SHARE_OF_ERROR = 0.02
"""A column is a leak if it alone leaves no more than this share of a constant guess's error."""


def leak_findings(data: TrainingData, group_by: str | None = None) -> list[Finding]:
    """Warn of each column that leaks. A job with few rows, one input or an array to predict is not tested."""
    encoding, target = data.encoding, data.encoding.target
    rows = np.random.default_rng(0).permutation(data.folds[0].train)[:MOST_ROWS_FOR_A_LEAK]
    has_few_rows = effective_rows(data.row_weights[rows]) < FEWEST_ROWS_FOR_A_LEAK
    if has_few_rows or len(encoding.inputs) < 2 or data.truth.shape[1] > len(target.columns):
        return []
    if group_by:
        # With a customer in both halves, any column that identifies her would seem to give the target away.
        rows = rows[np.argsort(mix(digest_cells(data.table[group_by].take(rows))), kind="stable")]
    # The halves are drawn apart, or the copies of a heavy row would predict each other.
    middle = len(rows) // 2
    rows = np.concatenate(
        [by_weight(half, data.row_weights[half], len(half)) for half in np.split(rows, [middle])]
    )
    is_first_half = np.arange(len(rows)) < middle

    def is_given_away(truth: RowValues, values: RowValues) -> bool:
        known, asked = (half & ~np.isnan(truth) for half in (is_first_half, ~is_first_half))
        if min(known.sum(), asked.sum()) < FEWEST_ROWS_FOR_A_LEAK // 2:  # The target is mostly gaps.
            return False

        def error(predicted: RowValues | float) -> float:
            misses = predicted != truth[asked] if target.classes else (predicted - truth[asked]) ** 2
            return float(np.mean(misses))

        # A classifier's `target.guess` holds the classes' shares, and it would guess the commonest.
        of_guess = error(float(np.argmax(target.guess)) if target.classes else truth[known].mean())
        of_column = error(_nearest(values[known], truth[known], values[asked]))
        return of_guess > 0 and of_column <= LEAKY_SHARE_OF_ERROR * of_guess

    findings = []
    truths = dict(zip(target.columns, data.truth[rows].T, strict=True))
    for column, values in _as_scalars(data, rows):
        if leaked := [name for name, truth in truths.items() if is_given_away(truth, values)]:
            what = "the target" if len(truths) == 1 else " and ".join(map(repr, leaked))
            detail = (
                f"{column!r} alone all but gives {what} away. If it will not be known when a "
                "prediction is needed, list it in `ignore`."
            )
            findings.append(TrainingFinding.LEAK.finding(detail, column))
    return findings


def _as_scalars(data: TrainingData, rows: Rows) -> Iterator[tuple[str, RowValues]]:
    """Yield the name of each input that can be reduced to one number for each row, with those numbers."""
    encoding = data.encoding
    features = data.features_of(0, rows)
    for index, code in enumerate(encoding.inputs):
        if not encoding.features_by_input[index]:
            continue
        own = features[:, encoding.features_by_input[index]].astype(np.float64)
        if data.cross_fitted and code.has_means:
            # A target-encoded column is tested by its category, since its means were made from the target.
            own = data.cross_fitted.positions[index][rows].astype(np.float64)
        elif encoding.statistics and code.is_text:
            # A text is tested by its first features. Those are the target as predicted from its n-grams.
            own = own[:, : len(encoding.statistics.centre)]
        if (values := code.as_scalar(own)) is not None:
            yield code.column, values


def _nearest(known: RowValues, truth: RowValues, asked: RowValues) -> RowValues:
    """For each `asked` number, give the median `truth` of the rows that have the nearest `known` number."""
    order = np.lexsort((truth, known))
    distinct, first, counts = np.unique(known[order], return_index=True, return_counts=True)
    medians = truth[order][first + counts // 2]
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    return medians[np.searchsorted(midpoints, asked)]
