"""A raw table is a file's cells, arranged in named columns that have no types yet.

Every file format produces a `RawTable`, and `columns` then decides what each column holds. A large file has
many millions of cells, so they are kept in Polars series and NumPy arrays, not as Python objects.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, zip_longest
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from bolddriver_tables.cells.values import Cell, spell, storable, to_cells
from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.options import LONGEST_NAME, DecimalMark, Layout
from bolddriver_tables.wording import quote

# Python goes through this many texts in about the time that Polars takes to start a query.
FEW_TEXTS = 2000


@dataclass(frozen=True)
class RawCells:
    """These are the cells of one column. Each is text, or a number that the file stores as a number.

    A workbook or a JSON file can mix the two in one column, so there are two parallel arrays:

        cells      "n/a"   2.5   (blank)
        texts      "n/a"   ""    ""
        numbers    NaN     2.5   NaN

    An array that would hold nothing is `None`. If each row holds a whole array, such as an image, `numbers`
    has further axes.

    If the file stores the column as dates without a zone, `moments` may hold them, beside their `texts`. That
    spares parsing those.
    """

    texts: pl.Series | None = None
    numbers: Annotated[NDArray[Any], "rows ..."] | None = None
    moments: Annotated[NDArray[np.datetime64], "rows"] | None = None

    @classmethod
    def of(cls, values: Sequence[Any]) -> Self:
        """Build a column from Python values. An integer too large for a float becomes text, to keep its
        digits.
        """
        kinds = set(map(type, values))
        if kinds == {str}:
            return cls(_series(values))
        if kinds <= {float, int, type(None)}:
            numbers = pl.Series(values, dtype=pl.Float64, strict=False).to_numpy()
            if int not in kinds or (np.abs(numbers) < 2**53).sum() == len(values) - values.count(None):
                return cls(numbers=numbers)
        cells = to_cells(values)
        texts = _series([cell if isinstance(cell, str) else "" for cell in cells])
        numbers = np.array([np.nan if isinstance(cell, str) else cell for cell in cells], np.float64)
        return cls(texts, None if np.isnan(numbers).all() else numbers)

    @classmethod
    def of_array(cls, array: Annotated[NDArray[Any], "rows ..."]) -> Self:
        """Build a column from a NumPy array. Durations become seconds, and dates become ISO 8601 text."""
        kind = array.dtype.kind
        if array.ndim > 1:
            return cls(numbers=array.astype(np.uint8) if kind == "b" else array)
        if kind == "f" or (kind in "iu" and np.abs(array, dtype=np.float64).max(initial=0) < 2**53):
            return cls(numbers=array)
        if kind == "m":
            return cls(numbers=array / np.timedelta64(1, "s"))
        if kind == "M":
            return cls(_iso_texts(array), moments=array)
        return cls.of(array.tolist())

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """Join parts of a column, one below the other."""
        texts = numbers = None
        if any(part.texts is not None for part in parts):
            texts = pl.concat([part.written for part in parts])
        if any(part.numbers is not None for part in parts):
            numbers = np.concatenate([part.stored for part in parts])
        return cls(texts, numbers)

    def __len__(self) -> int:
        return len(self.stored if self.texts is None else self.texts)

    @property
    def written(self) -> pl.Series:
        """Return `texts`, or a blank for each row if there are none."""
        return pl.Series([""]).new_from_index(0, len(self)) if self.texts is None else self.texts

    @property
    def stored(self) -> Annotated[NDArray[Any], "rows ..."]:
        """Return `numbers`, or NaN for each row if there are none."""
        return np.full(len(self.written), np.nan) if self.numbers is None else self.numbers

    def take(self, rows: NDArray[np.intp] | slice) -> Self:
        """Select some of the rows."""
        texts = None if self.texts is None else self.texts[rows]
        return type(self)(texts, None if self.numbers is None else self.numbers[rows])

    def to_list(self) -> list[Cell]:
        """Return each cell as a Python string or number."""
        if self.numbers is None:
            return self.written.to_list()
        # Converted directly, a float32 of 0.1 would become 0.10000000149. By way of text it stays 0.1.
        exact = self.numbers.astype(str).astype(float) if self.numbers.dtype == np.float32 else self.numbers
        texts = [""] * len(exact) if self.texts is None else self.texts.to_list()
        return [
            text if number != number else number for text, number in zip(texts, exact.tolist(), strict=True)
        ]

    def spelled(self) -> pl.Series:
        """Return every cell as text, the stored numbers too."""
        if self.numbers is None:
            return self.written
        if self.texts is not None or self.numbers.ndim > 1 or self.numbers.itemsize > 8:
            return _series(list(map(spell, self.to_list())))
        # Each different number is spelled once. They are compared by their bits, since 0.0 equals -0.0.
        bits = self.numbers.view(f"u{self.numbers.itemsize}")
        _, rows, codes = np.unique(bits, return_index=True, return_inverse=True)
        return _series(list(map(spell, self.take(rows).to_list()))).gather(codes)

    def plain_numbers(self, mark: DecimalMark) -> Annotated[NDArray[np.float64], "rows"]:
        """Convert the cells that are bare numbers, such as `-1.5`, all at once. The others become NaN.

        This is the fast path for most cells of most files. `mark` is the decimal mark.
        """
        if self.texts is None:
            return self.stored.astype(np.float64)
        # Polars knows only the decimal point. Where the mark is a comma, a point is spoiled so that it fails.
        texts = self.texts if mark == "." else self.texts.str.replace_many([",", "."], [".", "?"])
        values = on_all_cores(texts, pl.first().cast(pl.Float64, strict=False))
        if values.null_count() > len(values) / 2:
            values = texts.str.strip_chars(" ").cast(pl.Float64, strict=False)
        plain = values.to_numpy(writable=True)
        return plain if self.numbers is None else np.where(np.isnan(self.numbers), plain, self.numbers)


def on_all_cores(series: pl.Series, expression: pl.Expr) -> pl.Series:
    """Apply an expression on `pl.first()` to a series. The series' own methods would use only one core."""
    return series.to_frame().select(expression).to_series()


