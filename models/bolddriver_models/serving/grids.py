"""Chooses the values of a column at which its effect curve is computed, from the column's histogram.

A category gets its commonest values. A number or a date gets evenly spaced round values over the range of
the training rows, without far outliers. Being round, they do not give away any one row's cell.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..encoding.categories import FEWEST_ROWS_TO_SPELL, GAP
from ..encoding.columns.base import ColumnCode
from .histograms import DATE_ROUNDING, Categories, Numbers

Grid = Annotated[NDArray[np.float64], "values"]

MOST_VALUES = 25
"""A curve has at most so many values. Each costs one prediction for each background row."""
TAIL_SHARE = 0.05
"""The bulk of a column is what is left without this share of the rows at each end, as in scikit-learn's
`partial_dependence`. A curve reaches beyond the bulk by at most the bulk's own width."""
ROUND_FACTORS = (1, 2, 5, 10)
MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800


def known_categories(code: ColumnCode, histogram: Categories) -> list[int]:
    """Lists the ranks of the categories that the model knows, with those of the most training rows first."""
    assert code.category
    ranks = {rank for category, rank in code.category.ranks.items() if category != GAP}
    return sorted(ranks, key=lambda rank: (-histogram.counts[rank], rank))


def number_grid(histogram: Numbers) -> Grid:
    """Gives round numbers in even steps, or the column's own values if it has only a few common ones."""
    edges = np.array(histogram.edges)
    at_edges, between_edges = histogram.counts[1::2], histogram.counts[0::2]
    if not any(between_edges) and min(at_edges, default=FEWEST_ROWS_TO_SPELL) >= FEWEST_ROWS_TO_SPELL:
        # The edges were rounded to float32, whose shortest spelling gives 0.1 back as 0.1.
        return edges.astype(np.float32).astype(str).astype(np.float64)
    low, high = _range_of(histogram)
    if low == high:
        return np.array([low])
    least_step = max((high - low) / (MOST_VALUES - 1), 1 if np.all(edges % 1 == 0) else 0)
    exponent = math.floor(math.log10(least_step))
    factor = next(each for each in ROUND_FACTORS if each * 10.0**exponent >= least_step)
    step = factor * 10.0**exponent
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    return np.array([float(f"{each * factor}e{exponent}") for each in multiples])


def date_grid(histogram: Numbers) -> Grid:
    """Gives times in even steps, in seconds since 1970.

    Long steps are whole weeks. Otherwise they would hit each weekday in turn, and a weekly rhythm would look
    like a slower wave.
    """
    if not histogram.edges:
        return np.empty(0)
    edges = np.array(histogram.edges)
    low, high = _range_of(histogram)
    are_midnights = np.all((edges + DATE_ROUNDING) % DAY <= 2 * DATE_ROUNDING)
    least_step = max((high - low) / (MOST_VALUES - 1), DAY if are_midnights else MINUTE)
    # Each unit serves once the step is over half of it, or for a week over a day.
    units = [(WEEK, DAY), (DAY, DAY / 2), (HOUR, HOUR / 2), (MINUTE, 0)]
    unit = next(unit for unit, above in units if least_step > above)
    step = math.ceil(least_step / unit) * unit
    # The steps pass through a day that some rows had, so that a table of Mondays gets Mondays.
    middle = (edges[len(edges) // 2] + DATE_ROUNDING) // min(unit, DAY) * min(unit, DAY)
    first = math.ceil((low - DATE_ROUNDING - middle) / step)
    last = math.floor((high + DATE_ROUNDING - middle) / step)
    return middle + step * np.arange(first, last + 1, dtype=np.float64)[:MOST_VALUES]


def _range_of(histogram: Numbers) -> tuple[float, float]:
    """Gives the least and the greatest value, each cut back if it lies far beyond the bulk of the rows."""
    edges = histogram.edges
    # The bins alternate between the rows below an edge and those at it.
    share_up_to = np.cumsum(histogram.counts)[1::2] / sum(histogram.counts)
    low, high = (edges[np.abs(share_up_to - share).argmin()] for share in (TAIL_SHARE, 1 - TAIL_SHARE))
    width = high - low or math.inf
    return max(edges[0], low - width), min(edges[-1], high + width)
