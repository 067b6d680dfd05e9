"""Finds the columns that tell a table's series apart.

A *panel* holds several series, such as the daily sales of each product in each shop. It has one row for each
series and date. So the columns that name the series are those that, together with the date, make a row
unique. They are found by starting from all columns that could name something, and dropping each one that is
not needed for that.

A log of events, such as orders, has no such columns. Neither has a single series.
"""

from collections.abc import Sequence

import numpy as np

from bolddriver_tables.table import Cells, Table

from ..core.arrays import Numbering
from .seen import digest_cells
from .time_order import Times

UNIQUE_SHARE = 0.99
"""This share of the rows must have a series and date of their own. It allows for a few repeated rows."""
FEWEST_ROWS_IN_A_SERIES = 3
"""With fewer rows on average, columns make the rows unique only by being many. It is a rule of thumb."""
LEAST_DENSITY = 0.05
"""This share of all pairs of a series and a date must have a row. Below 0.02, rows that fell on pairs at
random would reach `UNIQUE_SHARE` by chance."""
MOST_ROWS_TO_SEARCH = 100_000
"""To bound the time, the search looks only at the latest dates, which have about so many rows."""


def find_series(times: Times, table: Table) -> list[str]:
    """Names the columns of `table` that identify a row's series, or none if it is no panel."""
    distinct, dates = np.unique(times, return_inverse=True)
    if len(times) > MOST_ROWS_TO_SEARCH:
        first = min(np.sort(dates)[-MOST_ROWS_TO_SEARCH], len(distinct) - 2 * FEWEST_ROWS_IN_A_SERIES)
        table = {name: cells.take(dates >= first) for name, cells in table.items()}
        dates = dates[dates >= first]
    most_series = len(dates) / FEWEST_ROWS_IN_A_SERIES
    numbered = {name: number_values(cells) for name, cells in table.items() if _may_name(cells)}
    counts = {name: values.max() + 1 for name, values in numbered.items()}
    candidates = [name for name, count in counts.items() if 1 < count <= most_series]

    # A sum of random multiples stands for a combination of values, so dropping a column is a subtraction.
    factors = np.random.default_rng(0).integers(2**63, size=len(candidates), dtype=np.uint64)
    terms = {
        name: numbered[name].astype(np.uint64) * factor
        for name, factor in zip(candidates, factors, strict=True)
    }
    combined = sum(terms.values(), dates.astype(np.uint64))
    enough = UNIQUE_SHARE * len(dates)
    if len(np.unique(combined)) < enough:
        return []

    # Numbers are dropped first, from the finest on, since they are more likely measurements. Then come the
    # categories from the coarsest on, so that a shop is named by its id and not by its region and size.
    def turn(name: str) -> tuple[bool, int]:
        return (True, counts[name]) if table[name].spellings else (False, -counts[name])

    for name in sorted(candidates, key=turn):
        if len(np.unique(without := combined - terms[name])) >= enough:
            combined = without
            del terms[name]
    series = len(np.unique(combined - dates.astype(np.uint64)))
    is_dense = len(dates) >= LEAST_DENSITY * series * len(np.unique(dates))
    return list(terms) if series <= most_series and is_dense else []


def number_series(table: Table, names: Sequence[str], rows: int) -> Numbering:
    """Numbers the rows from 0 by their values in these columns. Without any, all rows are series 0."""
    series = np.zeros(rows, np.intp)
    for name in names:
        series = np.unique(series * rows + number_values(table[name]), return_inverse=True)[1]
    return series


def number_values(cells: Cells) -> Numbering:
    """Numbers a column's values from 0, in a way that does not depend on the order of the rows."""
    return np.unique(digest_cells(cells), return_inverse=True)[1]


def _may_name(cells: Cells) -> bool:
    """Tells whether a column holds strings or whole numbers."""
    if cells.type == "number":
        return bool(np.all(cells.values % 1 == 0))
    return bool(cells.spellings)
