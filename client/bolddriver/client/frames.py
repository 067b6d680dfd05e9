"""Prepares a frame for a prediction, and turns the service's Arrow answer into a frame.

Both travel as whole columns. As JSON, a large answer would take longer to write and to parse than to compute.
"""

import json
import re
from collections.abc import Collection
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bolddriver_answers.base import Json

from .errors import BolddriverError
from .tables import Library, library_of


def only_columns(frame: Any, names: Collection[str]) -> Any:
    """Gives the named columns of a frame, so that no others need be sent.

    If one is not there under its exact name, it gives the whole frame. The service may then find that column
    under a similar name, or within a nested one.
    """
    wanted = set(names)
    labels = list(map(str, frame.columns))
    if not wanted < set(labels):
        return frame
    positions = [at for at, label in enumerate(labels) if label in wanted]
    return frame.iloc[:, positions] if library_of(frame) == "pandas" else frame[:, positions]


def read_answer(content: bytes, library: Library, index: Any = None) -> tuple[Any, Json]:
    """Reads an Arrow stream of predictions. Gives their frame, and the answer's `model_id` and `findings`.

    A pandas frame gets the `index`, if there is one.
    """
    import nanoarrow

    with nanoarrow.ArrayStream.from_readable(content) as stream:
        summary = json.loads(dict(stream.schema.metadata.items())[b"bolddriver"])
        if library == "polars":
            _check_for_polars(stream.schema)
            return import_module("polars").read_ipc_stream(content), summary
        columns = {each.schema.name: each for each in stream.read_all().iter_children()}
    pandas = import_module("pandas")
    # pandas reads Arrow only through PyArrow, which the client does not require.
    if find_spec("pyarrow"):
        frame = import_module("pyarrow").ipc.open_stream(content).read_all().to_pandas(use_threads=False)
    else:
        frame = pandas.DataFrame({name: cells.to_pylist() for name, cells in columns.items()})
    for name, cells in columns.items():
        # pandas makes floats of integers with gaps, which changes the last digits of a long id.
        if cells.schema.type.name.startswith(("INT", "UINT")) and frame[name].dtype.kind == "f":
            frame[name] = pandas.array(cells.to_pylist(), cells.schema.type.name.replace("INT", "Int"))
    if index is not None:
        frame.index = index
    return frame, summary


def _check_for_polars(schema: Any) -> None:
    """Refuses a kept column of a type that Polars lacks, on which its reader would panic."""
    for field in schema.fields:
        # Polars takes a zone that is an offset only if that is whole hours.
        has_odd_zone = re.fullmatch(r"[-+]\d\d:?(?!00)\d\d", field.timezone or "")
        if has_odd_zone or field.type.name == "DECIMAL256":
            raise BolddriverError(f'Polars has no type for the column {field.name!r}. Give frame="pandas".')
