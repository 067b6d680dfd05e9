"""Predicting and scoring with a stored model, as the service does.

It runs the model's own ONNX graph, so the API needs no TensorFlow.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.predictions import PredictionOptions, Threshold
from bolddriver_answers.results import Evaluation
from bolddriver_tables.table import Table

from ..core.errors import SpecError
from ..core.findings import InputFinding, TrainingFinding
from ..core.parallel import in_parallel
from ..evaluation.comparison import count_trained_on
from ..evaluation.curves import check_threshold
from ..evaluation.intervals import Intervals
from ..evaluation.judged import JudgedRows
from ..evaluation.metrics import measure_batches
from ..evaluation.row_errors import RowErrors
from ..network.plain_predictor import PlainPredictor
from ..network.predicted import PredictedRows
from ..validation.seen import Digests, digest_rows
from .reports import why_none_held_out
from .stored import StoredModel

UNITS_AT_ONCE = 2**21
"""One run of the graph holds at most so many values of its widest layer, over all rows and networks."""
FEATURES_AT_ONCE = 3_000_000
"""It also holds at most so many features. A run has a fixed cost for each input column, so this is high
enough to give a wide table many rows in one."""
LEVELS_KEPT = 8
"""What an interval's level, such as 0.9, needs computed is cached for so many different levels."""
OPERATIONS_PER_FEATURE = 300
"""Encoding one feature is taken to cost as much as so many multiplications. It is a rough estimate."""
MOST_ROWS_IN_A_RUN = 1024
"""More rows would only spill out of the processor's cache, and take memory in each thread."""
NO_OPTIONS = PredictionOptions()


