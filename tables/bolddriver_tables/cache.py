"""The typed copy of a table: an uncompressed zip of NumPy arrays, read a column and a batch at a time.

For the column at position 3, `3.npy` has the values. A column of labels also has its spellings end to end in
`3.text`, and in `3.ends.npy` the byte at which each ends; an empty `3.case` says that their case counts.
The words among a column's numbers are a column of labels, `3.words`. `columns.json` lists names and types.
"""

import io
import json
import math
import struct
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import pairwise, repeat
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from bolddriver_answers.datasets import ColumnType
from bolddriver_tables.errors import TableError
from bolddriver_tables.table import Cells, Table
from bolddriver_tables.wording import nearest_name, quote

_LABELS = ("category", "text")

# Reads the rows of an array from one to another.
ReadRows = Callable[[int, int], NDArray[Any]]
# The rows of one batch, as stretches from a start to an end.
Stretches = list[tuple[int, int]]


def load(cache: Path, columns: Iterable[str]) -> Table:
    """These columns, whole."""
    return next(load_batches(cache, columns, sys.maxsize), {})


def load_batches(cache: Path, columns: Iterable[str], rows: int) -> Iterator[Table]:
    """These columns, `rows` at a time. A batch reads and holds only the spellings that it uses."""
    return _load(
        cache, columns, lambda length: ([(at, min(at + rows, length))] for at in range(0, length, rows))
    )


def load_rows(cache: Path, columns: Iterable[str], rows: NDArray[np.intp]) -> Table:
    """These rising rows of these columns, without reading the others."""
    stretches = _stretches(rows)
    return next(_load(cache, columns, lambda _: [stretches]), {})


def _load(cache: Path, columns: Iterable[str], plan: Callable[[int], Iterable[Stretches]]) -> Iterator[Table]:
    """`plan` gives the batches of a column of some length."""
    with cache.open("rb") as file:
        reader = _CacheReader(file, plan)
        stored = json.loads(reader.read("columns.json"))
        batches = {}
        for name in columns:
            if name not in stored:
                nearest = nearest_name(name, stored)
                advice = f" The nearest name is {quote(nearest)}." if nearest else ""
                raise TableError(f"The table has no column {quote(name)}.{advice}", column=name)
            position, kind = stored[name]
            batches[name] = reader.batches(str(position), kind)
        for cells in zip(*batches.values(), strict=True):
            yield dict(zip(batches, cells, strict=True))


def _stretches(rising: NDArray[np.integer[Any]]) -> Stretches:
    before_breaks = np.flatnonzero(np.diff(rising) > 1)
    starts = rising[np.append(0, before_breaks + 1)]
    ends = rising[np.append(before_breaks, -1)] + 1
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


@lru_cache(maxsize=64)
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """A wide table has thousands that are the same."""
    return npy.read_array_header_1_0(io.BytesIO(header))


class _CacheReader:
    """Nothing in the zip is compressed, so any part of a member can be read where it lies."""

    def __init__(self, file: io.BufferedReader, plan: Callable[[int], Iterable[Stretches]]) -> None:
        self._file = file
        self._plan = plan
        self._members = {member.filename: member for member in zipfile.ZipFile(file).infolist()}

    def batches(self, stem: str, kind: ColumnType) -> Iterator[Cells]:
        length, read_rows = self._array(f"{stem}.npy")
        has_words = f"{stem}.words.npy" in self._members
        words = self.batches(f"{stem}.words", "category") if has_words else repeat(None)
        read_ends = self._array(f"{stem}.ends.npy")[1] if kind in _LABELS else None
        for stretches in self._plan(length):
            parts = [read_rows(start, end) for start, end in stretches]
            values = parts.pop() if len(parts) == 1 else np.concatenate(parts)
            if read_ends:
                used, positions = np.unique(values.astype(np.int32), return_inverse=True)
                spellings = tuple(self._spellings(f"{stem}.text", used, read_ends))
                yield Cells(kind, positions.astype(np.int32), spellings, f"{stem}.case" in self._members)
            elif kind == "array":
                yield Cells(kind, values)
            else:
                yield Cells(kind, values.astype(np.float64, copy=False), words=next(words))

    def read(self, member: str) -> bytes:
        self._seek(member)
        return self._file.read(self._members[member].file_size)

    def _spellings(self, member: str, used: NDArray[np.int32], read_ends: ReadRows) -> Iterator[str]:
        origin = self._seek(member)
        for first, after_last in _stretches(used):
            ends = read_ends(first, after_last + 1).tolist()
            self._file.seek(origin + ends[0])
            yield from [self._file.read(end - start).decode() for start, end in pairwise(ends)]

    def _array(self, member: str) -> tuple[int, ReadRows]:
        """An array's length, and what reads its rows."""
        self._seek(member)
        npy.read_magic(self._file)
        size = self._file.read(2)
        (length, *axes), _, dtype = _parse_header(size + self._file.read(int.from_bytes(size, "little")))
        origin = self._file.tell()

        def read_rows(start: int, end: int) -> NDArray[Any]:
            values = np.empty((end - start, *axes), dtype)
            self._file.seek(origin + start * math.prod(axes) * dtype.itemsize)
            self._file.readinto(values.data.cast("B"))
            return values

        return length, read_rows

    def _seek(self, member: str) -> int:
        """Goes past the member's header, whose last two fields are the lengths of what else it holds."""
        self._file.seek(self._members[member].header_offset)
        name_length, extra_length = struct.unpack("<26xHH", self._file.read(30))
        return self._file.seek(name_length + extra_length, io.SEEK_CUR)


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
        self._write_cells(str(position), cells)

    def _write_cells(self, stem: str, cells: Cells) -> None:
        self._write(f"{stem}.npy", cells.values if cells.type == "array" else _narrowed(cells.values))
        if cells.type in _LABELS:
            encoded = [spelling.encode() for spelling in cells.spellings]
            self._archive.writestr(f"{stem}.text", b"".join(encoded))
            self._write(f"{stem}.ends.npy", np.cumsum([0, *map(len, encoded)]))
        if cells.keep_case:
            self._archive.writestr(f"{stem}.case", b"")
        if cells.words:
            self._write_cells(f"{stem}.words", cells.words)

    def _write(self, member: str, values: NDArray[Any]) -> None:
        with self._archive.open(member, "w", force_zip64=True) as stream:
            npy.write_array(stream, values, version=(1, 0), allow_pickle=False)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """The values in the smallest type that holds them exactly."""
    for dtype in (np.uint8, np.int16, np.float32):
        # The first few values rule most types out.
        if _holds(dtype, values[:100]) and _holds(dtype, values):
            return values.astype(dtype)
    return values


def _holds(dtype: type[np.number[Any]], values: NDArray[Any]) -> bool:
    with np.errstate(invalid="ignore"):
        narrow = values.astype(dtype)
    return bool(((narrow == values) | (np.isnan(narrow) & np.isnan(values))).all())
