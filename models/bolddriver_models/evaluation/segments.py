"""A model's scores on each segment of some judged rows, such as each region or each range of ages.

A small segment's figures are mostly noise, so they come with 95% confidence intervals:

- A share, such as a false positive rate, has Wilson's interval, which stays wide where no row or every row
  has the property.
- A mean, such as a score or a regression's mean target, has Student's.

Both take Kish's effective number of rows where the rows have weights, and both assume independent rows.
"""

from statistics import NormalDist
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.predictions import Threshold
from bolddriver_answers.results import Metrics, Segment
from bolddriver_tables.table import Cells

from ..core.arrays import RowWeights
from ..core.errors import SpecError
from ..encoding.targets import TargetCode
from .curves import check_threshold
from .figures import RowFigures, as_figure, predicted_figures, true_figures
from .judged import JudgedRows
from .metrics import measure
from .partition import partition
from .row_errors import RowErrors, effective_rows, from_mean

Estimates = Annotated[NDArray[np.float64], "3 columns"]
"""Some figures, then the lower ends of their intervals, then the upper ends. NaN means undefined."""

UPPER_QUANTILE = 0.975
"""An interval of 95% leaves 2.5% out on each side."""
USUAL_THRESHOLD = 0.5
MOST_CLASSES_IN_DETAIL = 20
"""With more classes, a segment has no confusion matrix and no `per_class`, which would swamp the answer."""


def threshold_for(target: TargetCode, asked: Threshold | None) -> Threshold | None:
    """Gives the threshold at which rows are flagged, or None if the model flags none.

    It raises `SpecError` if one was asked of such a model.
    """
    check_threshold(target, asked)
    if isinstance(asked, dict):
        return {name: asked.get(name, USUAL_THRESHOLD) for name in target.names}
    if asked is None and (target.labels or len(target.classes or ()) == 2):
        return USUAL_THRESHOLD
    return asked


def segments(judged: JudgedRows, by: Cells, threshold: Threshold | None) -> list[Segment]:
    """Scores each segment. `by` has a cell for each judged row, and `threshold` is from `threshold_for`."""
    if by.type == "array":
        raise SpecError(
            "/by", "Segments are by a category, a number or a date, and this column holds arrays."
        )
    return [Segment(**part.named, **_figures(judged.take(part.rows), threshold)) for part in partition(by)]


def _figures(judged: JudgedRows, threshold: Threshold | None) -> dict[str, Any]:
    """Computes the fields of one `Segment`, apart from those that name it."""
    target, weights = judged.target, judged.weights
    predicted, actual = predicted_figures(target, judged.predicted), true_figures(judged)
    # One of several targets may have a gap. That row then counts for neither of that target's means.
    is_known = ~np.isnan(actual)
    if target.vocabulary:
        estimates = {"mean_target": _shares(actual == 1, is_known, weights)}
    else:
        estimates = {"mean_target": _mean_targets(target, actual, weights)}
    known_weights = np.where(is_known.any(axis=0), weights @ is_known, np.nan)
    if threshold is not None:
        least = [threshold[name] for name in target.names] if isinstance(threshold, dict) else threshold
        is_flagged, is_positive, is_negative = predicted >= np.array(least), actual == 1, actual == 0
        estimates |= {
            "flagged": _shares(is_flagged, is_known, weights),
            "false_positive_rate": _shares(is_flagged, is_negative, weights),
            "false_negative_rate": _shares(~is_flagged, is_positive, weights),
            "precision": _shares(is_positive, is_flagged & is_known, weights),
        }
    intervals = {
        name: (as_figure(target, lower), as_figure(target, upper))
        for name, (_, lower, upper) in estimates.items()
        if not np.isnan(lower).all()
    }
    if not np.isnan(ends := _score_interval(judged)).any():
        intervals[target.main_metric] = tuple(ends.tolist())
    if len(target.columns) > 1:
        each_alone = map(judged.of_value, range(len(target.names)))
        lower, upper = np.column_stack([_score_interval(own) for own in each_alone])
        intervals["per_target"] = (as_figure(target, lower), as_figure(target, upper))
    return {
        "rows": len(judged),
        "metrics": _in_brief(measure(judged)),
        "mean_prediction": as_figure(target, weights @ (predicted * is_known) / known_weights),
        **{name: as_figure(target, figures) for name, (figures, _, _) in estimates.items()},
        "intervals": intervals,
    }


def _score_interval(judged: JudgedRows) -> Annotated[NDArray[np.float64], "2"]:
    """Gives the ends of the main metric's interval, which are NaN if the rows cannot tell them."""
    if not judged:
        return np.full(2, np.nan)
    errors = judged.errors()
    _, lower, upper = _mean(errors)
    return from_mean(errors.metric, np.maximum([lower, upper], 0))


def _in_brief(metrics: Metrics) -> Metrics:
    if len(metrics.per_class or ()) <= MOST_CLASSES_IN_DETAIL:
        return metrics
    return metrics.model_copy(update={"confusion_matrix": None, "per_class": None})


def _mean_targets(target: TargetCode, actual: RowFigures, weights: RowWeights) -> Estimates:
    """Estimates each target's mean. The interval of a target that is never negative stops at 0."""
    estimates = np.full((3, actual.shape[1]), np.nan)
    for column, values in enumerate(actual.T):
        if (is_known := ~np.isnan(values)).any():
            estimates[:, column] = _mean(RowErrors("mae", values[is_known], weights[is_known]))
    stops_at_zero = ~(actual < 0).any(axis=0) & np.array(target.never_negative or False)
    return np.where(stops_at_zero, np.maximum(estimates, 0), estimates)


def _mean(rows: RowErrors) -> tuple[float, float, float]:
    """Gives the weighted mean of the rows' terms, and the ends of its interval.

    Terms that are all equal, such as those of ten policies without a claim, tell nothing of how far the mean
    may be off. They get no interval, and neither do fewer than two effective rows.
    """
    from scipy.special import stdtrit  # SciPy is slow to import, and the API starts without it.

    count = rows.effective_rows
    margin = np.nan
    if count >= 2 and np.ptp(rows.terms) > 0:
        margin = stdtrit(count - 1, UPPER_QUANTILE) * rows.standard_error * np.sqrt(count / (count - 1))
    return rows.mean, rows.mean - margin, rows.mean + margin


def _shares(
    has: Annotated[NDArray[np.bool_], "rows columns"],
    among: Annotated[NDArray[np.bool_], "rows columns"],
    weights: RowWeights,
) -> Estimates:
    """Estimates, for each column, which share of the rows in `among` is in `has` too."""
    z = NormalDist().inv_cdf(UPPER_QUANTILE)
    estimates = np.full((3, has.shape[1]), np.nan)
    for column in np.flatnonzero(among.any(axis=0)):
        counts = among[:, column]
        share = np.average(has[counts, column], weights=weights[counts])
        # Wilson's interval is centred as if z² more rows had been seen, half of them with the property.
        added = z**2 / effective_rows(weights[counts])
        centre = (share + added / 2) / (1 + added)
        margin = np.sqrt(added * share * (1 - share) + added**2 / 4) / (1 + added)
        estimates[:, column] = np.clip([share, centre - margin, centre + margin], 0, 1)
    return estimates
