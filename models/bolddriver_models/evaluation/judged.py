"""The rows that a model is judged on: their targets, its predictions, and how much each row counts.

Every metric, baseline, curve, calibration, interval, importance and comparison is a function of `JudgedRows`.
Some of those take a sample to save time, but which rows count and how much is decided here:

- A row counts if it has a target and its weight is not 0. If a new table has a class that the model lacks,
  the model gets it wrong.
- A row counts by its `row_weights`, as if it were there so many times.
- `class_weights` play no part in what is reported. They shape training, and choosing among networks is part
  of that. So a sweep's ranking and an ensemble selection ask for `as_in_loss=True`, which multiplies by them.
- Several targets count alike, whatever their units: see `TargetCode.units`.
- A gap in one of several targets leaves out that cell alone. An error is a mean over the cells that are left.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.predictions import Threshold
from bolddriver_tables.table import Table

from ..core.arrays import Mask, Predicted, Rows, RowWeights, Truth
from ..core.errors import SpecError
from ..encoding.prepared import TrainingData
from ..encoding.targets import TargetCode, has_truth, read_truth
from ..encoding.weights import are_weights
from ..network.predicted import PredictedRows
from .row_errors import RowErrors, log_losses, regression_errors

Folds = Annotated[NDArray[np.uint8], "rows"]
"""The number of the fold that held each row out, from 0."""
ROW_ARRAYS = ("rows", "truth", "predicted", "weights", "folds")
"""These fields of `JudgedRows` have an entry for each row."""


@dataclass(frozen=True)
class JudgedRows:
    """Rows with their true targets and one model's predictions for them."""

    target: TargetCode
    """This tells what the columns of `truth` and `predicted` mean, and which error the model is judged by.
    That is the *main metric*, `target.main_metric`."""
    rows: Rows
    """Each row's number, from 0, in the table that it came from."""
    truth: Truth
    """These are a regression's target values, or one column with the index of each row's class. The index
    after the model's last class stands for any class that it lacks. Labels have such a column each."""
    predicted: Predicted
    """These are a regression's values in the target's units, or a probability for each class or label."""
    weights: RowWeights
    folds: Folds
    weighted_by: str | None = None
    """This is the column that the weights came from, if any."""
    threshold: Threshold | None = None
    """If given, the metrics that count labels, such as the accuracy, label the rows by this threshold."""

    @classmethod
    def of(
        cls,
        target: TargetCode,
        truth: Truth,
        predicted: Predicted,
        *,
        rows: Rows | None = None,
        weights: RowWeights | None = None,
        folds: Folds | None = None,
        weighted_by: str | None = None,
    ) -> Self:
        """Gather plain arrays. By default the rows are numbered in order, count once, and are one fold."""
        count = len(truth)
        rows = np.arange(count) if rows is None else rows
        weights = np.ones(count) if weights is None else weights
        folds = np.zeros(count, np.uint8) if folds is None else folds
        return cls(target, rows, truth, predicted, weights, folds, weighted_by)

    @classmethod
    def of_job(
        cls, data: TrainingData, positions: Rows, predicted: Predicted, *, as_in_loss: bool = False
    ) -> Self:
        """Gather the rows at these positions among a job's prepared rows, as one fold.

        A position is not the row's number in its table, since preparing leaves some rows out.
        """
        weights = data.loss_weights if as_in_loss and data.loss_weights is not None else data.row_weights
        return cls.of(
            data.encoding.target,
            data.truth[positions],
            predicted,
            rows=data.row_numbers[positions],
            weights=weights[positions],
            weighted_by=data.weighted_by,
        )

    @classmethod
    def held_out(cls, data: TrainingData, predicted: Predicted, *, as_in_loss: bool = False) -> Self:
        """Gather a job's validation rows, fold after fold, as `FittedNetworks.predict_held_out` has them."""
        by_fold = [fold.validation for fold in data.folds]
        folds = np.repeat(np.arange(len(by_fold), dtype=np.uint8), [len(each) for each in by_fold])
        return replace(
            cls.of_job(data, np.concatenate(by_fold), predicted, as_in_loss=as_in_loss), folds=folds
        )

    @classmethod
    def of_table(
        cls, target: TargetCode, table: Table, predicted: Predicted, weighted_by: str | None = None
    ) -> Self:
        """Gather those rows of a new table that count, if any do. `predicted` is for all its rows.

        `weighted_by` names the table's column of weights, if it has one.
        """
        unknown_class = len(target.classes) if target.classes else 2  # A label has two classes.
        truth = read_truth(table, target.columns, target.vocabulary, unknown_class)
        if target.classes is None and truth.shape[1] != target.outputs:
            raise SpecError(
                "/dataset_id", f"The model predicts {target.outputs} values, but a row has {truth.shape[1]}."
            )
        counts = has_truth(truth)
        if weighted_by is None:
            return cls.of(target, truth, predicted).take(counts)
        cells = table[weighted_by]
        if cells.type != "number" or not are_weights(cells.values[counts]):
            raise SpecError(
                "/dataset_id", f"The weights in {weighted_by!r} must be numbers of 0 or more, with no gaps."
            )
        weights = cells.values.astype(np.float64)
        weighted = cls.of(target, truth, predicted, weights=weights, weighted_by=weighted_by)
        return weighted.take(counts & (weights > 0))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Join several batches of one model's rows."""
        joined: dict[str, Any] = {
            name: np.concatenate([getattr(batch, name) for batch in batches]) for name in ROW_ARRAYS
        }
        return replace(batches[0], **joined)

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, which: slice | Rows | Mask) -> Self:
        """Keep some of the rows, picked by their positions here or by a mask."""
        return replace(self, **{name: getattr(self, name)[which] for name in ROW_ARRAYS})

    def only(self, counting: Mask) -> Self:
        """Let only the flagged rows count. The others stay in place, so that predictions still line up."""
        return replace(self, weights=self.weights * counting)

    def sample(self, most: int) -> Self:
        """Keep at most so many rows, evenly spaced."""
        return self if len(self) <= most else self.take(np.arange(most) * len(self) // most)

    def with_predictions(self, predicted: Predicted) -> Self:
        """Give the same rows as another model predicts them."""
        return replace(self, predicted=predicted)

    def of_value(self, index: int) -> Self:
        """Keep one predicted value as if it were the only target, and only the rows that have it.

        One of several labels becomes an ordinary problem of two classes.
        """
        own = slice(index, index + 1)
        truth, predicted = self.truth[:, own], self.predicted[:, own]
        if self.target.labels:
            predicted = np.hstack([1 - predicted, predicted])
        threshold = self.threshold
        if isinstance(threshold, dict):
            threshold = threshold.get(self.target.names[index])
        alone = replace(
            self, target=self.target.of_value(index), truth=truth, predicted=predicted, threshold=threshold
        )
        return alone.take(has_truth(truth))

    def as_classes(self) -> Self:
        """Pool several labels into one problem of two classes, with a row for each of their known cells.

        A classifier's rows are returned as they are.
        """
        if not self.target.labels:
            return self
        return self.concatenate([self.of_value(index) for index in range(self.target.outputs)])

    @property
    def true_classes(self) -> Annotated[NDArray[np.intp], "rows"]:
        """This is the index of each row's class, for a classifier."""
        return self.truth[:, 0].astype(np.intp)

    @property
    def predicted_classes(self) -> Annotated[NDArray[np.intp], "rows"]:
        """This is the index of the class that a prediction would label each row with."""
        return PredictedRows(self.target, self.predicted, threshold=self.threshold).chosen

    def errors(self, predicted: Annotated[NDArray[np.float64], "... rows values"] | None = None) -> RowErrors:
        """Give each row's error by the main metric, so that `errors().score` is the model's score.

        With `predicted`, those predictions are judged instead. They may be several models', stacked in front.
        """
        predicted = self.predicted if predicted is None else predicted
        target = self.target
        if target.classes is None:
            terms = regression_errors(target.main_metric, target, self.truth, predicted)
            known = ~np.isnan(self.truth)
            if known.all():
                return RowErrors(target.metric, terms.mean(axis=-1), self.weights)
            # A row counts by the share of its targets that it has, so that all known cells count alike.
            return RowErrors(
                target.metric, terms.mean(axis=-1, where=known), self.weights * known.mean(axis=1)
            )
        classes = self.true_classes
        is_known = classes < len(target.classes)
        of_true_class = np.zeros(predicted.shape[:-1])
        of_true_class[..., is_known] = predicted[..., is_known, classes[is_known]]
        return RowErrors("log_loss", log_losses(of_true_class), self.weights)
