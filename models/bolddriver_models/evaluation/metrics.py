"""The metrics that a model reports, such as its accuracy, ROC AUC and RMSE, beside those of a constant guess.

The rows come in batches, and leave behind only sums and, for the ROC AUC, two numbers for each row. So a
million rows of a thousand classes take little memory. Shares and means are weighted by the rows' weights.
Counts of rows, as in the confusion matrix, are plain counts.
"""

from array import array
from collections.abc import Callable, Iterable
from functools import cached_property
from statistics import fmean
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.results import ClassMetrics, MetricName, Metrics

from ..core.arrays import Truth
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
    if target.labels:
        return _measure_labels(target, batches)
    if target.classes is None:
        return _measure_regression(target, batches)
    sums = _ClassSums(target)
    _sum_classes([sums], batches, lambda batch: [batch])
    return sums.metrics()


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
        if sums.known_rows[index]
    }
    # A total over different units would mean nothing.
    return together.model_copy(update={"per_target": per_target, "balance": None})


class _RegressionSums:
    """The weighted sums over the rows that a regression's metrics follow from, for each predicted value."""

    def __init__(self, target: TargetCode) -> None:
        self._target = target
        self._rows = 0
        self.known_rows = np.zeros(target.outputs, int)
        """This is how many rows have each value."""
        self._weight = np.zeros(target.outputs)
        self._weighted_by: str | None = None
        self._errors = {name: np.zeros(target.outputs) for name in _error_names(target)}
        self._guess_errors = {name: np.zeros(target.outputs) for name in _error_names(target)}
        self._actual, self._predicted, self._offsets, self._offsets_squared = np.zeros((4, target.outputs))
        self._origin = np.zeros(target.outputs)

    def add(self, batch: JudgedRows) -> None:
        target, truth, weights = self._target, batch.truth, batch.weights
        known = ~np.isnan(truth)

        def summed(cells: Truth) -> Annotated[NDArray[np.float64], "values"]:
            return weights @ np.where(known, cells, 0)

        for name in self._errors:
            self._errors[name] += summed(regression_errors(name, target, truth, batch.predicted))
            self._guess_errors[name] += summed(regression_errors(name, target, truth, np.array(target.guess)))
        self._actual += summed(truth)
        self._predicted += summed(batch.predicted)
        # R² needs the targets' variance. Summing their offsets from the first known one keeps its digits
        # where the targets are huge, and makes it exactly 0 where they never vary.
        first_known = truth[known.argmax(axis=0), np.arange(target.outputs)]
        self._origin = np.where(self.known_rows, self._origin, first_known)
        self._offsets += summed(truth - self._origin)
        self._offsets_squared += summed((truth - self._origin) ** 2)
        self._rows += len(batch)
        self.known_rows += known.sum(axis=0)
        self._weight += weights @ known
        self._weighted_by = batch.weighted_by

    def metrics(self, target: TargetCode, values: slice) -> Metrics:
        """Compute the metrics of some of the values, whose code is `target`.

        Each error is averaged over their known cells, and an RMSE's root is taken after that. A metric is
        None if a negative target leaves it undefined.
        """

        def scores(sums: dict[MetricName, Annotated[NDArray[np.float64], "values"]]) -> dict[str, Any]:
            found: dict[str, Any] = {}
            for name in _error_names(target):
                mean = sums[name][values].sum() / self._weight[values].sum()
                score = from_mean(target.metric if name == "scaled_error" else name, mean)
                found[name] = None if np.isnan(score) else score
            return found

        # R² is 1 − (sum of squared errors) / (sum of squares about the mean), for each value that varies.
        mean_offsets = self._offsets / np.where(self._weight, self._weight, 1)
        variation = (self._offsets_squared - self._offsets * mean_offsets)[values]
        varies = variation > 0
        actual = self._actual[values].sum()
        return Metrics(
            rows=self._rows if values == slice(None) else self.known_rows[values].item(),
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


def _measure_labels(target: TargetCode, batches: JudgedBatches) -> Metrics:
    """Compute each label's metrics as those of two classes, and their means over all labels."""
    indices = range(target.outputs)
    by_label = [_ClassSums(target.of_value(index)) for index in indices]
    rows = _sum_classes(by_label, batches, lambda batch: map(batch.of_value, indices))
    scored = {name: sums for name, sums in zip(target.names, by_label, strict=True) if sums.weight}
    per_target = {name: sums.metrics() for name, sums in scored.items()}
    each = [*per_target.values()]

    def pooled(scores: Iterable[Any]) -> float:
        return fmean(scores, [sums.weight for sums in scored.values()])

    areas = [own.roc_auc for own in each if own.roc_auc is not None]
    return Metrics(
        rows=rows,
        weighted_by=each[0].weighted_by,
        accuracy=pooled(own.accuracy for own in each),
        log_loss=pooled(own.log_loss for own in each),
        roc_auc=fmean(areas) if areas else None,
        per_target=per_target,
        baseline={name: pooled(own.baseline[name] for own in each) for name in each[0].baseline},
    )


def _sum_classes(
    problems: list["_ClassSums"], batches: JudgedBatches, split: Callable[[JudgedRows], Iterable[JudgedRows]]
) -> int:
    """Make both passes over the rows for several problems of classes at once, and count the rows.

    `split` gives each problem's rows in a batch.
    """
    kept = []
    rows = 0
    for batch in batches():
        for sums, own in zip(problems, split(batch), strict=True):
            sums.add(own)
        rows += len(batch)
        kept.append(batch)
        if (
            rows * batch.predicted.shape[1] > MOST_PROBABILITIES_KEPT
        ):  # From then on, `kept` ends each turn empty.
            kept.clear()
    for batch in kept or batches():
        for sums, own in zip(problems, split(batch), strict=True):
            sums.roc_auc.add_negatives(own)
    return rows


class _ClassSums:
    """The weighted sums over the rows that a classifier's metrics follow from."""

    def __init__(self, target: TargetCode) -> None:
        self._classes, self._guess = target.classes or [], target.guess
        # These two are confusion matrices, indexed by the true class and then the predicted one.
        # Both have an extra last row, for the rows of any class that the model lacks.
        self._counts = np.zeros((len(self._classes) + 1, len(self._classes)), int)
        self._weights = np.zeros(self._counts.shape)
        self._summed_loss = 0.0
        self._weighted_by: str | None = None
        self.roc_auc = _RocAuc(len(self._classes))

    @property
    def weight(self) -> float:
        """This is the total weight of the rows so far."""
        return float(self._weights.sum())

    def add(self, batch: JudgedRows) -> None:
        if not batch:
            return
        self._weighted_by = batch.weighted_by
        cells = batch.true_classes, batch.predicted_classes
        np.add.at(self._counts, cells, 1)
        np.add.at(self._weights, cells, batch.weights)
        self.roc_auc.add_positives(batch)
        self._summed_loss += batch.errors().mean * batch.weights.sum()

    def metrics(self) -> Metrics:
        counts, weights = self._counts, self._weights
        # For each class, these are the weights of the rows that have it, that are labelled so, and both.
        actual, labelled, hits = weights.sum(axis=1), weights.sum(axis=0), weights.diagonal()
        total = actual.sum()
        per_class = [
            ClassMetrics(
                label=label,
                rows=counts[index].sum(),
                precision=hits[index] / labelled[index] if labelled[index] else None,
                recall=hits[index] / actual[index] if actual[index] else None,
            )
            for index, label in enumerate(self._classes)
        ]
        return Metrics(
            rows=counts.sum(),
            weighted_by=self._weighted_by,
            accuracy=hits.sum() / total,
            log_loss=self._summed_loss / total,
            roc_auc=self.roc_auc.compute(actual),
            confusion_matrix=counts[:-1].tolist(),
            unknown_class_rows=counts[-1].sum() or None,
            per_class=per_class,
            rare_class=_rare_class(per_class, actual[:-1]),
            baseline={
                "accuracy": actual[np.argmax(self._guess)] / total,
                # The guess has each class's share. The 0 is its probability of a class that the model lacks.
                "log_loss": actual @ log_losses([*self._guess, 0]) / total,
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
        self._misordered = dict.fromkeys(indices, 0.0)

    def add_positives(self, batch: JudgedRows) -> None:
        classes = batch.true_classes
        for index in self._positives.keys() & np.unique(classes).tolist():
            own = np.flatnonzero(classes == index)
            pairs = np.column_stack([batch.predicted[own, index], batch.weights[own]])
            self._positives[index].frombytes(pairs.astype(np.float64).tobytes())

    def add_negatives(self, batch: JudgedRows) -> None:
        """Take a batch in the second pass, once all positives have been added."""
        classes = batch.true_classes
        for index, (rising, weight_below) in self._ranked_positives.items():
            is_negative = classes != index
            negatives = batch.predicted[is_negative, index]
            below = weight_below[rising.searchsorted(negatives, "left")]
            below_or_tied = weight_below[rising.searchsorted(negatives, "right")]
            self._misordered[index] += batch.weights[is_negative] @ (below + below_or_tied) / 2

    def compute(self, class_weights: Annotated[NDArray[np.float64], "classes+1"]) -> float | None:
        """Give the AUC after both passes, from each class's total weight. A single class has none."""
        # For each class, this is the total weight of all pairs of a positive and a negative.
        pairs = class_weights * (class_weights.sum() - class_weights)
        areas = [1 - wrong / pairs[index] for index, wrong in self._misordered.items() if pairs[index] > 0]
        return fmean(areas) if areas else None

    @cached_property
    def _ranked_positives(self) -> dict[int, tuple[NDArray[np.float64], NDArray[np.float64]]]:
        return {index: self._ranked(index) for index, positives in self._positives.items() if positives}

    def _ranked(self, index: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Give a class's positives' probabilities in rising order, and the total weight before each one."""
        probabilities, weights = np.frombuffer(self._positives[index]).reshape(-1, 2).T
        order = probabilities.argsort()
        return probabilities[order], np.append(0, weights[order].cumsum())
