"""Columns of dates."""

import re
from collections import Counter
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.dates import is_date, parse_date
from bolddriver_tables.columns.column import RawColumn, Typed, Unsettled
from bolddriver_tables.columns.strays import Strays
from bolddriver_tables.options import Notation
from bolddriver_tables.raw import JOINT
from bolddriver_tables.table import Cells

_YEAR_LAST = re.compile(r"\D*\d\d?[-/.] ?\d\d?[-/.]")
_SHORT_YEAR = re.compile(r"\s*\d\d?[-/. ]+\w+[-/. ]+\d\d(?!\d)")
_DIGITS_ALIKE = str.maketrans("012345678", "9" * 9)
_PLAIN_ISO = re.compile(r"(?:9999-99-99(?:[T ]99:99(?::99(?:\.9{1,6})?)?)?)?")
_VOTES = 50


def read_dates(column: RawColumn, *, required: bool) -> Typed | None:
    """The column as seconds since 1970. Unless dates are `required`, `None` if it holds something else."""
    if not required and sum(map(is_date, column.sample)) <= len(column.sample) / 2:
        return None
    texts = column.texts
    if (plain := _plain_iso(texts)) is not None:
        return Typed(Cells("date", plain))
    distinct = list(dict.fromkeys(texts))
    shown, doubtful = _shown_order(distinct)
    day_first = next((order for order in _orders(column, shown) if order is not None), None)

    seconds_of = {text: parse_date(text, bool(day_first)) for text in distinct}
    values = np.array(list(map(seconds_of.__getitem__, texts)), np.float64)
    strays = Strays(column)
    unread = np.flatnonzero(np.isnan(values)).tolist()
    for row in unread:
        strays.add(texts[row], row)
    contrary = next((row for row in unread if texts[row] and is_date(texts[row])), None)
    order = "day" if day_first else "month"
    if contrary is not None and (required or strays.are_few(values) or all(map(is_date, column.sample))):
        raise column.refuse(
            f"has {column.cite(contrary)}, which is no date with the {order} first, as "
            + ("`day_first` says." if column.options.day_first is not None else "its other dates have it."),
            "day_first",
        )
    if not (strays.are_few(values) or strays.are_allowed(values)):
        if required:
            raise column.refuse(f"should hold dates, but has {column.cite(strays.rows[0])}.", "types")
        return None
    if doubtful and day_first is None:
        raise column.refuse(
            f"has {column.cite(texts.index(doubtful))}, and nothing in the file tells the day from the "
            "month. Set `day_first` to true or false.",
            "day_first",
            Unsettled,
        )

    notes = strays.notes("date")
    if shown is not None:
        column.habits.day_first.add(shown)
    ordered = shown is not None or doubtful is not None
    if ordered and column.options.day_first is None:
        notes.append(column.note(f"holds dates with the {order} first."))
    if any(map(_SHORT_YEAR.match, column.sample)):
        notes.append(column.note("has years of two digits, read as 1969 to 2068."))
    notation = Notation(day_first=day_first if ordered else None, gaps=strays.remembered())
    return Typed(Cells("date", values), notation, notes)


def _plain_iso(texts: list[str]) -> NDArray[np.float64] | None:
    """The fast lane, for a column of nothing but ISO dates without a zone, and blanks."""
    shapes = set(JOINT.join(texts).translate(_DIGITS_ALIKE).split(JOINT))
    if not all(map(_PLAIN_ISO.fullmatch, shapes)):
        return None
    try:
        moments = np.array(texts, "datetime64[us]")
    except ValueError:
        return None
    if (moments < np.datetime64("0001-01-01")).any():
        return None
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _shown_order(texts: list[str]) -> tuple[bool | None, str | None]:
    """Whether the dates that read only one way have the day first; and a date that reads both ways."""
    doubtful: list[str] = []

    def vote(text: str) -> bool | None:
        day_first, month_first = parse_date(text, True), parse_date(text, False)
        if (day_first is None) != (month_first is None):
            return month_first is None
        if day_first != month_first and not doubtful:
            doubtful.append(text)
        return None

    cast = map(vote, filter(_YEAR_LAST.match, texts))
    votes = Counter(islice((order for order in cast if order is not None), _VOTES))
    return votes.most_common(1)[0][0] if votes else None, next(iter(doubtful), None)


def _orders(column: RawColumn, shown: bool | None) -> list[bool | None]:
    """What speaks for the day or the month coming first, the weightiest first."""
    orders = [column.options.day_first, shown]
    if column.habits.complete:
        habits = column.habits.day_first
        orders += [
            next(iter(habits)) if len(habits) == 1 else None,
            column.earlier.day_first if column.earlier else None,
        ]
    return orders
