"""Sorts rows into segments by one column.

- A category, or a text, has a segment for each of its commonest values, and one for all the others.
- A number or a date has one for each value if it has few, and otherwise ranges with about equally many rows.
- A word among numbers, such as "refused", is a segment of its own, and so are the gaps.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from bolddriver_answers.figures import figures_apart
from bolddriver_tables.records import to_values
from bolddriver_tables.table import Cells

from ..core.arrays import Rows, RowValues
from ..encoding.categories import GAP

# These are rules of thumb, which keep the answer to a table that a person can read.
MOST_CATEGORIES = 60
MOST_SINGLE_NUMBERS = 24
"""A column with no more different numbers or dates than this, such as the hours of a day, is not cut."""
RANGES = 10


class Part(NamedTuple):
    """The rows of one segment."""

    rows: Rows
    """These are positions among the cells that were sorted."""
    named: dict[str, Any]
    """These are the fields of `Segment` that say which rows it has, such as its `value`."""


def partition(cells: Cells) -> list[Part]:
    """Puts each row into exactly one segment. No segment is empty, and that of the gaps comes last."""
    if cells.type in ("category", "text"):
        parts = list(_by_category(cells, np.arange(len(cells.values))))
    else:
        is_gap = np.isnan(cells.values)
        parts = list(_by_range(cells, np.flatnonzero(~is_gap)))
        gaps = np.flatnonzero(is_gap)
        parts += _by_category(cells.words, gaps) if cells.words else [Part(gaps, {"value": None})]
    return [part for part in parts if len(part.rows)]


def range_starts(values: RowValues, ranges: int) -> RowValues:
    """Gives the least value of each of about so many ranges, which have about equally many rows.

    Equal values stay together. One that fills a whole range, as 0 often does, gets that range to itself.
    """
    distinct, counts = np.unique(values, return_counts=True)
    quantiles = np.cumsum(counts).searchsorted(np.arange(ranges) * len(values) // ranges, "right")
    after_frequent = np.flatnonzero(counts[:-1] * ranges >= len(values)) + 1
    return distinct[np.union1d(quantiles, after_frequent)]


def _by_category(cells: Cells, rows: Rows) -> Iterator[Part]:
    """Yields the categories from the commonest. Each is named by its commonest spelling."""
    spelled = cells.values[rows]
    counts = np.bincount(spelled, minlength=len(cells.spellings))
    spellings_of = defaultdict[str, list[int]](list)
    for index in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        spellings_of[cells.category(cells.spellings[index])].append(index)
    of_gaps = spellings_of.pop(GAP, [])
    ranked = sorted(spellings_of.values(), key=lambda spellings: -sum(map(counts.item, spellings)))
    shown = len(ranked) if len(ranked) <= MOST_CATEGORIES else MOST_CATEGORIES - 1
    for spellings in ranked[:shown]:
        yield Part(rows[np.isin(spelled, spellings)], {"value": cells.spellings[spellings[0]].strip()})
    others = [index for spellings in ranked[shown:] for index in spellings]
    pooled = len(ranked) - shown
    yield Part(rows[np.isin(spelled, others)], {"value": f"{pooled:,} others", "pooled": pooled})
    yield Part(rows[np.isin(spelled, of_gaps)], {"value": None})


def _by_range(cells: Cells, rows: Rows) -> Iterator[Part]:
    """Yields the values or their ranges in rising order. These rows must have no gaps."""
    values = cells.values[rows]
    starts = np.unique(values)
    if len(starts) > MOST_SINGLE_NUMBERS:
        starts = range_starts(values, RANGES)
    range_of = starts.searchsorted(values, "right") - 1
    for index, least in enumerate(starts):
        is_inside = range_of == index
        start, end = to_values(Cells(cells.type, np.array([least, values[is_inside].max()])))
        value = start if start == end else _range_name(start, end)
        yield Part(rows[is_inside], {"value": value, "start": start, "end": end})


def _range_name(start: str | float, end: str | float) -> str:
    if isinstance(start, str) or isinstance(end, str):
        return f"{start} to {end}"
    # The numbers may be years or codes, so their thousands are not separated.
    return " to ".join(figures_apart(start, end, digits=6)).replace(",", "")
