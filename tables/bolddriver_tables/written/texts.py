"""This spells the values of an Arrow array as text, without losing any of their precision."""

from decimal import Decimal

import polars as pl
import pyarrow as pa

from bolddriver_tables.cells.values import JSON_SPELLING
from bolddriver_tables.options import DecimalMark

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_ZERO_FRACTION = r"\.0+($|[-+Z])"


def decoded(array: pa.ChunkedArray) -> pa.ChunkedArray:
    """Give the plain values of a dictionary or of an extension type. A UUID and other bytes become text."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return decoded(array.cast(kind.value_type))
    if kind == pa.uuid() or pa.types.is_fixed_size_binary(kind):
        spell = str if kind == pa.uuid() else bytes.hex
        return pa.chunked_array([[value and spell(value) for value in array.to_pylist()]], pa.large_string())
    if isinstance(kind, pa.BaseExtensionType):
        return decoded(array.cast(kind.storage_type))
    return array


def spell_array(array: pa.ChunkedArray, decimal: DecimalMark = ".") -> pl.Series:
    """Spell each value, and leave a null or a NaN as null. Numbers get the decimal mark `decimal`.

    Dates and times are in ISO 8601, with their zone's offset. Durations are hours, minutes and seconds, as in
    a spreadsheet. Lists are JSON.
    """
    array = decoded(array)
    kind = array.type
    if pa.types.is_floating(kind):
        # Arrow would write 123456789012.5 with an exponent.
        numbers = pl.Series(array.cast(pa.float32()) if kind == pa.float16() else array)
        return _with_mark(numbers.fill_nan(None).cast(pl.String), decimal)
    if pa.types.is_decimal(kind):
        texts = _cast(array)
        # Arrow gives an exponent to a number below a millionth, and to a zero with that many places.
        rows = texts.str.contains("E").arg_true()
        return _with_mark(texts.scatter(rows, [format(Decimal(text), "f") for text in texts[rows]]), decimal)
    if pa.types.is_timestamp(kind):
        texts = _cast(array).str.replace(" ", "T").str.replace(_ZERO_FRACTION, "$1")
        return texts.str.replace(r"([-+]\d\d)(\d\d)$", "$1:$2") if kind.tz else texts
    if pa.types.is_time(kind):
        return _cast(array).str.replace(_ZERO_FRACTION, "")
    if pa.types.is_duration(kind):
        return _clock(pl.Series(array.cast(pa.int64())), TICKS_PER_SECOND[kind.unit])
    if pa.types.is_nested(kind):
        return pl.Series([_json(value) for value in array.to_pylist()], dtype=pl.String)
    return _cast(array)


def _cast(array: pa.ChunkedArray) -> pl.Series:
    return pl.Series(array.cast(pa.large_string()))


def _with_mark(numbers: pl.Series, decimal: DecimalMark) -> pl.Series:
    return numbers if decimal == "." else numbers.str.replace(".", decimal, literal=True)


def _json(value: object) -> str | None:
    return None if value is None else JSON_SPELLING.encode(value)


def _clock(ticks: pl.Series, per_second: int) -> pl.Series:
    """Spell durations as in `-26:05:00.5`. There are `per_second` ticks in a second."""

    def padded(numbers: pl.Series, digits: int) -> pl.Series:
        return numbers.cast(pl.String).str.zfill(digits)

    seconds = ticks.abs() // per_second
    fraction = padded(ticks.abs() % per_second, len(str(per_second)) - 1)
    sign = ticks.cast(pl.String).str.extract("^(-?)")
    clock = padded(seconds // 3600, 1) + ":" + padded(seconds // 60 % 60, 2) + ":" + padded(seconds % 60, 2)
    return sign + clock + ("." + fraction).str.replace(r"\.?0*$", "")
