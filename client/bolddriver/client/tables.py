"""Converts the user's tables into files to upload, and the service's predictions into frames.

The light client depends on none of NumPy, pandas and Polars, so each is imported only when a table needs it.
"""

import os
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any, Literal, Protocol

from bolddriver_answers.base import Json
from bolddriver_answers.predictions import (
    FIELDS_OF_EACH_VALUE,
    explanation_columns,
    kept_beside,
    label_column,
    probability_column,
    value_column,
)

from .cells import encode, is_gap
from .errors import BolddriverError
from .installed import require
from .parts import is_in_parts, pack_parts
from .streams import ArrowStream, is_arrow_table, write_arrow_table

Library = Literal["pandas", "polars"]


class ArrayLike(Protocol):
    """Anything with a shape, such as a frame or an array."""

    @property
    def shape(self) -> tuple[int, ...]: ...


FilePath = str | os.PathLike[str]
Table = (
    FilePath | Sequence[FilePath] | ArrayLike | ArrowStream | Mapping[str, Any] | tuple[Any, Any] | list[Json]
)


def library_of(table: object) -> Library | None:
    """Tells which library's frame this is, if any. A library that was never imported cannot have made it."""
    libraries: tuple[Library, ...] = ("pandas", "polars")
    loaded = (name for name in libraries if sys.modules.get(name))
    return next((name for name in loaded if isinstance(table, sys.modules[name].DataFrame)), None)


def answer_library(table: object, asked: Library | None) -> Library:
    """Chooses the library for a frame of predictions: the one asked for, else the table's own, else one that
    is installed.
    """
    library = asked or library_of(table) or ("polars" if find_spec("polars") else "pandas")
    require(library, "An answer as a frame")
    return library


def with_arrow_as_frame(table: Any) -> Any:
    """Converts an Arrow table to a frame, so that columns can be added. Any other table stays as it is."""
    if library_of(table) or not is_arrow_table(table):
        return table
    if answer_library(table, None) == "polars":
        return import_module("polars").DataFrame(table)
    require("pyarrow", "Making a pandas frame of an Arrow table")
    return import_module("pyarrow").table(table).to_pandas()


@contextmanager
def as_file(table: Table) -> Iterator[tuple[str, IO[bytes]]]:
    """Gives a table as a file name and an open file, which can be read again if the upload must
    be repeated.
    """
    with tempfile.TemporaryFile() as packed:
        if isinstance(table, str | os.PathLike) and not is_in_parts(table):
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
    """Gives the `types` for a frame's categorical columns, which must stay categories even if they hold
    numbers.
    """
    if not library_of(table):
        return {}
    kinds = zip(table.columns, table.dtypes, strict=True)
    return {str(name): "category" for name, kind in kinds if str(kind).lower().startswith(("categ", "enum"))}


def names_columns(target: Any, table: Any) -> bool:
    """Tells whether `target` names columns of the table, as opposed to holding the target's values.

    A list of strings could be either. For a frame it is taken for values if it has one for each row, unless
    it could just as well be a choice of distinct columns.
    """
    if isinstance(target, str):
        return True
    if not (isinstance(target, list | tuple) and all(isinstance(each, str) for each in target)):
        return False
    if library_of(table) or (is_arrow_table(table) and hasattr(table, "shape")):
        rows, columns = table.shape
        return len(target) != rows or len(set(target)) == len(target) < columns
    return is_in_parts(table) or is_arrow_table(table) or not _is_matrix(table)


def with_target(x: Any, y: Any, target: str | Sequence[str] | None = None) -> tuple[Any, str | list[str]]:
    """Joins inputs `x` and target values `y` by position, and gives the table and the name of its target.

    The target is named by `target` if that is given, else by `y`'s own name or columns, and else "y".
    """
    require("numpy", "Giving the target's values")
    import numpy

    x, y = with_arrow_as_frame(x), with_arrow_as_frame(y)
    if is_in_parts(x) or not (library_of(x) or _is_matrix(x)):
        raise BolddriverError("Target values go with a frame or an array of inputs. Otherwise name a column.")
    if len(x) != len(y):
        raise BolddriverError(f"The inputs have {len(x):,} rows, but the target has {len(y):,}.")
    if library_of(y):
        columns = {str(name): y[name] for name in y.columns}
    elif library_of(x) and numpy.ndim(y) == 2:
        columns = {f"y_{place}": column for place, column in enumerate(numpy.asarray(y).T)}
    else:
        columns = {str(getattr(y, "name", None) or "y"): y}
    if target:
        columns = dict(zip([target] if isinstance(target, str) else target, columns.values(), strict=True))
    inputs = list(map(str, x.columns)) if library_of(x) else ["x"]
    if repeated := columns.keys() & inputs:
        raise BolddriverError(f"The inputs hold the target {min(repeated)!r}. Drop it, or just name it.")

    names = list(columns)
    if library_of(x) == "pandas":
        # Not the series themselves, which pandas would match by their index.
        table = x.assign(**{name: getattr(each, "array", each) for name, each in columns.items()})
    elif library_of(x):
        table = x.with_columns(
            sys.modules["polars"].Series(name, list(each)) for name, each in columns.items()
        )
    else:
        table = {"x": x, **columns}
    return table, names[0] if len(names) == 1 else names


