"""This decides whether a column holds dates, and reads them as seconds since 1970.

ISO dates are converted all at once by Polars. The remaining cells, the `Leftovers`, are parsed one distinct
text at a time, after `date_notation` has worked out the order of their parts and their century. Cells that
are still no dates are called words. A few words become gaps (missing values), while many mean that the column
holds something else.
"""

import re

import numpy as np
import polars as pl

from bolddriver_answers.findings import Finding
from bolddriver_tables.cells import read_date
from bolddriver_tables.cells.dates import Moment, is_date
from bolddriver_tables.columns.column import Ambiguous, RawColumn, TypedColumn
from bolddriver_tables.columns.date_notation import (
    choose_day_first,
    choose_latest_year,
    choose_year_first,
    find_day_first,
    find_time_unit,
)
from bolddriver_tables.columns.names import is_named_like_date
from bolddriver_tables.columns.words import Leftovers
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import Notation
from bolddriver_tables.raw import factorize_series
from bolddriver_tables.table import Cells
from bolddriver_tables.zones import ZONE_BELONGS, Times

_OFFSET = r"[-+](?:[01]\d|2[0-3]):[0-5]\d"
# The year 9999 is left to the slower path, which checks that an offset does not move a time past its end.
_PLAIN_ISO = rf"^[1-8]\d{{3}}-\d\d-\d\d(?:[T ]\d\d:\d\d:[0-5]\d(?:\.\d{{1,6}})?(?:Z|{_OFFSET})?)?$"
# These two match cells that may be a month of a year, such as 2011-12 and Jan-11.
_TWO_NUMBERS = re.compile(r"\s*(\d{4})[-/](\d\d)\s*")
_NAME_AND_NUMBER = re.compile(r"\s*([^\W\d_]+)[-/](\d\d)\s*")
# How a finding names each way of writing dates as numbers.
_TIME_UNITS = {
    "years": "years, each read as its first of January",
    "days": "a spreadsheet's serial dates",
    "s": "Unix times in seconds",
    "ms": "Unix times in milliseconds",
    "us": "Unix times in microseconds",
    "ns": "Unix times in nanoseconds",
}


def read_dates(column: RawColumn) -> TypedColumn | None:
    """Read the column as dates. Return `None` if it holds something else and dates are not required."""
    required = column.required_type is not None
    # Cells such as 20240305 may as well be numbers, so they count as dates only if the name agrees.
    is_compact = bool(column.sample) and all(
        text.strip().isdigit() and is_date(text) for text in column.sample
    )
    time_unit = None if is_compact else find_time_unit(column)
    if not (
        required or time_unit or (is_named_like_date(column.name) if is_compact else _spells_dates(column))
    ):
        return None

    times = _plain_iso(column)
    values = times.clocks
    leftovers = Leftovers[Moment](column, np.flatnonzero(np.isnan(values)))
    year_first = choose_year_first(column)
    shown, doubtful = (None, None) if year_first else find_day_first(leftovers.texts)
    day_first = choose_day_first(column, shown)
    notation = Notation(
        day_first=bool(day_first),
        year_first=year_first,
        latest_year=choose_latest_year(column, leftovers.texts, year_first),
        time_unit=time_unit,
        gaps=column.earlier.gaps,
    )
    moments = leftovers.read(lambda text: read_date(text, notation), gap=Moment(np.nan))
    values[leftovers.rows], times.offsets[leftovers.rows] = np.reshape(moments, (-1, 2))[leftovers.codes].T

    if leftovers.words and (required or leftovers.words_are_few(values) or all(map(is_date, column.sample))):
        _check_order(column, leftovers, notation)
    if not (leftovers.words_are_few(values) or leftovers.words_are_allowed(values)):
        if required:
            cited = column.cite(int(leftovers.word_rows()[0]))
            raise column.refuse(f"should hold dates, but has {cited}.", "types")
        return None
    if doubtful and day_first is None:
        raise column.refuse(
            f"has {column.cite_text(doubtful)}, and nothing in the file tells the day from the "
            "month. Set `day_first` to true or false.",
            "day_first",
            Ambiguous,
        )
    if shown is not None:
        column.conventions.day_first.add(shown)
    # The order is remembered only if it mattered here. A column of ISO dates says nothing of 01/02/2024.
    is_ordered = shown is not None or doubtful is not None
    notation.day_first = day_first if is_ordered else None
    notation.gaps = leftovers.remembered_words()
    notation.zones = column.earlier.zones if column.trained else times.zones
    if (row := times.refused_row(notation.zones)) is not None:
        raise column.refuse(f"has {column.cite(row)}, where {ZONE_BELONGS}.")
    findings = [
        *leftovers.findings("date", known=[]),
        *_notation_findings(column, notation),
        *times.findings(notation.zones, column.name, column.cite),
    ]
    return TypedColumn(Cells("date", times.seconds(notation.zones)), notation, findings)


