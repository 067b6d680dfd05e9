"""The cache is the typed copy of a table, so that an upload is parsed only once.

It is a zip archive of NumPy arrays. Nothing in it is compressed, so any rows of any column can be read by
seeking to them, and a table of any size can be processed in batches. The column at position 3 has these
members:

    3.npy        Its values. For categories and text, each row's index among the distinct spellings.
    3.text       The distinct spellings in UTF-8, end to end.
    3.ends.npy   0, and then the byte offset at which each spelling ends.
    3.case       An empty marker, present if `Aa` and `aa` are different categories.
    3.words.*    A category column in the same layout, for words such as `refused` among numbers.

`columns.json` maps each column's name to its position and its type.
"""

import io
import json
import math
import struct
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise, repeat
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from bolddriver_answers.datasets import ColumnType
from bolddriver_tables.errors import TableError
from bolddriver_tables.table import Cells, Table
from bolddriver_tables.wording import nearest_name, quote

# The column types that are stored as spellings.
_LABELS = ("category", "text")
# A column's spellings of up to this size are read in one go, which is quicker than seeking to those in use.
_SMALL_TEXT_BYTES = 2**18

# A function that reads an array's rows from a start up to, but not including, an end.
ReadRows = Callable[[int, int], NDArray[Any]]
# The rows of one batch, as the start and the end of each run of consecutive rows.
Stretches = list[tuple[int, int]]


def load(cache: Path, columns: Iterable[str]) -> Table:
    """Load all rows of the named columns."""
    return next(load_batches(cache, columns, sys.maxsize), {})


def load_batches(cache: Path, columns: Iterable[str], rows: int) -> Iterator[Table]:
    """Load the named columns in batches of `rows` rows. Each batch holds only the spellings that it uses."""
    return _load(
        cache, columns, lambda length: ([(at, min(at + rows, length))] for at in range(0, length, rows))
    )


def load_rows(cache: Path, columns: Iterable[str], rows: Annotated[NDArray[np.intp], "rows"]) -> Table:
    """Load only the given rows of the named columns. `rows` must be sorted, without repeats."""
    stretches = _stretches(rows)
    return next(_load(cache, columns, lambda _: [stretches]), {})


def _load(cache: Path, columns: Iterable[str], plan: Callable[[int], Iterable[Stretches]]) -> Iterator[Table]:
    """Yield a table for each batch. `plan` takes the table's number of rows, and says which rows each batch
    has.
    """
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
    """Group sorted indices into runs: [2, 3, 4, 9] becomes [(2, 5), (9, 10)]."""
    before_breaks = np.flatnonzero(np.diff(rising) > 1)
    starts = rising[np.append(0, before_breaks + 1)]
    ends = rising[np.append(before_breaks, -1)] + 1
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def _renumbered(
    indices: Annotated[NDArray[np.int32], "rows"],
) -> tuple[Annotated[NDArray[Any], "used"], Annotated[NDArray[Any], "rows"]]:
    """Return the sorted indices that occur, and each row's place among them. Low ones need no sorting."""
    if indices.max(initial=0) > len(indices):
        return np.unique(indices, return_inverse=True)
    is_used = np.bincount(indices) > 0
    return np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[indices]