def _is_matrix(table: Any) -> bool:
    """Tells whether a table is an array, or a list of rows without column names."""
    if isinstance(table, list):
        return not all(isinstance(row, Mapping) for row in table)
    return hasattr(table, "__array__")


def to_frame(answer: Json, library: Library, index: Any = None, keep: Sequence[str] = ()) -> Any:
    """Turns the JSON answer of `predict` into a frame with the same columns as the service's CSV."""
    predictions = answer["predictions"]
    value_names = answer.get("value_names", ())
    fields = {field: [each[field] for each in predictions] for field in predictions[0]}
    # The kept columns come first, perhaps under other names.
    kept = {name: fields.pop(name) for name in list(fields)[: len(set(keep))]}
    columns: dict[str, list[Any]] = {}
    for field, values in fields.items():
        if field == "contributions":
            columns |= explanation_columns(predictions, value_names)
        elif field == "base":
            continue
        elif field == "labels":
            columns |= {label_column(name): [name in each for each in values] for name in value_names}
        elif field == "probabilities":
            columns |= {probability_column(label): [each[label] for each in values] for label in values[0]}
        elif field in FIELDS_OF_EACH_VALUE and value_names:
            columns |= {
                value_column(field, name): [each[n] for each in values] for n, name in enumerate(value_names)
            }
        else:
            columns[field] = values
    options = {"index": index} if library == "pandas" else {"strict": False}
    return import_module(library).DataFrame(kept_beside(kept, columns) | columns, **options)


def _pack(table: Any, file: IO[bytes]) -> str:
    """Writes a table that is in memory or in parts to the file, and gives a name for it."""
    if is_in_parts(table):
        return pack_parts(table, file)
    if library_of(table) == "pandas":
        _write_pandas(table, file)
        return "frame.arrow"
    if library_of(table) == "polars":
        table.write_parquet(file)
        return "frame.parquet"
    if is_arrow_table(table):
        write_arrow_table(table, file)
        return "table.arrow"
    if isinstance(table, list) and all(isinstance(row, Mapping) for row in table):
        file.write(encode(table))
        return "rows.json"
    if isinstance(table, tuple) and len(table) == 2:
        table = {"x": table[0], "y": table[1]}
    elif _is_matrix(table):
        table = {"x": table}
    if not isinstance(table, Mapping):
        raise TypeError(
            f"A {type(table).__name__} is not a table. Give a path or a list of paths, a pandas or Polars "
            "DataFrame, an Arrow table, a dict of arrays, a pair (x, y) or a list of dicts."
        )
    _write_npz(table, file)
    return "arrays.npz"


def _write_pandas(frame: Any, file: IO[bytes]) -> None:
    from .arrow import write_stream

    names = [str(name) for name in frame.columns]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise BolddriverError(f"The frame has more than one column named {repeated[0]!r}; rename one.")
    write_stream({str(name): series for name, series in frame.items()}, file)


def _write_npz(arrays: Mapping[str, Any], file: IO[bytes]) -> None:
    """Writes arrays as an npz file. `numpy.savez` would take columns called `file` or `allow_pickle` for its
    arguments.
    """
    require("numpy", "Uploading a dict of arrays")
    import numpy

    with zipfile.ZipFile(file, "w") as archive:
        for name, values in arrays.items():
            array = numpy.asarray(values)
            if array.dtype.kind == "O" or (array.dtype.kind == "U" and isinstance(values, list)):
                as_text = numpy.vectorize(lambda cell: "" if is_gap(cell) else str(cell), otypes=[str])
                array = as_text(numpy.asarray(values, dtype=object))
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                numpy.save(member, array, allow_pickle=False)
