"""Prepares a frame for a prediction, and turns the service's Arrow answer into a frame.

Both travel as whole columns. As JSON, a large answer would take longer to write and to parse than to compute.
"""

import json
from collections.abc import Collection
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from bolddriver_answers.base import Json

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
            return import_module("polars").read_ipc_stream(content), summary
        # pandas reads Arrow only through PyArrow, which the client does not require.
        if find_spec("pyarrow"):
            frame = import_module("pyarrow").ipc.open_stream(content).read_all().to_pandas(use_threads=False)
        else:
            columns = {each.schema.name: each.to_pylist() for each in stream.read_all().iter_children()}
            frame = import_module("pandas").DataFrame(columns)
    if index is not None:
        frame.index = index
    return frame, summary
