"""Predicting with a model's ONNX graph.

This needs only the encoding and the graph, and nothing that tells of single training rows. So the MLflow
download can carry this module as it is. The service's `Predictor` builds on it.
"""

from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ..core.arrays import Predicted
from ..encoding.encoding import Encoding
from .predicted import PredictedRows

FEATURES_IN_CACHE = 2**17
"""`predict` gives a run about so many features, which are a megabyte while they are encoded. With 3 times
as many, the system took the memory back after each run, and handing it out cost up to half the time."""
FEWEST_ROWS_IN_CACHE = 256
"""But it gives a wide model's run this many rows, since each run has a fixed cost."""


class PlainPredictor:
    """Turns a table's cells into numbers by `Encoding.feed`, and runs the graph on a few rows at a time."""

    def __init__(self, encoding: Encoding, graph: bytes, rows_at_once: int) -> None:
        options = onnxruntime.SessionOptions()
        # A pool of threads and an arena for each loaded model would crowd out the requests and the workers.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False
        options.log_severity_level = 3  # Only errors are logged.
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._input_names = [entry.name for entry in self._session.get_inputs()]
        self.encoding = encoding
        self.rows_at_once = rows_at_once
        multiple = max(1, FEATURES_IN_CACHE // (FEWEST_ROWS_IN_CACHE * max(1, len(encoding.owners))))
        self._rows_in_a_run = min(rows_at_once, multiple * FEWEST_ROWS_IN_CACHE)
        self.columns = encoding.columns
        self.target = encoding.target
        self.outputs = len(encoding.target.guess)
        """This is how many probabilities or values are predicted for one row."""

    def predict(self, table: Table) -> PredictedRows:
        """Predict each row. A Bayesian regression's graph gives a `std` too."""
        if not self.encoding.count_rows(table):
            return PredictedRows(self.target, np.empty((0, self.outputs)))
        fed = self.encoding.feed(table)
        size = self._rows_in_a_run
        parts = [self.run([each[at : at + size] for each in fed]) for at in range(0, len(fed[0]), size)]
        values, *std = map(np.concatenate, zip(*parts, strict=True))
        return PredictedRows(self.target, values, {"std": std[0]} if std else {})

    def run(self, fed: list[NDArray[Any]]) -> list[Predicted]:
        """Run the graph once, on arrays like those of `Encoding.feed`. Give the predictions, and any std."""
        return self._session.run(None, dict(zip(self._input_names, fed, strict=True)))