def rows_at_once(model: StoredModel) -> int:
    """Choose how many rows one run of the model's graph takes."""
    network = model.architecture
    units = max((*network.hidden, network.outputs)) * model.card.spec.network_count
    fitting = min(FEATURES_AT_ONCE // network.features, UNITS_AT_ONCE // units)
    return max(1, min(fitting, MOST_ROWS_IN_A_RUN))


class Predictor(PlainPredictor):
    """A model that is ready to predict, with thresholds and intervals, and to be scored on new rows."""

    def __init__(self, model: StoredModel) -> None:
        super().__init__(model.encoding, model.read("graph"), rows_at_once(model))
        self.operations = model.weights.size + OPERATIONS_PER_FEATURE * model.architecture.features
        """This is about what predicting one row costs, in multiplications."""
        self._card = model.card
        self._unread_model = replace(model)
        self.weighted_by = model.card.spec.row_weights
        """Rows that are scored count by this column, if their table has it."""
        self._intervals = model.intervals
        self._margins = lru_cache(LEVELS_KEPT)(lambda level: self._require_intervals().margins(level))
        self.value_names = self.target.names if self.target.is_list else None
        """These name the predicted values if a prediction is a list of them, as for several targets."""

    def check(self, options: PredictionOptions) -> None:
        """Raise `SpecError` for an option that this model cannot honour, before any row is predicted."""
        check_threshold(self.target, options.threshold)
        if options.interval is not None:
            self._margins(options.interval)

    def predict(self, table: Table, options: PredictionOptions = NO_OPTIONS) -> PredictedRows:
        """Predict each row, with the bounds of an interval and the threshold that the options ask for."""
        plain = super().predict(table)
        beside = dict(plain.beside)
        if options.interval is not None:
            margins = self._margins(options.interval)
            beside["lower"], beside["upper"] = self._require_intervals().bounds(
                self.encoding, table, plain.values, margins
            )
        return replace(plain, beside=beside, threshold=options.threshold)

    def evaluate(
        self,
        tables: Callable[[], Iterable[Table]],
        kept: list[JudgedRows] | None = None,
        threshold: Threshold | None = None,
    ) -> Evaluation:
        """Score the model on a data set. `tables` must give the same batches each time that it is called.

        A caller that needs the predictions too gives a list as `kept`, to which each judged batch is added.
        Its rows are numbered as in the whole data set. With a `threshold`, rows are labelled as `predict`
        would label them with it.
        """
        check_threshold(self.target, threshold)
        left_out: list[Finding] = []
        digests: list[Digests] = []

        def judged_batches() -> Iterator[JudgedRows]:
            for number, (start, table, judged) in enumerate(
                self._judge(tables(), self.weighted_by, left_out)
            ):
                judged = replace(judged, threshold=threshold)
                if number == len(digests):  # A later pass has the same rows.
                    digests.append(self._digests(table, judged))
                    if kept is not None:
                        kept.append(replace(judged, rows=start + judged.rows))
                yield judged

        metrics = measure_batches(self.target, judged_batches)
        findings = [*self.encoding.inspect(_with_weight(tables(), self.weighted_by)), *left_out]
        # A copy of the model reads the record, so that it does not stay in memory with this predictor.
        if trained_on := count_trained_on(replace(self._unread_model).seen, np.concatenate(digests)):
            detail = (
                f"The model was trained on {trained_on:,} of these {metrics.rows:,} rows, which flatters its "
                "score. Evaluate it on rows that it has not seen."
            )
            findings.append(InputFinding.EVALUATED_ON_TRAINING_ROWS.finding(detail))
        for column, own in (metrics.per_target or {self.target.columns[0]: metrics}).items():
            if unknown := own.unknown_class_rows:
                detail = (
                    f"In {unknown:,} of {own.rows:,} rows {column!r} is a class that the model "
                    "lacks. They count as wrong, and in the log loss as the worst that a row can be, 34.5."
                )
                findings.append(InputFinding.UNKNOWN_CLASSES.finding(detail, column))
        return Evaluation(**dict(metrics), threshold=threshold, findings=findings)

    def row_errors(
        self, tables: Iterable[Table], judge: "Predictor", findings: list[Finding]
    ) -> tuple[RowErrors, Digests]:
        """Give the error and the digest of each row that counts, for comparing two models.

        A digest is a hash of the row, by which the rows that a model trained on can be recognised.
        The metric, the targets' units and the column of weights are those of `judge`, so that both models
        can go by the same ones.
        `findings` is overwritten with a note of any rows that were left out.
        """
        target = self.target if self.target.vocabulary else judge.target
        errors, digests = [], []
        for _, table, judged in self._judge(tables, judge.weighted_by, findings):
            errors.append(replace(judged, target=target).errors())
            digests.append(self._digests(table, judged))
        return RowErrors.concatenate(errors), np.concatenate(digests)

    def _digests(self, table: Table, judged: JudgedRows) -> Digests:
        kept = {name: table[name].take(judged.rows) for name in self.columns}
        return digest_rows(kept, self.columns, judged.truth)

    def _judge(
        self, tables: Iterable[Table], weighted_by: str | None, findings: list[Finding]
    ) -> Iterator[tuple[int, Table, JudgedRows]]:
        """Predict each batch. If any of its rows count, give its offset, the batch and those rows.

        After the last batch it raises `SpecError` if there was nothing to score, and otherwise notes in
        `findings` how many rows were left out, and if the column `weighted_by` was missing.
        """
        classes = self.target.vocabulary
        findings.clear()  # A second pass over the rows must not say everything twice.
        start = gaps = 0
        has_known_target = is_weighted = False
        for table, predicted in in_parallel(lambda table: (table, self.predict(table).values), tables):
            is_weighted = weighted_by in table
            judged = JudgedRows.of_table(self.target, table, predicted, weighted_by if is_weighted else None)
            gaps += len(predicted) - len(judged)
            if judged:
                pooled = judged.as_classes()
                has_known_target |= not classes or pooled.true_classes.min() < pooled.predicted.shape[1]
                yield start, table, judged
            start += len(predicted)

        names = ", ".join(map(repr, self.target.columns))
        if not has_known_target:
            what = "a class that the model knows" if classes else "a value"
            and_weight = f" and a weight above 0 in {weighted_by!r}" if is_weighted else ""
            raise SpecError("/dataset_id", f"No row has {what} in {names}{and_weight}.")
        if gaps:
            or_weight = f" or with a weight of 0 in {weighted_by!r}" if is_weighted else ""
            detail = f"Left out {gaps:,} rows without a value in {names}{or_weight}."
            findings.append(TrainingFinding.ROWS_LEFT_OUT.finding(detail))
        if weighted_by is not None and not is_weighted:
            detail = f"The data set has no column {weighted_by!r}, so the scores are unweighted."
            findings.append(InputFinding.UNWEIGHTED.finding(detail, weighted_by))

    def _require_intervals(self) -> Intervals:
        if self.target.vocabulary:
            raise SpecError("/interval", "`interval` is for a regression. This model gives probabilities.")
        if self._intervals is None:
            raise SpecError("/interval", why_none_held_out(self._card))
        return self._intervals


def _with_weight(tables: Iterable[Table], weighted_by: str | None) -> Iterator[Table]:
    """Leave out the rows whose weight is 0, if the tables have that column, and batches with no others."""
    for table in tables:
        if weighted_by is None or weighted_by not in table:
            yield table
        elif (counts := table[weighted_by].values > 0).any():
            yield {name: cells.take(counts) for name, cells in table.items()}
