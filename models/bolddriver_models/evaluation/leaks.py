"""Finding a column that all but gives the target away, and so may not be known in real use.

An example is the amount refunded, in a table for predicting which orders are returned. A sample of the
training rows is cut into two halves, and each column is reduced to one number for each row. Then each *asked*
row of the second half is predicted from the *known* rows of the first whose number is nearest to its own.
If that leaves almost none of a constant guess's error, the column is named in a warning. The error is the
share of wrong labels, or the mean squared error.
"""

import numpy as np

from bolddriver_answers.findings import Finding

from ..core.arrays import RowValues
from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData

# These are rules of thumb.
FEWEST_ROWS_FOR_A_LEAK = 40
"""With fewer rows, a column could predict them all by chance."""
MOST_ROWS_FOR_A_LEAK = 4000
"""A sample of this size bounds the time that the test takes."""
LEAKY_SHARE_OF_ERROR = 0.02
"""A column is a leak if it alone leaves no more than this share of a constant guess's error."""


def leak_findings(data: TrainingData) -> list[Finding]:
    """Warn of each column that leaks. A job with few rows, one input or several targets is not tested."""
    encoding = data.encoding
    rows = np.random.default_rng(0).permutation(data.folds[0].train)[:MOST_ROWS_FOR_A_LEAK]
    if len(rows) < FEWEST_ROWS_FOR_A_LEAK or len(encoding.inputs) < 2 or data.truth.shape[1] > 1:
        return []
    features = data.features_of(0, rows)
    truth = data.truth[rows, 0]
    known, asked = slice(len(rows) // 2), slice(len(rows) // 2, None)

    def error(predicted: RowValues | float) -> float:
        misses = predicted != truth[asked] if encoding.target.classes else (predicted - truth[asked]) ** 2
        return float(np.mean(misses))

    # A classifier's `target.guess` holds the classes' shares, so its constant guess is the commonest class.
    guess = float(np.argmax(encoding.target.guess)) if encoding.target.classes else truth[known].mean()
    findings = []
    for index, code in enumerate(encoding.inputs):
        own = features[:, encoding.features_by_input[index]].astype(np.float64)
        if data.cross_fitted and code.has_means:
            # A target-encoded column is tested by its category, since its means were made from the target.
            own = data.cross_fitted.positions[index][rows].astype(np.float64)
        elif encoding.statistics and code.is_text:
            # A text is tested by its first features. Those are the target as predicted from its n-grams.
            own = own[:, : len(encoding.statistics.centre)]
        values = code.as_scalar(own)
        if values is None or not error(guess):
            continue
        if error(_nearest(values[known], truth[known], values[asked])) <= LEAKY_SHARE_OF_ERROR * error(guess):
            detail = (
                f"{code.column!r} alone all but gives the target away. If it will not be known when a "
                "prediction is needed, list it in `ignore`."
            )
            findings.append(TrainingFinding.LEAK.finding(detail, code.column))
    return findings


def _nearest(known: RowValues, truth: RowValues, asked: RowValues) -> RowValues:
    """For each `asked` number, give the median `truth` of the rows that have the nearest `known` number."""
    order = np.lexsort((truth, known))
    distinct, first, counts = np.unique(known[order], return_index=True, return_counts=True)
    medians = truth[order][first + counts // 2]
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    return medians[np.searchsorted(midpoints, asked)]