def matches(texts: pl.Series, pattern: str) -> Annotated[NDArray[np.bool_], "rows"]:
    """Mark the texts in which a regular expression finds a match."""
    return on_all_cores(texts, pl.first().str.contains(pattern)).to_numpy()


def factorize(texts: pl.Series) -> tuple[list[str], Annotated[NDArray[np.intp], "rows"]]:
    """Return the distinct texts in order of appearance, and each row's index among them."""
    if len(texts) > FEW_TEXTS:
        distinct, codes = factorize_series(texts)
        return distinct.to_list(), codes
    positions: dict[str, int] = {}
    listed = [positions.setdefault(text, len(positions)) for text in texts.to_list()]
    return list(positions), np.array(listed, np.intp)


def factorize_series(texts: pl.Series) -> tuple[pl.Series, Annotated[NDArray[np.intp], "rows"]]:
    """Do as `factorize` does, but leave the distinct texts in Polars."""
    if len(texts) <= FEW_TEXTS:
        distinct, codes = factorize(texts)
        return _series(distinct), codes
    rows = np.arange(len(texts))
    if are_all_different(texts):
        return texts, rows
    numbered = texts.to_frame("text").with_row_index("row")
    first_rows = numbered.select(pl.col("row").first().over("text")).to_series().to_numpy()
    is_first = first_rows == rows
    return texts.gather(np.flatnonzero(is_first)), (np.cumsum(is_first) - 1)[first_rows]


def are_all_different(texts: pl.Series) -> bool:
    """Tell whether no text repeats, by their hashes, which is quick. A collision gives a wrong `False`."""
    hashes = np.sort(texts.hash().to_numpy())
    return bool((hashes[1:] != hashes[:-1]).all())


def check_name(name: str) -> None:
    """Refuse a column's name that is past the limit."""
    if len(name) > LONGEST_NAME:
        raise TableTooLarge(
            f"The column name {quote(name)} is longer than the limit of {LONGEST_NAME:,} characters. "
            "Shorten it. If it is a cell in the first row of data, set `header` to false."
        )


