"""Predictions from a stored model's own ONNX graph, so that the service needs no TensorFlow."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.predictions import PredictionOptions
from bolddriver_answers.results import Evaluation
from bolddriver_tables.table import Table

from ..core.arrays import Truth
from ..core.errors import SpecError
from ..core.findings import InputFinding, TrainingFinding
from ..core.parallel import in_parallel
from ..encoding.targets import has_truth, read_truth
from ..evaluation.curves import require_two_classes
from ..evaluation.intervals import Intervals
from ..evaluation.metrics import Predicted, measure_batches
from ..network.plain_predictor import PlainPredictor
from ..network.predicted import PredictedRows
from .reports import why_none_held_out
from .stored import StoredModel

CELLS_AT_ONCE = 2**21
FEATURES_AT_ONCE = 3_000_000
"""The networks share these. A run has a price for each input, so a wide table too needs many rows in one."""
LEVELS_KEPT = 8
OPERATIONS_PER_FEATURE = 300
MOST_ROWS_AT_ONCE = 1024
"""More would only leave the cache, and take memory in each thread."""
PLAIN = PredictionOptions()


def rows_at_once(model: StoredModel) -> int:
    network = model.architecture
    units = max((*network.hidden, network.outputs)) * model.card.spec.network_count
    fitting = min(FEATURES_AT_ONCE // network.features, CELLS_AT_ONCE // units)
    return max(1, min(fitting, MOST_ROWS_AT_ONCE))


class Predictor(PlainPredictor):
    """Adds the options of a request, and scoring."""

    def __init__(self, model: StoredModel) -> None:
        super().__init__(model.encoding, model.read("graph"), rows_at_once(model))
        self.operations = model.weights.size + OPERATIONS_PER_FEATURE * model.architecture.features
        """What one row costs, in multiplications."""
        self._card = model.card
        self._intervals = model.intervals
        self._margins = lru_cache(LEVELS_KEPT)(lambda level: self._require_intervals().margins(level))
        self.targets = self.target.columns
        self.value_names = self.target.names if self.target.is_list else None

    def check(self, options: PredictionOptions) -> None:
        """Raises `SpecError` for an option that this model cannot honour."""
        if options.threshold is not None:
            require_two_classes(self.target, "threshold")
        if options.interval is not None:
            self._margins(options.interval)

    def predict(self, table: Table, options: PredictionOptions = PLAIN) -> PredictedRows:
        plain = super().predict(table)
        beside = dict(plain.beside)
        if options.interval is not None:
            margins = self._margins(options.interval)
            beside["lower"], beside["upper"] = self._require_intervals().bounds(
                self.encoding, table, plain.values, margins
            )
        return replace(plain, beside=beside, threshold=options.threshold)

    def evaluate(self, tables: Callable[[], Iterable[Table]]) -> Evaluation:
        """`tables` gives the same batches each time that it is called."""
        left_out: list[Finding] = []
        metrics = measure_batches(
            self.target,
            lambda: ((truth, predicted) for _, truth, predicted in self.with_truth(tables(), left_out)),
        )
        findings = [*self.inspect(tables()), *left_out]
        if unknown := metrics.unknown_class_rows:
            detail = (
                f"In {unknown:,} of {metrics.rows:,} rows {self.targets[0]!r} is a class that the model "
                "lacks. They count as wrong, and in the log loss as the worst that a row can be, 34.5."
            )
            findings.append(InputFinding.UNKNOWN_CLASSES.finding(detail, self.targets[0]))
        return Evaluation(**dict(metrics), findings=findings)

    def with_truth(
        self, tables: Iterable[Table], findings: list[Finding]
    ) -> Iterator[tuple[Table, Truth, Predicted]]:
        """The rows that have a target. `findings` is written afresh."""
        target = self.target
        findings.clear()
        unknown_class = len(target.classes) if target.classes else np.nan
        gaps = 0
        has_known_rows = False
        for table, predictions in in_parallel(lambda table: (table, self.predict(table)), tables):
            truth = read_truth(table, target.columns, target.classes, unknown_class)
            if target.classes is None and truth.shape[1] != target.outputs:
                raise SpecError(
                    "/dataset_id",
                    f"The model predicts {target.outputs} values, but a row has {truth.shape[1]}.",
                )
            given = has_truth(truth)
            gaps += int(np.sum(~given))
            has_known_rows |= bool(np.any(truth[given] != unknown_class))
            if given.any():
                labelled = {name: cells.take(np.flatnonzero(given)) for name, cells in table.items()}
                yield labelled, truth[given], predictions.values[given]

        what = "a class that the model knows" if target.classes else "a value"
        names = ", ".join(map(repr, target.columns))
        if not has_known_rows:
            raise SpecError("/dataset_id", f"No row has {what} in {names}.")
        if gaps:
            detail = f"Left out {gaps:,} rows without a value in {names}."
            findings.append(TrainingFinding.ROWS_LEFT_OUT.finding(detail))

    def _require_intervals(self) -> Intervals:
        if self.target.classes:
            raise SpecError("/interval", "`interval` is for a regression. This model gives probabilities.")
        if self._intervals is None:
            raise SpecError("/interval", why_none_held_out(self._card))
        return self._intervals
