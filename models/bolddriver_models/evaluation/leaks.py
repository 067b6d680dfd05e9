"""Finding a column that all but gives the target away, and so may not be known in real use."""

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData

FEWEST_ROWS = 40
MOST_ROWS = 4000
GIVEN_AWAY = 0.02
"""The share of the guessing error that is left when one column alone predicts."""


def leak_findings(data: TrainingData) -> list[Finding]:
    """Each column predicts half of the rows from its nearest value among the other half."""
    encoding = data.encoding
    rows = np.random.default_rng(0).permutation(data.folds[0].train)[:MOST_ROWS]
    if len(rows) < FEWEST_ROWS or len(encoding.inputs) < 2 or data.truth.shape[1] > 1:
        return []
    features = data.features_of(0, rows)
    truth = data.truth[rows, 0]
    known, asked = slice(len(rows) // 2), slice(len(rows) // 2, None)

    def error(predicted: NDArray[np.float64] | float) -> float:
        misses = predicted != truth[asked] if encoding.target.classes else (predicted - truth[asked]) ** 2
        return float(np.mean(misses))

    guess = float(np.argmax(encoding.target.guess)) if encoding.target.classes else truth[known].mean()
    findings = []
    for place, code in enumerate(encoding.inputs):
        own = features[:, encoding.features_by_input[place]].astype(np.float64)
        if data.cross_fitted and code.has_means:
            own = data.cross_fitted.positions[place][rows].astype(np.float64)
        elif encoding.statistics and code.is_text:
            own = own[:, : len(encoding.statistics.centre)]
        values = code.as_scalar(own)
        if values is None or not error(guess):
            continue
        if error(_nearest(values[known], truth[known], values[asked])) <= GIVEN_AWAY * error(guess):
            detail = (
                f"{code.column!r} alone all but gives the target away. If it will not be known when a "
                "prediction is needed, list it in `ignore`."
            )
            findings.append(TrainingFinding.LEAK.finding(detail, code.column))
    return findings


def _nearest(
    values: NDArray[np.float64], truth: NDArray[np.float64], asked: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The median truth of the rows that have the nearest value."""
    order = np.lexsort((truth, values))
    distinct, first, counts = np.unique(values[order], return_index=True, return_counts=True)
    return truth[order][first + counts // 2][np.searchsorted((distinct[1:] + distinct[:-1]) / 2, asked)]