def _spells_dates(column: RawColumn) -> bool:
    """Tell whether most sampled cells are written as dates, and are not labels that resemble them."""
    sample = column.sample
    written = (text for text in sample if not text.replace(".", "", 1).strip(" -").isdigit())
    if sum(map(is_date, written)) <= len(sample) / 2:
        return False
    # 2011-12 could be December 2011, but beside 2012-13 it is a season.
    if pairs := [match for text in sample if (match := _TWO_NUMBERS.fullmatch(text))]:
        are_seasons = len(pairs) > 1 and all((int(pair[1]) + 1) % 100 == int(pair[2]) for pair in pairs)
        return not are_seasons and all(is_date(pair[0]) for pair in pairs)
    # Jan-11 could be January 2011, but beside the other days of January it is a day without a year.
    if pairs := [match for text in sample if (match := _NAME_AND_NUMBER.fullmatch(text))]:
        months = {pair[1] for pair in pairs}
        numbers = {int(pair[2]) for pair in pairs}
        fills_months = len(numbers) >= 28 or len(months) == 1 < len(numbers)
        return not (fills_months and numbers <= set(range(1, 32)))
    return True


def _plain_iso(column: RawColumn) -> Times:
    """Convert the cells that are ISO dates all at once, as a fast path. The others become NaN."""
    if (stored := column.cells.moments) is not None:
        days = stored.astype("M8[D]")
        is_plain = (days >= np.datetime64("1000-01-01")) & (days < np.datetime64("9000-01-01"))
        clocks = np.where(is_plain, stored.astype("M8[us]").astype(np.int64) / 1e6, np.nan)
        return Times(clocks, np.full(len(clocks), np.nan))
    text, zone = pl.col("text"), pl.col("zone")
    has_offset = text.str.slice(-6, 1).is_in(["+", "-"]) & (text.str.len_bytes() > len("2024-03-05"))
    clock = pl.when(has_offset).then(text.str.head(-6)).otherwise(text.str.strip_suffix("Z"))
    # Days recur in a large table, and each is parsed once.
    distinct, codes = factorize_series(column.cells.written)
    parts = (
        distinct.to_frame("text")
        .select(pl.when(text.str.contains(_PLAIN_ISO)).then(text))
        .select(
            text=clock.str.replace(" ", "T"),
            zone=pl.when(has_offset)
            .then(text.str.tail(6))
            .when(text.str.ends_with("Z"))
            .then(pl.lit("+00:00")),
        )
    )
    moments = pl.coalesce(
        text.str.to_datetime(layout, time_unit="us", strict=False, cache=False)
        for layout in ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d")
    )
    # An offset is read as one signed number, so -04:30 is -430.
    signed = zone.str.replace(":", "", literal=True).cast(pl.Float64, strict=False)
    offsets = signed.sign() * (signed.abs() // 100 * 3600 + signed.abs() % 100 * 60)
    read = parts.select(clocks=moments.dt.epoch("us"), offsets=offsets)
    return Times(read["clocks"].to_numpy()[codes] / 1e6, read["offsets"].to_numpy()[codes])


def _check_order(column: RawColumn, leftovers: Leftovers[Moment], notation: Notation) -> None:
    """Refuse the file if a cell is a date only in another order than the column's.

    Making it a gap would hide that the column mixes two orders, and that others of its dates may be misread.
    """
    is_contrary = [normalize(text) in leftovers.words and is_date(text) for text in leftovers.texts]
    if not any(is_contrary):
        return
    option = "year_first" if notation.year_first else "day_first"
    first = "year" if notation.year_first else "day" if notation.day_first else "month"
    reason = "its other dates have it" if getattr(column.options, option) is None else f"`{option}` says"
    cited = column.cite(int(leftovers.rows_where(is_contrary)[0]))
    raise column.refuse(f"has {cited}, which is no date with the {first} first, as {reason}.", option)


def _notation_findings(column: RawColumn, notation: Notation) -> list[Finding]:
    """Report each guess about the dates that neither an option nor the training file had settled."""
    options, earlier = column.options, column.earlier
    remarks = []
    if notation.time_unit not in (None, earlier.time_unit):
        remarks.append(f"holds {_TIME_UNITS[notation.time_unit]}. If not, make it a number in `types`.")
    if notation.year_first and not (options.year_first or earlier.year_first):
        remarks.append("holds dates with the year first. If not, set `year_first`.")
    if notation.day_first not in (None, options.day_first, earlier.day_first):
        first = "day" if notation.day_first else "month"
        remarks.append(f"holds dates with the {first} first. If not, set `day_first`.")
    if (latest := notation.latest_year) and latest not in (options.latest_year, earlier.latest_year):
        remarks.append(
            f"has years of two digits, read as {latest - 99} to {latest}. If not, set `latest_year`."
        )
    return [column.finding(ReaderFinding.DATE_FORMAT, remark) for remark in remarks]
