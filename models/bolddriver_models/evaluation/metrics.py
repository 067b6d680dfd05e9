"""How good predictions are, in the target's own terms.

Rows come in batches and leave only sums behind, so a million rows of a thousand classes take little memory.
"""

from array import array
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bolddriver_answers.results import ClassMetrics, Label, MetricName, Metrics

from ..core.arrays import Truth
from ..encoding.targets import TargetCode

Predicted = NDArray[np.float64]
"""Each row's class probabilities, or its values in the target's units."""
Batches = Callable[[], Iterable[tuple[Truth, Predicted]]]
"""Gives the same rows each time that it is called, in batches that are not empty."""

LEAST_PROBABILITY = 1e-15
"""The log loss takes no probability for less, so the worst that a row can add to it is 34.5."""
LEAST_MEAN = 1e-100
"""A deviance divides by the prediction."""
ROOTS: tuple[MetricName, ...] = ("rmse", "log_rmse")
"""The metrics that are the square root of a mean."""
CELLS_KEPT = 2**22
"""The ROC AUC takes a second pass over the rows. More probabilities than this are predicted again for it."""


def error(
    target: TargetCode, truth: Truth, predicted: Predicted, weights: NDArray[np.float64] | None = None
) -> float:
    """The log loss, or a regression's main metric."""
    return float(errors(target, truth, predicted[None], weights)[0])


