"""The Python model that MLflow loads. It travels in the `mlflow` download, with the modules that it imports.
The service has neither pandas nor MLflow, so those are imported where they are used.
"""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from bolddriver_answers.findings import Finding
from bolddriver_tables.cells.values import clean_name, spell, to_cell
from bolddriver_tables.errors import TableError
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import Description
from bolddriver_tables.records import from_records

from ..encoding.categories import fingerprint
from ..encoding.encoding import Encoding
from ..network.plain_predictor import PlainPredictor

GRAPH_FILE = "graph.onnx"
FACTS_FILE = "facts.json"


class Facts(BaseModel):
    """What it takes, beside the graph, to get from raw cells to an answer."""

    description: Description
    """This has the training table's columns, and each one's *notation*: how its cells were written."""
    encoding: Encoding
    salt: str
    """In both of those, a value that few rows had is hidden. In its place stands its *fingerprint*, which is
    a hash of this salt and the value."""
    rows_at_once: int


class FrameModel:
    """Predicts for a pandas frame of raw columns, which it reads as the service reads rows of JSON."""

    def __init__(self, folder: Path) -> None:
        facts = Facts.model_validate_json((folder / FACTS_FILE).read_bytes())
        self._description = facts.description
        self._salt = facts.salt
        self._predictor = PlainPredictor(
            facts.encoding, (folder / GRAPH_FILE).read_bytes(), facts.rows_at_once
        )

    def predict(self, model_input: Any) -> Any:
        """Returns a frame with the input's index, and the columns of the service's CSV answer."""
        import pandas

        frame = pandas.DataFrame(model_input)
        if self._has_columns_in_one_row(frame):
            frame = pandas.DataFrame(frame.iloc[0].to_dict())
        columns = self._predictor.columns
        records = _records(frame, columns)
        self._fingerprint_stray_words(records)
        findings: list[Finding] = []
        try:
            table = from_records(records, self._description, columns, findings)
        except TableError as error:
            from mlflow.exceptions import MlflowException

            # This is the only kind of error whose cause MLflow's server tells its caller.
            raise MlflowException.invalid_parameter_value(error.detail) from None
        for finding in (*findings, *self._predictor.encoding.inspect([table])):
            if finding.level == "warning":
                warnings.warn(finding.detail, stacklevel=2)
        return pandas.DataFrame(self._predictor.predict(table).flat(), index=frame.index)

    def _has_columns_in_one_row(self, frame: Any) -> bool:
        """Tells whether each cell is really a whole column.

        MLflow turns a dict whose values are all lists of strings into a single row of lists.
        """
        takes_arrays = any(code.shape for code in self._predictor.encoding.inputs)
        if len(frame) != 1 or takes_arrays:
            return False
        return all(isinstance(cell, list) for cell in frame.iloc[0])

    def _fingerprint_stray_words(self, records: list[dict[str, Any]]) -> None:
        """Replaces each stray word by its fingerprint, in place.

        A stray word is one that the training table had among numbers or dates, and that was read as a missing
        value. The notation's `gaps` list it only by its fingerprint, so the reader knows it only as that.
        """
        for name, notation in self._description.notations.items():
            gaps = set(notation.gaps)
            for record in records if gaps else ():
                hidden = fingerprint(normalize(spell(to_cell(record.get(name)))), self._salt)
                if hidden in gaps:
                    record[name] = hidden


def _load_pyfunc(data_path: str) -> FrameModel:
    """MLflow calls it by this name."""
    return FrameModel(Path(data_path))


def _records(frame: Any, columns: list[str]) -> list[dict[str, Any]]:
    """Turns the frame into a dict for each row, with None for a missing value."""
    if frame.columns.empty:
        # MLflow drops unknown columns, and has left none. For an empty row, the reader names one it misses.
        return [{}]
    named = frame.rename(columns=lambda name: clean_name(str(name)))
    # If a column is missing, all are passed on, so that the reader's error can suggest a similar name.
    used = named[columns] if set(columns) <= set(named.columns) else named
    cells = used.astype(object).where(used.notna(), None).to_numpy()
    return [dict(zip(used.columns, map(_plain, row), strict=True)) for row in cells]


def _plain(cell: Any) -> Any:
    """Turns a NumPy value into a Python one, and a pandas `Period` into the time at which it starts."""
    if isinstance(cell, np.ndarray | np.generic):
        return cell.tolist()
    is_period = hasattr(cell, "to_timestamp")
    return cell.to_timestamp() if is_period else cell
