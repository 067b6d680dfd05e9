"""What a classifier's held-out rows tell of its thresholds and its calibration.

Each row counts once, as in the metrics, whatever it weighed in training.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.curves import CalibrationBin, Curves, OperatingPoint
from bolddriver_answers.findings import Finding
from bolddriver_answers.results import Label

from ..core.errors import SpecError
from ..core.findings import HeldOutFinding
from ..encoding.targets import TargetCode, place_labels
from .held_out import HeldOut

SECOND = 1
"""A threshold is a probability of this class, whichever is flagged."""
CALIBRATION_BINS = 10
STEPS = 200
"""A long curve keeps a point for each such step in recall, in the share flagged, and in the threshold."""
FEWEST_ROWS_TO_CHOOSE_BY = 50
"""A share of fewer can easily be off by a tenth."""
CLEAR_MAJORITY = 0.6
"""A class with more of the rows is seldom the one that is looked for."""


class Goal(NamedTuple):
    measure: Literal["recall", "precision"]
    least: float


def require_two_classes(target: TargetCode, option: str) -> None:
    if len(target.classes or ()) != 2:
        kind = f"has {len(target.classes)}" if target.classes else "is a regression"
        raise SpecError(f"/{option}", f"`{option}` is for a model of two classes, and this one {kind}.")


def curves(
    target: TargetCode, held_out: HeldOut, goal: Goal | None = None, positive: str | None = None
) -> Curves:
    """`positive` names the class to flag. Raises `SpecError` for a goal that no threshold reaches."""
    if goal:
        require_two_classes(target, goal.measure)
    if positive is not None:
        require_two_classes(target, "positive")
    actual = held_out.truth[:, 0]
    if not target.classes or len(target.classes) != 2:
        is_right = held_out.predicted.argmax(axis=1) == actual
        return _calibration(held_out.predicted.max(axis=1), is_right, [])

    flagged = SECOND if positive is None else _place_of(positive, target.classes)
    is_positive = actual == flagged
    findings: list[Finding] = []
    if goal and positive is None and is_positive.mean() > CLEAR_MAJORITY:
        findings.append(_on_majority(goal, target.classes, is_positive.mean()))
    points = []
    chosen = None
    if is_positive.any() and not is_positive.all():
        counts = _Counts(held_out.predicted[:, SECOND], is_positive, flags_below=flagged != SECOND)
        points = sorted(map(counts.point, counts.thinned()), key=lambda point: point.threshold)
        chosen = counts.point(counts.choose(goal, findings)) if goal else None
    else:
        detail = "The held-out rows are all of one class, so they tell nothing of thresholds."
        if goal:
            raise SpecError(f"/{goal.measure}", detail)
        findings.append(HeldOutFinding.FEW_HELD_OUT_ROWS.finding(detail))
    of_two_classes = {"positive_class": target.classes[flagged], "thresholds": points, "chosen": chosen}
    calibration = _calibration(held_out.predicted[:, flagged], is_positive, findings)
    return calibration.model_copy(update=of_two_classes)


def _place_of(positive: str, classes: list[Label]) -> int:
    (place,) = place_labels([positive], classes)
    if place is None:
        raise SpecError("/positive", f"{positive[:100]!r} is not one of the classes {classes}.")
    return place


def _on_majority(goal: Goal, classes: list[Label], share: float) -> Finding:
    first, second = classes
    return HeldOutFinding.POSITIVE_IS_MAJORITY.finding(
        f"This is the {goal.measure} of {second!r}, the second class, which {share:.0%} of the rows are. "
        f"For that of {first!r}, name it as `positive`."
    )


def _calibration(
    claimed: NDArray[np.float64], came_true: NDArray[np.bool_], findings: list[Finding]
) -> Curves:
    places = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], claimed)
    sums = zip(np.bincount(places), np.bincount(places, claimed), np.bincount(places, came_true), strict=True)
    bins = [
        CalibrationBin(predicted=expected / rows, observed=found / rows, rows=rows)
        for rows, expected, found in sums
        if rows
    ]
    error = sum(each.rows * abs(each.predicted - each.observed) for each in bins) / len(claimed)
    return Curves(rows=len(claimed), calibration=bins, calibration_error=error, findings=findings)


class _Counts:
    """The rows that each threshold flags, from the strictest on. There is one for each different score."""

    def __init__(
        self, scores: NDArray[np.float64], is_positive: NDArray[np.bool_], flags_below: bool
    ) -> None:
        rising, places = np.unique(scores, return_inverse=True)
        order = slice(None, None, 1 if flags_below else -1)
        # A row at the threshold itself is of the second class.
        self._thresholds = np.nextafter(rising, 1) if flags_below else rising[order]
        self._leniency = rising if flags_below else 1 - rising[order]
        self._flagged = np.bincount(places)[order].cumsum()
        self._hits = np.bincount(places, is_positive)[order].cumsum()
        self._precision = self._hits / self._flagged
        self._recall = self._hits / self._hits[-1]
        self._share = self._flagged / len(scores)

    def point(self, place: int) -> OperatingPoint:
        false_alarms = self._flagged[place] - self._hits[place]
        return OperatingPoint(
            threshold=self._thresholds[place],
            precision=self._precision[place],
            recall=self._recall[place],
            flagged=self._share[place],
            lift=self._precision[place] / self._precision[-1],
            false_positive_rate=false_alarms / (self._flagged[-1] - self._hits[-1]),
        )

    def thinned(self) -> list[int]:
        axes = (self._recall, self._share, self._leniency)
        last = len(self._thresholds) - 1
        if last < len(axes) * STEPS:
            return list(range(last + 1))
        places = [np.searchsorted(axis, np.linspace(0, 1, STEPS + 1)) for axis in axes]
        return np.unique(np.minimum(places, last)).tolist()

    def choose(self, goal: Goal, findings: list[Finding]) -> int:
        """The strictest threshold with that recall, or with the most recall that the precision allows."""
        recall = goal.least if goal.measure == "recall" else self._most_recall(goal.least)
        place = int(np.searchsorted(self._recall, recall))
        rows = int(self._hits[-1] if goal.measure == "recall" else self._flagged[place])
        if rows < FEWEST_ROWS_TO_CHOOSE_BY:
            detail = (
                f"The {goal.measure} at this threshold is a share of only {rows} held-out rows, "
                "so on new rows it may be far off."
            )
            findings.append(HeldOutFinding.FEW_HELD_OUT_ROWS.finding(detail))
        return place

    def _most_recall(self, precision: float) -> float:
        if (best := self._precision.max()) < precision:
            raise SpecError(
                "/precision",
                f"No threshold reaches {precision:g} on the held-out rows. The best precision is {best:.4g}.",
            )
        return float(self._recall[self._precision >= precision].max())