def errors(
    target: TargetCode, truth: Truth, versions: Predicted, weights: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """The `error` of each of several predictions for the same rows."""
    means = np.average(row_errors(target, truth, versions), 1, weights)
    return means if target.classes else np.array([from_mean(target.metric, each) for each in means])


def row_errors(target: TargetCode, truth: Truth, predicted: Predicted) -> NDArray[np.float64]:
    """What each row adds to `error`. `predicted` may have an axis of versions in front."""
    if target.classes is None:
        return _terms(target.metric, target, truth, predicted).mean(axis=-1)
    actual = truth[:, 0].astype(int)
    is_known = actual < len(target.classes)
    given_to_truth = np.zeros(predicted.shape[:-1])
    given_to_truth[..., is_known] = predicted[..., is_known, actual[is_known]]
    return _surprise(given_to_truth)


def _surprise(probabilities: ArrayLike) -> NDArray[np.float64]:
    return -np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def measure(target: TargetCode, truth: Truth, predicted: Predicted) -> Metrics:
    return measure_batches(target, lambda: [(truth, predicted)])


def measure_batches(target: TargetCode, batches: Batches) -> Metrics:
    """The index after the last class stands for any that the model lacks. Such a row is always wrong."""
    if target.classes is None:
        return _measure_values(target, batches)
    return _measure_classes(target, target.classes, batches)


def _measure_values(target: TargetCode, batches: Batches) -> Metrics:
    names: list[MetricName] = ["rmse", "mae"]
    if target.metric not in names:
        names.append(target.metric)
    own = {name: np.zeros(target.outputs) for name in names}
    guessed = {name: np.zeros(target.outputs) for name in names}
    rows = 0
    origin = None
    offsets, offsets_squared = np.zeros((2, target.outputs))
    for truth, predicted in batches():
        rows += len(truth)
        for name in names:
            own[name] += _terms(name, target, truth, predicted).sum(axis=0)
            guessed[name] += _terms(name, target, truth, np.array(target.guess)).sum(axis=0)
        # Offsets from one of the rows keep the variance's digits, and are exactly 0 where nothing varies.
        origin = truth[0] if origin is None else origin
        offsets += np.sum(truth - origin, axis=0)
        offsets_squared += np.sum((truth - origin) ** 2, axis=0)

    def figures(sums: dict[MetricName, NDArray[np.float64]]) -> dict[str, Any]:
        found = {name: from_mean(name, sums[name].mean() / rows) for name in names}
        return {name: None if np.isnan(figure) else figure for name, figure in found.items()}

    variation = offsets_squared - offsets**2 / rows
    varies = variation > 0
    return Metrics(
        rows=rows,
        **figures(own),
        r2=1 - np.mean(own["rmse"][varies] / variation[varies]) if varies.any() else None,
        main=None if target.metric == "rmse" else target.metric,
        baseline=figures(guessed),
    )


def _terms(metric: MetricName, target: TargetCode, truth: Truth, predicted: Predicted) -> NDArray[np.float64]:
    """What each value adds. A negative one has no logarithm or deviance, and adds NaN."""
    if metric == "rmse":
        return (predicted - truth) ** 2
    if metric == "mae":
        return np.abs(predicted - truth)
    truth = np.where(truth < 0, np.nan, truth)
    if metric == "log_rmse":
        return (target.transform(predicted) - target.transform(truth)) ** 2
    mean = np.maximum(predicted, LEAST_MEAN)
    if metric == "poisson_deviance":
        return 2 * (truth * np.log(np.where(truth > 0, truth / mean, 1)) - truth + mean)
    return 4 * (np.sqrt(truth) - np.sqrt(mean)) ** 2 / np.sqrt(mean)


def from_mean(metric: MetricName, mean: float) -> float:
    return float(np.sqrt(mean) if metric in ROOTS else mean)


def _measure_classes(target: TargetCode, classes: list[Label], batches: Batches) -> Metrics:
    confusion = np.zeros((len(classes) + 1, len(classes)), int)
    areas = _Areas(len(classes))
    kept = []
    rows = 0
    loss = 0.0
    for truth, predicted in batches():
        actual = truth[:, 0].astype(int)
        np.add.at(confusion, (actual, predicted.argmax(axis=1)), 1)
        areas.add_positives(actual, predicted)
        rows += len(truth)
        loss += error(target, truth, predicted) * len(truth)
        kept.append((truth, predicted))
        if rows * len(classes) > CELLS_KEPT:
            kept.clear()

    counts = confusion.sum(axis=1)
    per_class = [
        ClassMetrics(
            label=label,
            rows=count,
            precision=hits / named if named else None,
            recall=hits / count if count else None,
        )
        for label, hits, count, named in zip(
            classes, confusion.diagonal(), counts[:-1], confusion.sum(axis=0), strict=True
        )
    ]
    return Metrics(
        rows=rows,
        accuracy=confusion.trace() / rows,
        log_loss=loss / rows,
        roc_auc=areas.mean(kept or batches(), rows),
        confusion_matrix=confusion[:-1].tolist(),
        unknown_class_rows=counts[-1] or None,
        per_class=per_class,
        rare_class=_rare_class(per_class),
        baseline={
            "accuracy": counts[np.argmax(target.guess)] / rows,
            "log_loss": counts @ _surprise([*target.guess, 0]) / rows,
        },
    )


def _rare_class(per_class: list[ClassMetrics]) -> ClassMetrics | None:
    present = [each for each in per_class if each.rows]
    half_of_even = sum(each.rows for each in present) / len(per_class) / 2
    rare = [each for each in present if each.rows < half_of_even]
    return min(rare, key=lambda each: each.rows, default=None)


class _Areas:
    """For each class, the chance that a row of it scores above a row of another, ties counting half."""

    def __init__(self, classes: int) -> None:
        # Of two classes, each has the other's area.
        judged = [1] if classes == 2 else range(classes)
        self._positives = {index: array("d") for index in judged}

    def add_positives(self, actual: NDArray[np.intp], predicted: Predicted) -> None:
        for index in self._positives.keys() & np.unique(actual).tolist():
            self._positives[index].frombytes(predicted[actual == index, index].astype(np.float64).tobytes())

    def mean(self, batches: Iterable[tuple[Truth, Predicted]], rows: int) -> float | None:
        positives = {
            index: np.frombuffer(scores)
            for index, scores in self._positives.items()
            if 0 < len(scores) < rows
        }
        if not positives:
            return None
        for scores in positives.values():
            scores.sort()
        lost_pairs = dict.fromkeys(positives, 0.0)
        for truth, predicted in batches:
            for index, scores in positives.items():
                negatives = predicted[truth[:, 0] != index, index]
                below = scores.searchsorted(negatives, "left") + scores.searchsorted(negatives, "right")
                lost_pairs[index] += below.sum() / 2
        return fmean(
            1 - lost_pairs[index] / (len(scores) * (rows - len(scores)))
            for index, scores in positives.items()
        )
