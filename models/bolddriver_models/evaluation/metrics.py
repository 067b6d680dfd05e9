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
    """Compute the metrics of all predicted values together, and with several targets those of each."""
    sums = _RegressionSums(target)
    for batch in batches():
        sums.add(batch)
    together = sums.metrics(target, slice(None))
    if len(target.columns) == 1:
        return together
    per_target = {
        name: sums.metrics(target.of_value(index), slice(index, index + 1))
        for index, name in enumerate(target.names)
    }
    # A total over different units would mean nothing.
    return together.model_copy(update={"per_target": per_target, "balance": None})


class _RegressionSums:
    """The weighted sums over the rows that a regression's metrics follow from, for each predicted value."""

    def __init__(self, target: TargetCode) -> None:
        self._target = target
        self._rows = 0
        self._weight = 0.0
        self._weighted_by: str | None = None
        self._errors = {name: np.zeros(target.outputs) for name in _error_names(target)}
        self._guess_errors = {name: np.zeros(target.outputs) for name in _error_names(target)}
        self._actual, self._predicted, self._offsets, self._offsets_squared = np.zeros((4, target.outputs))
        self._origin = np.zeros(target.outputs)

    def add(self, batch: JudgedRows) -> None:
        target, truth, weights = self._target, batch.truth, batch.weights
        for name in self._errors:
            self._errors[name] += weights @ regression_errors(name, target, truth, batch.predicted)
            self._guess_errors[name] += weights @ regression_errors(
                name, target, truth, np.array(target.guess)
            )
        self._actual += weights @ truth
        self._predicted += weights @ batch.predicted
        # R² needs the targets' variance. Summing their offsets from the first row keeps its digits where
        # the targets are huge, and makes it exactly 0 where they never vary.
        if not self._rows:
            self._origin = truth[0]
        self._offsets += weights @ (truth - self._origin)
        self._offsets_squared += weights @ (truth - self._origin) ** 2
        self._rows += len(batch)
        self._weight += weights.sum()
        self._weighted_by = batch.weighted_by

    def metrics(self, target: TargetCode, values: slice) -> Metrics:
        """Compute the metrics of some of the values, whose code is `target`.

        Each error is averaged over those values, and an RMSE's root is taken after that. A metric is None if
        a negative target leaves it undefined.
        """

        def scores(sums: dict[MetricName, Annotated[NDArray[np.float64], "values"]]) -> dict[str, Any]:
            found: dict[str, Any] = {}
            for name in _error_names(target):
                mean = sums[name][values].mean() / self._weight
                score = from_mean(target.metric if name == "scaled_error" else name, mean)
                found[name] = None if np.isnan(score) else score
            return found

        # R² is 1 − (sum of squared errors) / (sum of squares about the mean), for each value that varies.
        variation = (self._offsets_squared - self._offsets * (self._offsets / self._weight))[values]
        varies = variation > 0
        actual = self._actual[values].sum()
        return Metrics(
            rows=self._rows,
            weighted_by=self._weighted_by,
            **scores(self._errors),
            r2=1 - np.mean(self._errors["rmse"][values][varies] / variation[varies])
            if varies.any()
            else None,
            balance=self._predicted[values].sum() / actual if actual else None,
            main=None if target.main_metric == "rmse" else target.main_metric,
            baseline=scores(self._guess_errors),
        )


def _error_names(target: TargetCode) -> list[MetricName]:
    """List the errors that a regression reports: the RMSE, the MAE, that of its loss and its main metric."""
    return list(dict.fromkeys(["rmse", "mae", target.metric, target.main_metric]))


def _measure_classes(target: TargetCode, classes: list[Label], batches: JudgedBatches) -> Metrics:
    # `counts` and `weights` are confusion matrices, indexed by the true class and then the predicted one.
    # Both have an extra last row, for the rows of any class that the model lacks.
    counts = np.zeros((len(classes) + 1, len(classes)), int)
    weights = np.zeros(counts.shape)
    roc_auc = _RocAuc(len(classes))
    kept = []
    rows, summed_loss = 0, 0.0
    weighted_by = None
    for batch in batches():
        weighted_by = batch.weighted_by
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
        weighted_by=weighted_by,
        accuracy=hits.sum() / total,
        log_loss=summed_loss / total,
        roc_auc=roc_auc.compute(kept or batches(), actual),
        confusion_matrix=counts[:-1].tolist(),
        unknown_class_rows=counts[-1].sum() or None,
        per_class=per_class,
        rare_class=_rare_class(per_class, actual[:-1]),
        baseline={
            "accuracy": actual[np.argmax(target.guess)] / total,
            # The guess has each class's share. The 0 is its probability of a class that the model lacks.
            "log_loss": actual @ log_losses([*target.guess, 0]) / total,
        },
    )


def _rare_class(
    per_class: list[ClassMetrics], weights: Annotated[NDArray[np.float64], "classes"]
) -> ClassMetrics | None:
    """Find the rarest class that occurs, if it has under half of an even share of the rows' weight."""
    rarest = int(np.argmin(np.where(weights > 0, weights, np.inf)))
    return per_class[rarest] if 0 < weights[rarest] < weights.mean() / 2 else None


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
