"""Predictions from a stored model's own ONNX file, so that the service needs no TensorFlow."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_answers.predictions import probability_column, value_column
from bolddriver_answers.results import Evaluation, Label
from bolddriver_tables.table import Table

from ..core.errors import SpecError
from ..core.findings import InputFinding, TrainingFinding
from ..data.targets import TargetCode, Truth, has_truth, label_key, read_truth
from .metrics import Predicted, measure_batches
from .numeric_graph import numeric_graph
from .stored import StoredModel

CELLS_AT_ONCE = 2**21
FEATURES_AT_ONCE = 3_000_000
"""The networks share these. A run has a price for each input, so a wide table too needs many rows in one."""


@dataclass(frozen=True)
class PredictedRows:
    target: TargetCode
    values: NDArray[np.float64]
    std: NDArray[np.float64] | None

    def take(self, rows: slice) -> "PredictedRows":
        return replace(self, values=self.values[rows], std=None if self.std is None else self.std[rows])

    def records(self) -> list[dict[str, Any]]:
        if classes := self.target.classes:
            keys = [label_key(label) for label in classes]
            probabilities = [dict(zip(keys, row, strict=True)) for row in self.values.tolist()]
            columns = self._verdicts(classes) | {"probabilities": probabilities}
        else:
            is_list = self.target.is_list
            columns = {name: (part if is_list else part[:, 0]).tolist() for name, part in self._parts}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def flat(self) -> dict[str, list[Any]]:
        """The same as columns of a table."""
        if classes := self.target.classes:
            names = [probability_column(label_key(label)) for label in classes]
            return self._verdicts(classes) | dict(zip(names, self.values.T.tolist(), strict=True))
        return {
            value_column(name, target) if self.target.is_list else name: column
            for name, part in self._parts
            for target, column in zip(self.target.names, part.T.tolist(), strict=True)
        }

    def _verdicts(self, classes: list[Label]) -> dict[str, list[Any]]:
        columns: dict[str, list[Any]] = {"label": [classes[best] for best in self.values.argmax(axis=1)]}
        if self.target.is_rating:
            columns["value"] = self.target.expected_rating(self.values).tolist()
        return columns

    @property
    def _parts(self) -> list[tuple[str, NDArray[np.float64]]]:
        return [("value", self.values), *([] if self.std is None else [("std", self.std)])]


class Predictor:
    def __init__(self, model: StoredModel) -> None:
        self._encoding = model.encoding
        options = onnxruntime.SessionOptions()
        # A pool of threads and an arena for each loaded model would crowd out the requests and the workers.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 3
        graph = numeric_graph(model.read("onnx"), self._encoding)
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._input_names = [entry.name for entry in self._session.get_inputs()]
        network = model.architecture
        units = max((*network.hidden, network.outputs)) * model.card.spec.network_count
        self._rows_at_once = max(1, min(FEATURES_AT_ONCE // network.features, CELLS_AT_ONCE // units))
        self.columns = self._encoding.columns
        self.targets = self._encoding.target.columns
        self.value_names = self._encoding.target.names if self._encoding.target.is_list else None
        self.outputs = len(self._encoding.target.guess)
        """The probabilities or values of one row."""

    def predict(self, table: Table) -> PredictedRows:
        parts = [self._run(chunk) for chunk in self._encoding.chunks(table, self._rows_at_once)]
        target = self._encoding.target
        outputs = [np.concatenate(part) for part in zip(*parts, strict=True)]
        values, *std = outputs or [np.empty((0, len(target.guess)))]
        return PredictedRows(target, values, std[0] if std else None)

    def inspect(self, tables: Iterable[Table]) -> list[Finding]:
        """How these batches of rows differ from the training rows. It takes no prediction."""
        return self._encoding.inspect(tables)

    def evaluate(self, tables: Callable[[], Iterable[Table]]) -> Evaluation:
        """`tables` gives the same batches each time that it is called."""
        left_out: list[Finding] = []
        metrics = measure_batches(self._encoding.target, lambda: self._with_truth(tables(), left_out))
        findings = [*self.inspect(tables()), *left_out]
        if unknown := metrics.unknown_class_rows:
            detail = (
                f"In {unknown:,} of {metrics.rows:,} rows {self.targets[0]!r} is a class that the model "
                "lacks. They count as wrong, and in the log loss as the worst that a row can be, 34.5."
            )
            findings.append(InputFinding.UNKNOWN_CLASSES.finding(detail, self.targets[0]))
        return Evaluation(**dict(metrics), findings=findings)

    def _with_truth(
        self, tables: Iterable[Table], findings: list[Finding]
    ) -> Iterator[tuple[Truth, Predicted]]:
        """The rows that have a target. `findings` is written afresh."""
        target = self._encoding.target
        findings.clear()
        unknown_class = len(target.classes) if target.classes else np.nan
        gaps = 0
        has_known_rows = False
        for table in tables:
            truth = read_truth(table, target.columns, target.classes, unknown_class)
            if target.classes is None and truth.shape[1] != target.outputs:
                raise SpecError(
                    "/dataset_id",
                    f"The model predicts {target.outputs} values, but a row has {truth.shape[1]}.",
                )
            predictions = self.predict(table)
            given = has_truth(truth)
            gaps += int(np.sum(~given))
            has_known_rows |= bool(np.any(truth[given] != unknown_class))
            if given.any():
                yield truth[given], predictions.values[given]

        what = "a class that the model knows" if target.classes else "a value"
        names = ", ".join(map(repr, target.columns))
        if not has_known_rows:
            raise SpecError("/dataset_id", f"No row has {what} in {names}.")
        if gaps:
            detail = f"Left out {gaps:,} rows without a value in {names}."
            findings.append(TrainingFinding.ROWS_LEFT_OUT.finding(detail))

    def _run(self, table: Table) -> list[NDArray[np.float64]]:
        return self._session.run(None, dict(zip(self._input_names, self._encoding.feed(table), strict=True)))