def _series(texts: Sequence[str]) -> pl.Series:
    """Build a Polars series, replacing any lone surrogates, which UTF-8 cannot hold."""
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:
        return pl.Series(list(map(storable, texts)), dtype=pl.String)


def _iso_texts(moments: NDArray[Any]) -> pl.Series:
    """Write dates as ISO 8601 text. NumPy writes those outside the years 1 to 9999, which Polars cannot."""
    days = moments.astype("M8[D]")
    far = (days < np.datetime64("0001-01-01")) | (days > np.datetime64("9999-12-31"))
    near = pl.Series(np.where(far, np.datetime64("NaT", "us"), moments.astype("M8[us]")))
    texts = near.dt.to_string("%Y-%m-%d" if moments.dtype == days.dtype else "%Y-%m-%dT%H:%M:%S%.f")
    return texts.scatter(np.flatnonzero(far), days[far].astype(str).tolist()).fill_null("")


@dataclass(frozen=True)
class RawTable:
    """This is a table whose columns have names but no types yet.

    - `cells` fetches a column by its index in `names`. Columns are built on demand, to save memory.
    - `lines` numbers each row as the user would find it in the file, for use in messages.
    - `unit` is the word for such a number: "line", "row", "record" or "index".
    - `categorical` names the columns that the file itself declares to be categories.
    - `positions` gives each column's index in the CSV file or sheet, where empty columns were dropped.
    - `originals` fetches a column as the file has it, if `cells` does not keep that. It gives a series of
      text, a list of Python values, or an array of Arrow or NumPy.
    - `parts` gives the number of rows from each file, if several were joined.
    """

    names: list[str]
    cells: Callable[[int], RawCells]
    lines: range | Annotated[NDArray[np.int64], "rows"]
    unit: str
    layout: Layout
    categorical: set[str] = field(default_factory=set)
    positions: list[int] = field(default_factory=list)
    originals: Callable[[int], Any] | None = None
    parts: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.names:
            raise TableError("The file has no rows of data.")
        seen: set[str] = set()
        for name in self.names:
            check_name(name)
            if name in seen:
                raise TableError(f"Two columns are named {quote(name)}. Rename one of them.", column=name)
            seen.add(name)

    def place(self, row: int) -> str:
        """Say where a row is in the file, as in "line 12"."""
        ends = zip(self.parts, accumulate(self.parts.values()), strict=True)
        part = next((f" of {name!r}" for name, end in ends if row < end), "")
        return f"{self.unit} {self.lines[row]}{part}"


class ColumnBuilder:
    """This collects rows and hands them back as columns.

    Rows are transposed a batch at a time, so only the latest batch is held as Python objects.
    """

    # A batch is transposed once it has this many cells and this many rows. It is small enough for the
    # processor's cache, and large enough to be worth a Polars series for each column.
    _BATCH_CELLS = 50_000
    _BATCH_ROWS = 128

    def __init__(self) -> None:
        self._batches: list[list[RawCells]] = []
        self._pending: list[Sequence[Any]] = []

    def append(self, row: Sequence[Any]) -> None:
        """Add one row. Rows may differ in length."""
        self._pending.append(row)
        if len(self._pending) >= self._BATCH_ROWS and len(self._pending) * len(row) >= self._BATCH_CELLS:
            self._flush()

    def extend(self, columns: Iterable[pl.Series]) -> None:
        """Add many rows that are already split into columns."""
        self._flush()
        self._batches.append([RawCells(texts) for texts in columns])

    def column(self, position: int) -> RawCells:
        """Return the column at `position`. Rows that end before it are blank there."""
        self._flush()
        parts = [
            batch[position] if position < len(batch) else RawCells.of([""] * len(batch[0]))
            for batch in self._batches
        ]
        return parts[0] if len(parts) == 1 else RawCells.concat(parts or [RawCells.of([])])

    def _flush(self) -> None:
        if self._pending:
            columns = list(zip_longest(*self._pending)) or [(None,) * len(self._pending)]
            self._batches.append(list(map(RawCells.of, columns)))
            self._pending = []
