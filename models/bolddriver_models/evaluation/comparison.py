"""Whether one model is better than another on the same rows, and how sure that is.

Both models err most on the same hard rows. So the test is a paired t-test: it looks at the difference between
their errors on each row, which varies far less than either error does.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from ..validation.seen import Digests, SeenRows
from .row_errors import ROOT_METRICS, RowErrors

CONFIDENCE = 0.95
"""This is the customary level of a confidence interval."""
HARMLESS_OVERLAP = 0.01
"""So small a share of training rows among the compared ones cannot tilt the result. It is a rule of thumb."""


@dataclass(frozen=True)
class Difference:
    """Two models' scores, which are errors, so the lower is the better.

    `lower` and `upper` bound the confidence interval of `second - first`. The p-value is two-sided.
    """

    first: float
    second: float
    lower: float
    upper: float
    p_value: float


def paired_difference(first: RowErrors, second: RowErrors) -> Difference:
    """Compare two models by their errors on the same rows, of which there must be two or more."""
    scores = float(first.score), float(second.score)
    differences = second - first
    mean = differences.mean
    if differences.standard_error == 0:
        # The errors differ by the same amount in every row, so there is nothing to be unsure of.
        exact = scores[1] - scores[0]
        return Difference(*scores, exact, exact, 0.0 if mean else 1.0)
    freedom = max(differences.effective_rows - 1, 1)  # One row may hold nearly all of the weight.
    standard_error = differences.standard_error * np.sqrt((freedom + 1) / freedom)  # Bessel's correction.
    # `stdtr` is the cumulative distribution function of Student's t, and `stdtrit` is its inverse.
    margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * standard_error
    p_value = 2 * stdtr(freedom, -abs(mean) / standard_error)
    # The interval is of a difference of means. An RMSE is the root of a mean, and
    # √b − √a = (b − a) / (√a + √b).
    scale = 1 / sum(scores) if first.metric in ROOT_METRICS else 1
    return Difference(*scores, (mean - margin) * scale, (mean + margin) * scale, p_value)


def count_trained_on(seen: SeenRows, rows: Digests) -> int | None:
    """Count how many of these rows a model learned from, which would flatter its score on them.

    `seen` is the model's record of its training rows. There and in `rows`, each row is given by its hash.

    With few columns, a new row often equals a training row by chance. It does so about as often as one
    training row equals another. So the count is 0 unless the share of matches exceeds that rate by three
    standard deviations plus `HARMLESS_OVERLAP`. It is None if nobody can tell: the model keeps no full
    record, or so many of its rows repeat that chance could explain a match for every row.
    """
    if not seen.is_complete:
        return None
    if np.array_equal(np.sort(rows), seen.rows):  # However often rows repeat, that is no chance.
        return len(rows)
    matches = int(np.isin(rows, seen.rows).sum())
    copies = np.unique(seen.rows, return_counts=True)[1]
    chance = copies[copies > 1].sum() / len(seen.rows)
    # Both shares are estimates. Training rows match in pairs, which doubles the variance of theirs.
    deviation = np.sqrt(chance * (1 - chance) * (1 / len(rows) + 2 / len(seen.rows)))
    most_by_chance = chance + 3 * deviation + HARMLESS_OVERLAP
    if matches / len(rows) > most_by_chance:
        return matches
    return None if matches and most_by_chance >= 1 else 0
