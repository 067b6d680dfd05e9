"""What a classifier's held-out rows tell of its calibration and, with two classes, of each threshold.

With two classes, one is the *positive* class, which is looked for. A row is *flagged* if it is labelled as
that class. A threshold is always a probability of the second class, since that is what a prediction takes:
a row at or above it gets the second label. So where the first class is the positive one, a threshold flags
the rows below it.

An *operating point* is a threshold with the precision, recall and other shares that it gives. Together the
points make the ROC, precision-recall and lift curves. All those shares are of the rows' weights.
"""

from collections.abc import Iterable
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from bolddriver_answers.curves import CalibrationBin, Curves, OperatingPoint
from bolddriver_answers.findings import Finding
from bolddriver_answers.predictions import Threshold
from bolddriver_answers.results import Label
from bolddriver_tables.wording import some

from ..core.arrays import Mask, RowValues
from ..core.errors import SpecError
from ..core.findings import HeldOutFinding
from ..core.known_cells import known_rows
from ..encoding.targets import TargetCode, place_labels
from .judged import JudgedRows
from .row_errors import effective_rows

SECOND_CLASS = 1
CALIBRATION_BINS = 10
"""The bins are of equal width, as is customary for a reliability diagram."""
CURVE_STEPS = 200
"""A long curve is thinned to so many even steps along each of three axes: the recall, the share flagged and
the threshold. That is fine enough for a chart."""
FEWEST_ROWS_FOR_A_THRESHOLD = 50
"""A share of 50 rows has a standard error of up to 0.07, so one of fewer can easily be off by a tenth."""
CLEAR_MAJORITY = 0.6
"""A class with more than this share of the rows is seldom the one looked for. It is a rule of thumb."""

MOST_LABELS_NAMED = 20
"""An error lists at most this many of a model's labels."""


class ThresholdGoal(NamedTuple):
    """The least recall, or the least precision, that a threshold is to be chosen for."""

    measure: Literal["recall", "precision"]
    least: float


def require_two_classes(target: TargetCode, option: str) -> None:
    """Raise a `SpecError` about this option of a request, unless the model has two classes.

    The error's first argument points to the field of the request that is at fault, such as "/threshold".
    """
    if len(target.classes or ()) != 2:
        kind = f"has {len(target.classes)}" if target.classes else "is a regression"
        raise SpecError(f"/{option}", f"`{option}` is for a model of two classes, and this one {kind}.")


def require_labels(target: TargetCode, names: Iterable[str], option: str) -> None:
    """Raise a `SpecError` about this option of a request, unless the model has labels of these names."""
    if not target.labels:
        raise SpecError(f"/{option}", f"Only a `multilabel` model has labels for `{option}` to name.")
    if unknown := [name for name in names if name not in target.labels]:
        known = some([*map(repr, target.labels)], MOST_LABELS_NAMED)
        raise SpecError(f"/{option}", f"{unknown[0][:100]!r} is not one of the labels {known}.")


def check_threshold(target: TargetCode, threshold: Threshold | None) -> None:
    """Raise a `SpecError` if a request's threshold does not suit the model."""
    if isinstance(threshold, dict):
        require_labels(target, threshold, "threshold")
    elif threshold is not None and not target.labels:
        require_two_classes(target, "threshold")


