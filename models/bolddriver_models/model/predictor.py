"""Predictions from a stored model's own ONNX file, so that the service and the download cannot disagree."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_answers.results import Evaluation
from bolddriver_tables.table import Table

from ..core.errors import SpecError
from ..core.findings import TrainingFinding
from ..data.targets import TargetCode, Truth, has_truth, label_key, read_truth
from .metrics import Predicted, measure_batches
from .stored import StoredModel

CELLS_AT_ONCE = 2**21


@dataclass(frozen=True)
class Predictions:
    target: TargetCode
    values: NDArray[np.float64]
    std: NDArray[np.float64] | None

    def take(self, rows: slice) -> "Predictions":
        return replace(self, values=self.values[rows], std=None if self.std is None else self.std[rows])

    def records(self) -> list[dict[str, Any]]:
        if classes := self.target.classes:
            keys = [label_key(label) for label in classes]
            return [
                {"label": classes[best], "probabilities": dict(zip(keys, row, strict=True))}
                for best, row in zip(self.values.argmax(axis=1).tolist(), self.values.tolist(), strict=True)
            ]
        columns = {name: (part if self.target.is_list else part[:, 0]).tolist() for name, part in self._parts}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def flat(self) -> dict[str, list[Any]]:
        """The same as columns of a table."""
        if classes := self.target.classes:
            names = [f"probability_{label_key(label)}" for label in classes]
            labels = [classes[best] for best in self.values.argmax(axis=1).tolist()]
            return {"label": labels, **dict(zip(names, self.values.T.tolist(), strict=True))}
        return {
            f"{name}_{target}" if self.target.is_list else name: column
            for name, part in self._parts
            for target, column in zip(self.target.names, part.T.tolist(), strict=True)
        }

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
        self._session = onnxruntime.InferenceSession(model.read("onnx"), options, ["CPUExecutionProvider"])
        network = model.architecture
        widest = max(network.features, *network.hidden, network.outputs)
        self._rows_at_once = max(1, CELLS_AT_ONCE // (widest * model.card.spec.network_count))
        self.columns = self._encoding.columns
        self.targets = self._encoding.target.columns
        self.value_names = self._encoding.target.names if self._encoding.target.is_list else None
        self.outputs = len(self._encoding.target.guess)
        """The probabilities or values of one row."""

    def predict(self, table: Table) -> Predictions:
        parts = [self._run(chunk) for chunk in self._encoding.chunks(table, self._rows_at_once)]
        target = self._encoding.target
        outputs = [np.concatenate(part) for part in zip(*parts, strict=True)]
        values, *std = outputs or [np.empty((0, len(target.guess)))]
        return Predictions(target, values, std[0] if std else None)

    def inspect(self, tables: Iterable[Table]) -> list[Finding]:
        """How these batches of rows differ from the training rows. It takes no prediction."""
        first: dict[tuple[str, str | None], Finding] = {}
        for table in tables:
            for finding in self._encoding.inspect(table):
                first.setdefault((finding.code, finding.column), finding)
        return list(first.values())

    def evaluate(self, tables: Callable[[], Iterable[Table]]) -> Evaluation:
        """`tables` gives the same batches each time that it is called."""
        left_out: list[Finding] = []
        metrics = measure_batches(self._encoding.target, lambda: self._with_truth(tables(), left_out))
        return Evaluation(**dict(metrics), findings=[*self.inspect(tables()), *left_out])

    def _with_truth(
        self, tables: Iterable[Table], findings: list[Finding]
    ) -> Iterator[tuple[Truth, Predicted]]:
        """The rows that have a target. `findings` is written afresh."""
        target = self._encoding.target
        findings.clear()
        rows = 0
        unknown = 0
        for table in tables:
            truth = read_truth(table, target.columns, target.classes)
            if target.classes is None and truth.shape[1] != target.outputs:
                raise SpecError(
                    "/dataset_id",
                    f"The model predicts {target.outputs} values, but a row has {truth.shape[1]}.",
                )
            predictions = self.predict(table)
            known = has_truth(truth)
            rows += len(truth)
            unknown += int(np.sum(~known))
            if known.any():
                yield truth[known], predictions.values[known]

        what = "a class that the model knows" if target.classes else "a value"
        names = ", ".join(map(repr, target.columns))
        if unknown == rows:
            raise SpecError("/dataset_id", f"No row has {what} in {names}.")
        if unknown:
            detail = f"Left out {unknown:,} rows without {what} in {names}."
            findings.append(TrainingFinding.ROWS_LEFT_OUT.finding(detail))

    def _run(self, table: Table) -> list[NDArray[np.float64]]:
        names = (entry.name for entry in self._encoding.inputs)
        return self._session.run(None, dict(zip(names, self._encoding.feed(table), strict=True)))