@lru_cache(maxsize=64)
def _parse_header(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Parse an npy header. The result is cached, since a wide table has thousands of identical ones."""
    return npy.read_array_header_1_0(io.BytesIO(header))


class _CacheReader:
    """This reads parts of the archive's members straight from the file, by their offsets."""

    def __init__(self, file: io.BufferedReader, plan: Callable[[int], Iterable[Stretches]]) -> None:
        self._file = file
        self._plan = plan
        self._members = {member.filename: member for member in zipfile.ZipFile(file).infolist()}

    def batches(self, stem: str, kind: ColumnType) -> Iterator[Cells]:
        """Yield one column batch by batch. `stem` is what the names of its members begin with."""
        length, read_rows = self._array(f"{stem}.npy")
        has_words = f"{stem}.words.npy" in self._members
        words = self.batches(f"{stem}.words", "category") if has_words else repeat(None)
        read_ends = self._array(f"{stem}.ends.npy")[1] if kind in _LABELS else None
        for stretches in self._plan(length):
            parts = [read_rows(start, end) for start, end in stretches]
            values = parts.pop() if len(parts) == 1 else np.concatenate(parts)
            if read_ends:
                used, positions = _renumbered(values.astype(np.int32))
                spellings = tuple(self._spellings(f"{stem}.text", used, read_ends))
                yield Cells(kind, positions.astype(np.int32), spellings, f"{stem}.case" in self._members)
            elif kind == "array":
                yield Cells(kind, values)
            else:
                yield Cells(kind, values.astype(np.float64, copy=False), words=next(words))

    def read(self, member: str) -> bytes:
        """Read a whole member."""
        self._seek(member)
        return self._file.read(self._members[member].file_size)

    def _spellings(self, member: str, used: NDArray[np.int32], read_ends: ReadRows) -> Iterator[str]:
        """Yield the spellings at the sorted indices in `used`."""
        origin = self._seek(member)
        if self._members[member].file_size <= _SMALL_TEXT_BYTES and len(used):
            ends = read_ends(0, used[-1] + 2)
            self._file.seek(origin)
            text = self._file.read(int(ends[-1]))
            spans = zip(ends[used].tolist(), ends[used + 1].tolist(), strict=True)
            yield from [text[start:end].decode() for start, end in spans]
            return
        for first, after_last in _stretches(used):
            ends = read_ends(first, after_last + 1).tolist()
            self._file.seek(origin + ends[0])
            yield from [self._file.read(end - start).decode() for start, end in pairwise(ends)]

    def _array(self, member: str) -> tuple[int, ReadRows]:
        """Open a stored array. Return its number of rows, and a function that reads some of them."""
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
        """Move to the first byte of a member's data, and return that offset.

        In a zip archive the data follow a header of 30 bytes, the member's name and an extra field. The
        header's last two numbers are the lengths of those two.
        """
        self._file.seek(self._members[member].header_offset)
        name_length, extra_length = struct.unpack("<26xHH", self._file.read(30))
        return self._file.seek(name_length + extra_length, io.SEEK_CUR)


class CacheWriter:
    """This writes a cache one column at a time, in any order. Use it as a context manager."""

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
            text = "".join(cells.spellings)
            # In ASCII each character is one byte, which spares encoding each spelling to learn its size.
            sizes = map(len, cells.spellings if text.isascii() else map(str.encode, cells.spellings))
            self._archive.writestr(f"{stem}.text", text.encode())
            self._write(f"{stem}.ends.npy", np.fromiter(chain([0], sizes), np.int64).cumsum())
        if cells.keep_case:
            self._archive.writestr(f"{stem}.case", b"")
        if cells.words:
            self._write_cells(f"{stem}.words", cells.words)

    def _write(self, member: str, values: NDArray[Any]) -> None:
        with self._archive.open(member, "w", force_zip64=True) as stream:
            npy.write_array(stream, values, version=(1, 0), allow_pickle=False)


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    """Convert the values to the smallest dtype that holds them exactly, to save space."""
    for dtype in (np.uint8, np.int16, np.float32):
        # Trying the first few values first usually spares converting the whole column in vain.
        if _holds(dtype, values[:100]) and _holds(dtype, values):
            return values.astype(dtype)
    return values


def _holds(dtype: type[np.number[Any]], values: NDArray[Any]) -> bool:
    """Tell whether converting to `dtype` leaves every value as it is, NaN included."""
    with np.errstate(invalid="ignore"):
        narrow = values.astype(dtype)
    return bool(((narrow == values) | (np.isnan(narrow) & np.isnan(values))).all())
