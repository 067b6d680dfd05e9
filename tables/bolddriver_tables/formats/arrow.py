"""This reads Parquet, Feather and Arrow files, through PyArrow.

Their columns have types already. Numbers and lists of numbers are passed on as NumPy arrays. Everything else
becomes the text that a CSV file would hold, so that one table gives the same columns in every format. A
struct becomes the columns `outer.inner`, and a column of binary data is left out.
"""

import calendar
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import feather, parquet

from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.options import Format, Layout
from bolddriver_tables.raw import RawCells, RawTable
from bolddriver_tables.wording import quote

# pandas stores a period, such as a quarter, as the number of periods since 1970. This maps each frequency to
# a NumPy time unit, and to how many of that unit make one period.
_PERIODS = {"Y": ("M", 12), "A": ("M", 12), "Q": ("M", 3), "M": ("M", 1), "W": ("D", 7), "D": ("D", 1)}
_PERIODS |= {"h": ("h", 1), "min": ("m", 1), "s": ("s", 1)}
# A frequency may name the weekday or the month with which its periods end, as in W-SUN and Q-DEC. This gives
# the start of period 0 for each, in days or months from 1 January 1970.
_SHIFTS = {day: at - 12 for at, day in enumerate(["FRI", "SAT", "SUN", "MON", "TUE", "WED", "THU"])}
_SHIFTS |= {month.upper(): at - 12 for at, month in enumerate(calendar.month_abbr) if month}
# A time zone that is an offset, such as -04:00, and not a name. The groups are its sign, hours and minutes.
_FIXED_ZONE = re.compile(r"([-+])(\d\d):?(\d\d)?")


def read_parquet(content: bytes, context: ReadContext) -> RawTable:
    """Read a Parquet file. Its metadata are checked against the limits before any row is loaded."""
    with _refusing_damage("Parquet"):
        # Spark's INT96 timestamps can lie outside the years 1677 to 2262, where nanoseconds would overflow.
        file = parquet.ParquetFile(pa.BufferReader(content), coerce_int96_timestamp_unit="us")
        context.check_shape(file.metadata.num_rows, len(file.schema_arrow))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        context.check_unpacked(sum(group.total_byte_size for group in groups))
        return _raw_table(file.read(), "parquet", context)


def read_arrow(content: bytes, context: ReadContext) -> RawTable:
    """Read a Feather file or an Arrow stream."""
    with _refusing_damage("Feather or Arrow"):
        source = pa.BufferReader(content)
        is_stream = content.startswith(b"\xff")
        table = pa.ipc.open_stream(source).read_all() if is_stream else feather.read_table(source)
        table.validate(full=True)
        return _raw_table(table, "arrow", context)


@contextmanager
def _refusing_damage(format: str) -> Iterator[None]:
    """Turn PyArrow's errors into a `TableError` that the user can understand."""
    try:
        yield
    except (MemoryError, TableError):
        raise
    except (pa.ArrowException, OSError, ValueError):
        raise TableError(
            f"The {format} file cannot be read: it is damaged, cut short or encrypted."
        ) from None


def _raw_table(table: pa.Table, format: Format, context: ReadContext) -> RawTable:
    """Name the table's columns and note the categorical ones. Each is converted only when it is asked for."""
    context.check_unpacked(table.nbytes)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    context.check_shape(table.num_rows, table.num_columns)
    pandas_columns = (table.schema.pandas_metadata or {}).get("columns", [])
    declared = {each.get("field_name") for each in pandas_columns if each.get("pandas_type") == "categorical"}
    names: list[str] = []
    categorical: set[str] = set()
    kept: list[tuple[pa.Field, pa.ChunkedArray]] = []
    originals: list[pa.ChunkedArray] = []
    for position, (field, stored) in enumerate(zip(table.schema, table.columns, strict=True), start=1):
        name = clean_name(field.name) or f"column_{position}"
        column = _plain(stored)
        if column is None:
            detail = f"Column {quote(name)} holds bytes, such as shapes or pictures, and was left out."
            context.report(ReaderFinding.BINARY_COLUMN, detail, name)
            continue
        if field.name in declared or pa.types.is_dictionary(field.type):
            categorical.add(name)
        names.append(name)
        kept.append((field, column))
        originals.append(stored)
    lines = range(1, table.num_rows + 1)

    def original(position: int) -> pa.ChunkedArray | NDArray[Any]:
        """Give a column in its own type. A period means nothing without pandas, so it gives its first day."""
        periods = _periods(*kept[position])
        return originals[position] if periods is None else periods

    layout = Layout(format=format)
    return RawTable(
        names, lambda at: _cells(*kept[at]), lines, "row", layout, categorical, originals=original
    )


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Decode a dictionary column, and turn bytes into text. Return `None` if the bytes are not text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if column.type in (pa.binary(), pa.large_binary(), pa.binary_view()):
        try:
            column = column.cast(pa.large_string())
        except pa.ArrowInvalid:
            return None
        if pl.Series(column.slice(0, 100)).str.contains(r"^[\x00-\x08]").any():
            return None
    return column


