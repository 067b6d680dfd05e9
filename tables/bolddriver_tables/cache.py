"""The typed copy of a table: an uncompressed zip of NumPy arrays, read a column and a batch at a time.

For the column at position 3, `3.npy` has the values. A column of labels also has its spellings end to end in
`3.text`, and in `3.ends.npy` the byte at which each ends. `columns.json` lists the names and types.
"""

import json
import math
import sys
import zipfile
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from bolddriver_tables.errors import TableError
from bolddriver_tables.table import Cells, ColumnType, Table
from bolddriver_tables.wording import quote

_LABELS = ("category", "text")


def load(cache: Path, columns: Iterable[str]) -> Table:
    """These columns, whole."""
    return next(load_batches(cache, columns, sys.maxsize), {})


def load_batches(cache: Path, columns: Iterable[str], rows: int) -> Iterator[Table]:
    """These columns, `rows` at a time. A batch holds only the spellings that it uses."""
    with zipfile.ZipFile(cache) as archive:
        stored = json.loads(archive.read("columns.json"))
        batches = {}
        for name in columns:
            if name not in stored:
                nearest = get_close_matches(name, list(stored), n=1)
                advice = f" The nearest name is {quote(nearest[0])}." if nearest else ""
                raise TableError(f"The table has no column {quote(name)}.{advice}", column=name)
            position, kind = stored[name]
            batches[name] = _column_batches(archive, position, kind, rows)
        for cells in zip(*batches.values(), strict=True):
            yield dict(zip(batches, cells, strict=True))


def _column_batches(archive: zipfile.ZipFile, position: int, kind: ColumnType, rows: int) -> Iterator[Cells]:
    batches = _array_batches(archive, f"{position}.npy", rows)
    if kind not in _LABELS:
        for values in batches:
            yield Cells(kind, values if kind == "array" else values.astype(np.float64, copy=False))
        return
    text = archive.read(f"{position}.text")
    ends = next(_array_batches(archive, f"{position}.ends.npy", sys.maxsize))
    for values in batches:
        used, positions = np.unique(values.astype(np.int32), return_inverse=True)
        spans = zip(ends[used].tolist(), ends[used + 1].tolist(), strict=True)
        yield Cells(kind, positions.astype(np.int32), tuple(text[start:end].decode() for start, end in spans))


def _array_batches(archive: zipfile.ZipFile, member: str, rows: int) -> Iterator[NDArray[Any]]:
    with archive.open(member) as stream:
        npy.read_magic(stream)
        (length, *axes), _, dtype = npy.read_array_header_1_0(stream)
        for start in range(0, length, rows):
            shape = (min(rows, length - start), *axes)
            values = np.empty(math.prod(shape) * dtype.itemsize, np.uint8)
            for begin, end in pairwise([*range(0, len(values), 2**22), len(values)]):
                values[begin:end] = np.frombuffer(stream.read(end - begin), np.uint8)
            yield values.view(dtype).reshape(shape)


class CacheWriter:
    def __init__(self, cache: Path, names: list[str]) -> None:
        self._archive = zipfile.ZipFile(cache, "w")
        self._positions = {name: position for position, name in enumerate(names)}
        self._columns: dict[str, tuple[int, ColumnType]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._archive:
            self._archive.writestr("columns.json", json.dumps(self._columns))

    def add(self, name: str, cells: Cells) -> None:
        position = self._positions[name]
        self._columns[name] = position, cells.type
        self._write(f"{position}.npy", cells.values if cells.type == "array" else _narrowed(cells.values))
        if cells.type in _LABELS:
            encoded = [spelling.encode() for spelling in cells.spellings]
            self._archive.writestr(f"{position}.text", b"".join(encoded))
            self._write(f"{position}.ends.npy", np.cumsum([0, *map(len, encoded)]))

    def _write(self, member: str, values: NDArray[Any]) -> None:
        with self._archive.open(member, "w", force_zip64=True) as stream:
            npy.write_array(stream, values, version=(1, 0), allow_pickle=False)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """The values in the smallest type that holds them exactly."""
    for dtype in (np.uint8, np.int16, np.float32):
        with np.errstate(invalid="ignore"):
            narrow = values.astype(dtype)
        if np.array_equal(narrow, values, equal_nan=True):
            return narrow
    return values
