"""Files, frames and arrays on their way to the service, and predictions on their way back.

NumPy, pandas and Polars are imported only when a table needs them.
"""

import os
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any, Literal, Protocol

from pydantic_core import to_json

from .answers import Json
from .errors import BolddriverError

Library = Literal["pandas", "polars"]


class ArrayLike(Protocol):
    """A frame or an array."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Table = str | os.PathLike[str] | ArrayLike | Mapping[str, Any] | tuple[Any, Any] | list[Json]


def library_of(table: object) -> Library | None:
    libraries: tuple[Library, ...] = ("pandas", "polars")
    loaded = (name for name in libraries if sys.modules.get(name))
    return next((name for name in loaded if isinstance(table, sys.modules[name].DataFrame)), None)


@contextmanager
def as_file(table: Table) -> Iterator[tuple[str, IO[bytes]]]:
    """A name, and a file that can be read again if the upload must be repeated."""
    with tempfile.TemporaryFile() as packed:
        if isinstance(table, str | os.PathLike):
            path = Path(table).expanduser()
            with path.open("rb") as file:
                if not file.seekable():  # A pipe.
                    copyfileobj(file, packed)
                yield path.name, file if file.seekable() else packed
        else:
            name = _pack(table, packed)
            packed.flush()
            yield name, packed


def categories_in(table: Any) -> dict[str, Literal["category"]]:
    """A frame's categorical columns, which must stay categories even if they hold numbers."""
    if not library_of(table):
        return {}
    kinds = zip(table.columns, table.dtypes, strict=True)
    return {str(name): "category" for name, kind in kinds if str(kind).lower().startswith(("categ", "enum"))}


def to_frame(predictions: list[Json], targets: str | Sequence[str], library: Library, index: Any) -> Any:
    """With the columns of the service's CSV: `label` and `probability_…`, or `value` and `std`."""
    columns: dict[str, list[Any]] = {}
    for field, first in predictions[0].items():
        values = [prediction[field] for prediction in predictions]
        if field == "probabilities":
            columns |= {f"probability_{label}": [each[label] for each in values] for label in first}
        elif field in ("value", "std") and isinstance(first, list):
            names = [f"{targets}_{n}" for n in range(len(first))] if isinstance(targets, str) else targets
            columns |= {f"{field}_{name}": [each[n] for each in values] for n, name in enumerate(names)}
        else:
            columns[field] = values
    options = {"index": index} if library == "pandas" else {"strict": False}
    return import_module(library).DataFrame(columns, **options)


def _pack(table: Any, file: IO[bytes]) -> str:
    if library := library_of(table):
        (_to_polars(table) if library == "pandas" else table).write_parquet(file)
        return "frame.parquet"
    if isinstance(table, list) and all(isinstance(row, Mapping) for row in table):
        file.write(encode(table))
        return "rows.json"
    if isinstance(table, tuple) and len(table) == 2:
        table = {"x": table[0], "y": table[1]}
    elif hasattr(table, "__array__"):
        table = {"x": table}
    if not isinstance(table, Mapping):
        raise TypeError(
            f"A {type(table).__name__} is not a table. Give a path, a pandas or Polars DataFrame, "
            "a dict of arrays, a pair (x, y) or a list of dicts."
        )
    _write_npz(table, file)
    return "arrays.npz"


def encode(value: Any) -> bytes:
    """JSON that also takes dates and NumPy's values."""
    return to_json(value, fallback=_plain)


def _plain(value: Any) -> Any:
    if _is_gap(value):
        return None
    if hasattr(value, "tolist"):
        return value.astype("M8[us]").tolist() if value.dtype.kind == "M" else value.tolist()
    if isinstance(value, range):
        return list(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def _is_gap(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return True
    return value is None or (isinstance(value, float) and value != value)


def _to_polars(frame: Any) -> Any:
    """Column by column, because pandas needs PyArrow to write Parquet or to hand itself to Polars."""
    import polars

    names = [str(name) for name in frame.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BolddriverError(f"The frame has more than one column named {repeated[0]!r}; rename one.")

    def convert(name: str, column: Any) -> polars.Series:
        if column.dtype.kind in "biuf" and (values := column.to_numpy()).dtype.kind == column.dtype.kind:
            return polars.Series(name, values)
        cells = [None if _is_gap(cell) else cell for cell in column.astype(object).tolist()]
        # Mixed cells travel as text, and the service decides what they mean, as it does in a CSV file.
        if len({type(cell) for cell in cells} - {type(None)}) > 1:
            cells = [None if cell is None else str(cell) for cell in cells]
        return polars.Series(name, cells)

    return polars.DataFrame([convert(name, frame.iloc[:, n]) for n, name in enumerate(names)])


def _write_npz(arrays: Mapping[str, Any], file: IO[bytes]) -> None:
    """Not `numpy.savez`, which takes the columns `file` and `allow_pickle` for its own arguments."""
    import numpy

    with zipfile.ZipFile(file, "w") as archive:
        for name, values in arrays.items():
            array = numpy.asarray(values)
            if array.dtype.kind == "O" or (array.dtype.kind == "U" and isinstance(values, list)):
                as_text = numpy.vectorize(lambda cell: "" if _is_gap(cell) else str(cell), otypes=[str])
                array = as_text(numpy.asarray(values, dtype=object))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                numpy.save(member, array, allow_pickle=False)