def curves(
    judged: JudgedRows,
    goal: ThresholdGoal | None = None,
    positive: str | None = None,
    label: str | None = None,
) -> Curves:
    """Compute a classifier's curves, and choose a threshold if there is a goal.

    `positive` names the positive class, which by default is the second. With more than two classes there is
    only the calibration, of the likeliest class's probability. A goal that no threshold reaches raises
    `SpecError`.

    Each of several labels has the curves of two classes, in `per_target`. `label` asks for just one's.
    """
    if label is not None:
        require_labels(judged.target, [label], "label")
        return _of_label(judged, label, goal, positive)
    if judged.target.labels:
        return _of_all_labels(judged, goal, positive)
    if goal:
        require_two_classes(judged.target, goal.measure)
    if positive is not None:
        require_two_classes(judged.target, "positive")
    classes = judged.target.classes
    if not classes or len(classes) != 2:
        is_right = judged.predicted.argmax(axis=1) == judged.true_classes
        return _calibration(judged.predicted.max(axis=1), is_right, judged)

    positive_class = SECOND_CLASS if positive is None else _index_of(positive, classes)
    is_positive = judged.true_classes == positive_class
    findings: list[Finding] = []
    share = float(np.average(is_positive, weights=judged.weights))
    if goal and positive is None and share > CLEAR_MAJORITY:
        findings.append(_on_majority(goal, classes, share))
    points = []
    chosen = None
    if is_positive.any() and not is_positive.all():
        thresholds = _Thresholds(judged, positive_class)
        points = sorted(map(thresholds.point, thresholds.thinned()), key=lambda point: point.threshold)
        chosen = thresholds.point(thresholds.choose(goal, findings)) if goal else None
    else:
        detail = "The held-out rows are all of one class, so they tell nothing of thresholds."
        if goal:
            raise SpecError(f"/{goal.measure}", detail)
        findings.append(HeldOutFinding.FEW_HELD_OUT_ROWS.finding(detail))
    of_two_classes = {"positive_class": classes[positive_class], "thresholds": points, "chosen": chosen}
    calibration = _calibration(judged.predicted[:, positive_class], is_positive, judged)
    return calibration.model_copy(update=of_two_classes | {"findings": findings})


def _of_label(judged: JudgedRows, name: str, goal: ThresholdGoal | None, positive: str | None) -> Curves:
    """Compute one label's curves. Any error or finding then says which label it is about."""
    own = judged.of_value(judged.target.names.index(name))
    if not own:
        raise SpecError("/label", f"No held-out row has a value for {name!r}.")
    try:
        found = curves(own, goal, positive)
    except SpecError as error:
        raise SpecError(error.pointer, f"For {name!r}: {error.detail}") from None
    findings = [
        each.model_copy(update={"column": name, "detail": f"For {name!r}: {each.detail}"})
        for each in found.findings
    ]
    return found.model_copy(update={"findings": findings})


def _of_all_labels(judged: JudgedRows, goal: ThresholdGoal | None, positive: str | None) -> Curves:
    """Compute the curves of each label that a held-out row has, and the calibration of all together."""
    names = compress(judged.target.names, map(np.any, known_rows(judged.truth)))
    per_target = {name: _of_label(judged, name, goal, positive) for name in names}
    cells = judged.as_classes()
    together = _calibration(cells.predicted[:, SECOND_CLASS], cells.true_classes == SECOND_CLASS, cells)
    findings = [finding for each in per_target.values() for finding in each.findings]
    return together.model_copy(update={"rows": len(judged), "per_target": per_target, "findings": findings})


def _index_of(positive: str, classes: list[Label]) -> int:
    (index,) = place_labels([positive], classes)
    if index is None:
        raise SpecError("/positive", f"{positive[:100]!r} is not one of the classes {classes}.")
    return index


def _on_majority(goal: ThresholdGoal, classes: list[Label], share: float) -> Finding:
    first, second = classes
    return HeldOutFinding.POSITIVE_IS_MAJORITY.finding(
        f"This is the {goal.measure} of {second!r}, the second class, which {share:.0%} of the rows are. "
        f"For that of {first!r}, name it as `positive`."
    )


def _calibration(probabilities: RowValues, came_true: Mask, judged: JudgedRows) -> Curves:
    """Bin the rows by probability, and compare each bin's mean probability with how often it came true.

    The mean size of that difference, weighted by the bins' weights, is the expected calibration error.
    """
    weights = judged.weights
    bin_of = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], probabilities)
    rows, weight = np.bincount(bin_of), np.bincount(bin_of, weights)
    expected, found = np.bincount(bin_of, weights * probabilities), np.bincount(bin_of, weights * came_true)
    bins = [
        CalibrationBin(predicted=expected[at] / weight[at], observed=found[at] / weight[at], rows=rows[at])
        for at in np.flatnonzero(weight)
    ]
    error = np.abs(expected - found).sum() / weight.sum()
    return Curves(rows=len(bin_of), weighted_by=judged.weighted_by, calibration=bins, calibration_error=error)


