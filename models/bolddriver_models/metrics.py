"""How good predictions are, in the target's own terms."""

from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from .encoding.description import TargetCode
from .encoding.targets import Truth
from .results import ClassMetrics, Metrics

Predicted = NDArray[np.float64]
"""Each row's class probabilities, or its values in the target's units."""


def error(target: TargetCode, truth: Truth, predicted: Predicted) -> float:
    """The log loss, or the RMSE."""
    if target.classes is None:
        return float(np.sqrt(np.mean((predicted - truth) ** 2)))
    given_to_truth = np.take_along_axis(predicted, truth.astype(int), axis=1)
    return float(-np.mean(np.log(np.maximum(given_to_truth, 1e-15))))


def measure(target: TargetCode, truth: Truth, predicted: Predicted) -> Metrics:
    guesses = np.broadcast_to(target.guess, predicted.shape)
    if target.classes is None:
        return Metrics(
            rows=len(truth),
            rmse=error(target, truth, predicted),
            mae=float(np.mean(np.abs(predicted - truth))),
            r2=_r2(truth, predicted),
            baseline={"rmse": error(target, truth, guesses), "mae": np.mean(np.abs(guesses - truth))},
        )
    actual, count = truth[:, 0].astype(int), len(target.classes)
    confusion = np.bincount(actual * count + predicted.argmax(axis=1), minlength=count**2).reshape(count, -1)
    per_class = [
        ClassMetrics(
            label=label,
            rows=rows,
            precision=hits / named if named else None,
            recall=hits / rows if rows else None,
        )
        for label, hits, rows, named in zip(
            target.classes, confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0), strict=True
        )
    ]
    judged = [index for index, each in enumerate(per_class) if 0 < each.rows < len(truth)]
    areas = [_roc_auc(actual == index, predicted[:, index]) for index in judged[count == 2 :]]
    return Metrics(
        rows=len(truth),
        accuracy=confusion.trace() / len(truth),
        log_loss=error(target, truth, predicted),
        roc_auc=fmean(areas) if areas else None,
        confusion_matrix=confusion.tolist(),
        per_class=per_class,
        baseline={
            "accuracy": np.mean(actual == np.argmax(target.guess)),
            "log_loss": error(target, truth, guesses),
        },
    )


def _r2(truth: Truth, predicted: Predicted) -> float | None:
    """The mean over the targets that vary."""
    varies = np.ptp(truth, axis=0) > 0
    unexplained = np.mean((predicted - truth) ** 2, axis=0)[varies] / truth.var(axis=0)[varies]
    return float(1 - unexplained.mean()) if varies.any() else None


def _roc_auc(positive: NDArray[np.bool_], scores: NDArray[np.float64]) -> float:
    """The chance that a positive row scores above a negative one, ties counting half."""
    negatives, positives = np.sort(scores[~positive]), scores[positive]
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / 2 / len(negatives))
