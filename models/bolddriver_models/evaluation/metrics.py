"""The metrics that a model reports, such as its accuracy, ROC AUC and RMSE, beside those of a constant guess.

The rows come in batches, and leave behind only sums and, for the ROC AUC, two numbers for each row. So a
million rows of a thousand classes take little memory. Shares and means are weighted by the rows' weights.
Counts of rows, as in the confusion matrix, are plain counts.
"""

from array import array
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.results import ClassMetrics, Label, MetricName, Metrics

from ..encoding.targets import TargetCode
from .judged import JudgedRows
from .row_errors import from_mean, log_losses, regression_errors

JudgedBatches = Callable[[], Iterable[JudgedRows]]
"""A function that gives the same rows each time that it is called, in batches that are not empty."""

MOST_PROBABILITIES_KEPT = 2**22
"""The ROC AUC takes a second pass over the rows. Up to 32 MiB of predictions are kept for it. Where there are
more, the batches are asked for again."""


def measure(judged: JudgedRows) -> Metrics:
    """Compute all metrics of rows that are in memory."""
    return measure_batches(judged.target, lambda: [judged])


def measure_batches(target: TargetCode, batches: JudgedBatches) -> Metrics:
    """Compute all metrics. The baseline always predicts `target.guess`, the best constant in training."""
    if target.classes is None:
        return _measure_regression(target, batches)
    return _measure_classes(target, target.classes, batches)


def _measure_regression(target: TargetCode, batches: JudgedBatches) -> Metrics:
    """Compute the RMSE, the MAE, R² and the model's own metric. Each is averaged over the predicted values.

    The RMSE's root is taken after that. A metric is None if a negative target leaves it undefined.
    """
    names: list[MetricName] = list(dict.fromkeys(["rmse", "mae", target.metric]))
    model_sums = {name: np.zeros(target.outputs) for name in names}
    guess_sums = {name: np.zeros(target.outputs) for name in names}
    rows, total_weight = 0, 0.0
    origin = None
    offsets, offsets_squared = np.zeros((2, target.outputs))
    for batch in batches():
        truth, weights = batch.truth, batch.weights
        rows += len(batch)
        total_weight += weights.sum()
        for name in names:
            model_sums[name] += weights @ regression_errors(name, target, truth, batch.predicted)
            guess_sums[name] += weights @ regression_errors(name, target, truth, np.array(target.guess))
        # R² needs the targets' variance. Summing their offsets from the first row keeps its digits where
        # the targets are huge, and makes it exactly 0 where they never vary.
        origin = truth[0] if origin is None else origin
        offsets += weights @ (truth - origin)
        offsets_squared += weights @ (truth - origin) ** 2

    def scores(sums: dict[MetricName, Annotated[NDArray[np.float64], "values"]]) -> dict[str, Any]:
        found = {name: from_mean(name, sums[name].mean() / total_weight) for name in names}
        return {name: None if np.isnan(score) else score for name, score in found.items()}

    # R² is 1 − (sum of squared errors) / (sum of squares about the mean), for each value that varies.
    variation = offsets_squared - offsets**2 / total_weight
    varies = variation > 0
    return Metrics(
        rows=rows,
        **scores(model_sums),
        r2=1 - np.mean(model_sums["rmse"][varies] / variation[varies]) if varies.any() else None,
        main=None if target.metric == "rmse" else target.metric,
        baseline=scores(guess_sums),
    )


