"""What MLflow loads. It travels in the `mlflow` download, with the modules that it imports.

The service has neither pandas nor MLflow, so those are imported where they are used.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from bolddriver_answers.findings import Finding
from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.errors import TableError
from bolddriver_tables.options import Description
from bolddriver_tables.records import from_records

from ..encoding.encoding import Encoding
from ..network.plain_predictor import PlainPredictor

GRAPH_FILE = "graph.onnx"
FACTS_FILE = "facts.json"


class Facts(BaseModel):
    """What it takes, beside the graph, to get from raw cells to an answer."""

    description: Description
    encoding: Encoding
    rows_at_once: int


class FrameModel:
    def __init__(self, folder: Path) -> None:
        facts = Facts.model_validate_json((folder / FACTS_FILE).read_bytes())
        self._description = facts.description
        self._predictor = PlainPredictor(
            facts.encoding, (folder / GRAPH_FILE).read_bytes(), facts.rows_at_once
        )

    def predict(self, model_input: Any) -> Any:
        """A frame with the input's index, and the columns of the service's CSV answer."""
        import pandas

        frame = pandas.DataFrame(model_input)
        columns = self._predictor.columns
        findings: list[Finding] = []
        try:
            table = from_records(_records(frame, columns), self._description, columns, findings)
        except TableError as error:
            from mlflow.exceptions import MlflowException

            # MLflow's server tells its caller the cause of no other kind of error.
            raise MlflowException.invalid_parameter_value(error.detail) from None
        for finding in (*findings, *self._predictor.inspect([table])):
            if finding.level == "warning":
                warnings.warn(finding.detail, stacklevel=2)
        return pandas.DataFrame(self._predictor.predict(table).flat(), index=frame.index)


def _load_pyfunc(data_path: str) -> FrameModel:
    """MLflow calls it by this name."""
    return FrameModel(Path(data_path))


def _records(frame: Any, columns: list[str]) -> list[dict[str, Any]]:
    named = frame.rename(columns=lambda name: clean_name(str(name)))
    # Where one is missing, the others let the reader say which was meant.
    used = named[columns] if set(columns) <= set(named.columns) else named
    cells = used.astype(object).where(used.notna(), None).to_numpy()
    return [dict(zip(used.columns, map(_plain, row), strict=True)) for row in cells]


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    is_period = hasattr(cell, "to_timestamp")
    return cell.to_timestamp() if is_period else cell
