"""Whether one model is better than another on the same rows, and how sure that is.

Both models err most on the same hard rows. So the test is paired: it looks at the difference on each row,
which varies far less than either error does.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from bolddriver_answers.findings import Finding
from bolddriver_answers.results import MetricName
from bolddriver_tables.table import Table

from ..encoding.targets import TargetCode
from ..evaluation.metrics import ROOTS, from_mean, row_errors
from ..validation.seen import Digests, SeenRows, digest_rows
from .predictor import Predictor

Errors = NDArray[np.float64]
"""What each row adds to a metric."""

CONFIDENCE = 0.95
FEW_ROWS = 0.01
"""A share of the rows that is too small to tilt a comparison."""


@dataclass(frozen=True)
class Difference:
    """Two scores, and the confidence interval of the second less the first."""

    first: float
    second: float
    lower: float
    upper: float
    p_value: float


def score_rows(
    predictor: Predictor, yardstick: TargetCode, tables: Iterable[Table], findings: list[Finding]
) -> tuple[Errors, Digests]:
    """For each row that has a target. A regression is judged as `yardstick` is, which may be another's."""
    judged_as = predictor.target if predictor.target.classes else yardstick
    errors, digests = [], []
    for table, truth, predicted in predictor.with_truth(tables, findings):
        errors.append(row_errors(judged_as, truth, predicted))
        digests.append(digest_rows(table, predictor.columns, truth))
    return np.concatenate(errors), np.concatenate(digests)


def paired_difference(metric: MetricName, first: Errors, second: Errors) -> Difference:
    """From the errors of two or more rows, by Student's t."""
    scores = from_mean(metric, first.mean()), from_mean(metric, second.mean())
    differences = second - first
    mean = differences.mean()
    freedom = len(differences) - 1
    standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
    if standard_error == 0:
        exact = scores[1] - scores[0]
        return Difference(*scores, exact, exact, 0.0 if mean else 1.0)
    # An RMSE is the root of a mean, and √b − √a = (b − a) / (√a + √b).
    scale = 1 / sum(scores) if metric in ROOTS else 1
    margin = stdtrit(freedom, (1 + CONFIDENCE) / 2) * standard_error
    p_value = 2 * stdtr(freedom, -abs(mean) / standard_error)
    return Difference(*scores, (mean - margin) * scale, (mean + margin) * scale, p_value)


def count_trained_on(seen: SeenRows, rows: Digests) -> int | None:
    """How many of these rows a model learned from: 0 if chance explains the matches, None if nobody can tell.

    With few columns, a new row often equals a training row. It does so about as often as one training row
    equals another.
    """
    if not seen.is_complete:
        return None
    matches = int(np.isin(rows, seen.rows).sum())
    copies = np.unique(seen.rows, return_counts=True)[1]
    chance = copies[copies > 1].sum() / len(seen.rows)
    spread = np.sqrt(chance * (1 - chance) * (1 / len(rows) + 2 / len(seen.rows)))
    most_by_chance = chance + 3 * spread + FEW_ROWS
    if matches / len(rows) > most_by_chance:
        return matches
    return None if matches and most_by_chance >= 1 else 0