class _Thresholds:
    """One threshold for each distinct probability, from the strictest to the one that flags every row.

    The strictest is the one that flags the fewest rows. Each array has an entry for each threshold in that
    order, and an `index` is a position in them. A *hit* is a flagged row that is truly positive.
    """

    def __init__(self, judged: JudgedRows, positive_class: int) -> None:
        is_positive = judged.true_classes == positive_class
        rising, rank_of = np.unique(judged.predicted[:, SECOND_CLASS], return_inverse=True)
        flags_below = positive_class != SECOND_CLASS
        order = slice(None, None, 1 if flags_below else -1)
        # A row at the threshold itself is of the second class, so to flag it from below takes the next float.
        self._thresholds = np.nextafter(rising, 1) if flags_below else rising[order]
        # This is the threshold as an axis that rises from 0 to 1 in the arrays' order, for `thinned`.
        self._leniency = rising if flags_below else 1 - rising[order]
        self._positive_weights = judged.weights[is_positive]
        self._weights = judged.weights
        # This is the index of the strictest threshold that flags each row.
        self._flagged_from = rank_of if flags_below else len(rising) - 1 - rank_of
        flagged = np.bincount(rank_of, judged.weights)[order].cumsum()
        hits = np.bincount(rank_of, judged.weights * is_positive)[order].cumsum()
        self._precision = hits / flagged
        self._recall = hits / hits[-1]
        self._share_flagged = flagged / flagged[-1]
        self._false_positive_rate = (flagged - hits) / (flagged[-1] - hits[-1])

    def point(self, index: int) -> OperatingPoint:
        return OperatingPoint(
            threshold=self._thresholds[index],
            precision=self._precision[index],
            recall=self._recall[index],
            flagged=self._share_flagged[index],
            # The last threshold flags every row, so its precision is the positive class's share.
            lift=self._precision[index] / self._precision[-1],
            false_positive_rate=self._false_positive_rate[index],
        )

    def thinned(self) -> list[int]:
        """Pick enough thresholds to draw every curve, by even steps along each axis from 0 to 1."""
        axes = (self._recall, self._share_flagged, self._leniency)
        last = len(self._thresholds) - 1
        if last < len(axes) * CURVE_STEPS:
            return list(range(last + 1))
        indices = [np.searchsorted(axis, np.linspace(0, 1, CURVE_STEPS + 1)) for axis in axes]
        return np.unique(np.minimum(indices, last)).tolist()

    def choose(self, goal: ThresholdGoal, findings: list[Finding]) -> int:
        """Give the index of the strictest threshold that has the wanted recall.

        If the goal is a precision, the wanted recall is the highest that any threshold so precise has.
        A warning is added to `findings` if the goal's measure rests on few rows.
        """
        recall = goal.least if goal.measure == "recall" else self._most_recall(goal.least)
        index = int(np.searchsorted(self._recall, recall))
        flagged_weights = self._weights[self._flagged_from <= index]
        rows = round(effective_rows(self._positive_weights if goal.measure == "recall" else flagged_weights))
        if rows < FEWEST_ROWS_FOR_A_THRESHOLD:
            detail = (
                f"The {goal.measure} at this threshold is as unsure as a share of only {rows} held-out rows, "
                "so on new rows it may be far off."
            )
            findings.append(HeldOutFinding.FEW_HELD_OUT_ROWS.finding(detail))
        return index

    def _most_recall(self, precision: float) -> float:
        if (best := self._precision.max()) < precision:
            raise SpecError(
                "/precision",
                f"No threshold reaches {precision:g} on the held-out rows. The best precision is {best:.4g}.",
            )
        return float(self._recall[self._precision >= precision].max())