def _measure_classes(target: TargetCode, classes: list[Label], batches: JudgedBatches) -> Metrics:
    # `counts` and `weights` are confusion matrices, indexed by the true class and then the predicted one.
    # Both have an extra last row, for the rows of any class that the model lacks.
    counts = np.zeros((len(classes) + 1, len(classes)), int)
    weights = np.zeros(counts.shape)
    roc_auc = _RocAuc(len(classes))
    kept = []
    rows, summed_loss = 0, 0.0
    for batch in batches():
        cells = batch.true_classes, batch.predicted.argmax(axis=1)
        np.add.at(counts, cells, 1)
        np.add.at(weights, cells, batch.weights)
        roc_auc.add_positives(batch)
        rows += len(batch)
        summed_loss += batch.errors().mean * batch.weights.sum()
        kept.append(batch)
        if rows * len(classes) > MOST_PROBABILITIES_KEPT:  # From then on, `kept` ends each turn empty.
            kept.clear()

    # For each class, these are the weights of the rows that have it, that are labelled so, and that are both.
    actual, labelled, hits = weights.sum(axis=1), weights.sum(axis=0), weights.diagonal()
    total = actual.sum()
    per_class = [
        ClassMetrics(
            label=label,
            rows=counts[index].sum(),
            precision=hits[index] / labelled[index] if labelled[index] else None,
            recall=hits[index] / actual[index] if actual[index] else None,
        )
        for index, label in enumerate(classes)
    ]
    return Metrics(
        rows=rows,
        accuracy=hits.sum() / total,
        log_loss=summed_loss / total,
        roc_auc=roc_auc.compute(kept or batches(), actual),
        confusion_matrix=counts[:-1].tolist(),
        unknown_class_rows=counts[-1].sum() or None,
        per_class=per_class,
        rare_class=_rare_class(per_class),
        baseline={
            "accuracy": actual[np.argmax(target.guess)] / total,
            # The guess has each class's share. The 0 is its probability of a class that the model lacks.
            "log_loss": actual @ log_losses([*target.guess, 0]) / total,
        },
    )


def _rare_class(per_class: list[ClassMetrics]) -> ClassMetrics | None:
    """Find the rarest class that occurs, if it has under half of an even share of the rows."""
    present = [each for each in per_class if each.rows]
    half_of_even = sum(each.rows for each in present) / len(per_class) / 2
    rare = [each for each in present if each.rows < half_of_even]
    return min(rare, key=lambda each: each.rows, default=None)


class _RocAuc:
    """The ROC AUC of each class against the rest, averaged over the classes, in two passes over the rows.

    A class's AUC is the chance that one of its rows (a positive) gets a higher probability of it than another
    row (a negative) does, with ties counting half. The first pass keeps only the positives' probabilities,
    each with its row's weight. The second finds how many positives lie below each negative.
    """

    def __init__(self, classes: int) -> None:
        # Two classes have the same AUC, so one of them will do.
        indices = [1] if classes == 2 else range(classes)
        # Each array holds a probability and then a weight for each positive, without an object for each.
        self._positives = {index: array("d") for index in indices}

    def add_positives(self, batch: JudgedRows) -> None:
        classes = batch.true_classes
        for index in self._positives.keys() & np.unique(classes).tolist():
            own = np.flatnonzero(classes == index)
            pairs = np.column_stack([batch.predicted[own, index], batch.weights[own]])
            self._positives[index].frombytes(pairs.astype(np.float64).tobytes())

    def compute(
        self, batches: Iterable[JudgedRows], class_weights: Annotated[NDArray[np.float64], "classes+1"]
    ) -> float | None:
        """Make the second pass, given each class's total weight. With only one class there is no AUC."""
        # For each class, this is the total weight of all pairs of a positive and a negative.
        pair_weights = class_weights * (class_weights.sum() - class_weights)
        ranked = {index: self._ranked(index) for index in self._positives if pair_weights[index] > 0}
        if not ranked:
            return None
        misordered = dict.fromkeys(ranked, 0.0)
        for batch in batches:
            classes = batch.true_classes
            for index, (rising, weight_below) in ranked.items():
                is_negative = classes != index
                negatives = batch.predicted[is_negative, index]
                below = weight_below[rising.searchsorted(negatives, "left")]
                below_or_tied = weight_below[rising.searchsorted(negatives, "right")]
                misordered[index] += batch.weights[is_negative] @ (below + below_or_tied) / 2
        return fmean(1 - misordered[index] / pair_weights[index] for index in ranked)

    def _ranked(self, index: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Give a class's positives' probabilities in rising order, and the total weight before each one."""
        probabilities, weights = np.frombuffer(self._positives[index]).reshape(-1, 2).T
        order = probabilities.argsort()
        return probabilities[order], np.append(0, weights[order].cumsum())