def _cells(field: pa.Field, column: pa.ChunkedArray) -> RawCells:
    """Convert one column to raw cells, without Python objects where its type allows."""
    kind = column.type
    if (periods := _periods(field, column)) is not None:
        return RawCells.of_array(periods)
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return RawCells(pl.Series(column).fill_null(""))
    if pa.types.is_integer(kind):
        whole = RawCells.of_array(column.to_numpy())
        is_exact = whole.numbers is not None and not (np.abs(whole.numbers) >= 2**53).any()
        return whole if is_exact else RawCells.of(column.to_pylist())
    if pa.types.is_time(kind):
        return RawCells.of(column.cast(pa.time64("us"), safe=False).to_pylist())
    if pa.types.is_timestamp(kind) and kind.tz:
        return _zoned_times(field, column)
    if pa.types.is_floating(kind) or (pa.types.is_temporal(kind) and not pa.types.is_interval(kind)):
        return RawCells.of_array(column.to_numpy())
    if (arrays := _arrays(column)) is not None:
        return RawCells.of_array(arrays)
    try:
        return RawCells.of(column.to_pylist())
    except (ValueError, OverflowError, KeyError):
        raise TableError(
            f"Column {quote(field.name)} is of the type {kind}, which cannot be read. Leave it out.",
            column=field.name,
        ) from None


def _zoned_times(field: pa.Field, column: pa.ChunkedArray) -> RawCells:
    """Write times that Arrow keeps in UTC, with one zone for all, as local times with their offsets."""
    utc = column.to_numpy().astype("M8[us]")
    zone = column.type.tz
    if fixed := _FIXED_ZONE.fullmatch(zone):
        minutes = np.full(len(utc), int(f"{fixed[1]}1") * (int(fixed[2]) * 60 + int(fixed[3] or 0)))
    else:
        # A gap, and a time far outside the calendar, get the offset of some time within it.
        within = np.fmin(np.fmax(utc, np.datetime64("1800", "us")), np.datetime64("9000", "us"))
        try:
            local = pl.Series(within).dt.convert_time_zone(zone).dt.replace_time_zone(None).to_numpy()
        except pl.exceptions.PolarsError:
            problem = (
                f"Column {quote(field.name)} is in the unknown time zone {quote(zone)}. Convert it to UTC."
            )
            raise TableError(problem, column=field.name) from None
        minutes = (local - within) // np.timedelta64(1, "m")
    distinct, which = np.unique(minutes, return_inverse=True)
    offsets = pl.Series(
        [f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}" for each in distinct]
    )
    clocks = RawCells.of_array(utc + minutes.astype("m8[m]")).written
    return RawCells(clocks.zip_with(clocks == "", clocks + offsets.gather(which)))


def _periods(field: pa.Field, column: pa.ChunkedArray) -> Annotated[NDArray[Any], "rows"] | None:
    """Return the date on which each pandas period starts, or `None` if the column holds no such periods."""
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", None) == "pandas.period":
        frequency = field.type.freq
    elif metadata.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(metadata.get(b"ARROW:extension:metadata", "{}")).get("freq", "")
    else:
        return None
    period, _, last = frequency.partition("-")
    if period not in _PERIODS:
        return None
    unit, length = _PERIODS[period]
    starts = column.cast(pa.int64()).to_numpy() * length + _SHIFTS.get(last, 0)
    return starts.astype(f"M8[{unit}]")


def _arrays(column: pa.ChunkedArray) -> Annotated[NDArray[Any], "rows ..."] | None:
    """Convert a column of lists of numbers, all of one shape, to one array. Otherwise return `None`."""
    values = column.combine_chunks()
    shape = [len(values)]
    while (
        isinstance(values, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray) and not values.null_count
    ):
        lengths = values.value_lengths().unique().to_pylist()
        if len(lengths) != 1 or not lengths[0]:
            return None
        shape += lengths
        values = values.flatten()
    if len(shape) > 1 and (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        return values.to_numpy(zero_copy_only=False).reshape(shape)
    return None
