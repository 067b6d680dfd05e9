"""Guesses what a target's whole numbers stand for, from how many rows have each value.

A target of 0, 1, 2, 3 may be a count of claims, which calls for a regression, or a rating or the codes of
classes, which call for a classifier. Their histograms usually differ:

    count            rating           code
    #                    #            #   # #
    # #                # # #          # # # #
    # # # . .        # # # # #        # # # #

A count thins out into a tail. A rating is on a usual scale, or makes one hill without such a tail. Codes are
about equally common, or jump about. The thresholds are rules of thumb, and a spec's `task` overrules the
guess.
"""

import math
from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Meaning = Literal["count", "rating", "code"]
RowCounts = NDArray[np.float64]
"""The heights of a histogram: how many rows have each value."""

USUAL_SCALES = ((1, 5), (2, 5), (1, 7), (1, 10), (0, 10))
"""The least and greatest values of common rating scales."""
TOP_OF_ANY_SCALE = 10
"""A value above this is hardly a rating."""
LONGER_TAIL = 1.25
"""A count's greatest value lies at least this many times as far from the mean as its least value."""
NEGLIGIBLE_SHARE = 0.01
"""A value with this share of the rows is too rare to shape the histogram."""
CHANCE = 3.5
"""A difference of up to this many standard deviations is put down to chance."""


def meaning_of(rows_by_value: Mapping[int, int]) -> Meaning:
    """Makes the guess, given the count of rows for each value."""
    values = sorted(rows_by_value)
    if len(values) < 3:
        return "code"
    rows = np.array([rows_by_value[value] for value in values], float)
    if not _is_flat(rows):
        if _has_a_counts_range(values, rows) and _peters_out(rows):
            # Zeros often have a cause of their own, and so a peak of their own.
            above_zero = {value: rows_by_value[value] for value in values if value}
            if _is_one_hill(above_zero):
                return "count"
        if len(values) > 3 and _is_one_hill(rows_by_value):
            return "rating"
    return "rating" if (values[0], values[-1]) in USUAL_SCALES else "code"


def _is_flat(rows: RowCounts) -> bool:
    """Tells whether no value is twice as common as another, or Pearson's test puts the differences down to
    chance.
    """
    freedom = len(rows) - 1
    chi_squared = np.sum((rows - rows.mean()) ** 2) / rows.mean()
    return rows.max() < 2 * rows.min() or chi_squared < freedom + CHANCE * math.sqrt(2 * freedom)


def _has_a_counts_range(values: list[int], rows: RowCounts) -> bool:
    """Tells whether the least and greatest values suit a count.

    A count is never negative, and values that all lie within 1 to 5 are not taken for one. It must either go
    beyond any rating scale, or reach further above its mean than below.
    """
    least, most = values[0], values[-1]
    if least < 0 or (least > 0 and most <= 5):
        return False
    mean = np.average(np.array(values, float), weights=rows)
    return most > TOP_OF_ANY_SCALE or most - mean >= LONGER_TAIL * (mean - least)


def _peters_out(rows: RowCounts) -> bool:
    """Tells whether the histogram ends in a tail: its greatest value is rare, or is fairly rare and the table
    is too small to show the next one.
    """
    share = rows[-1] / rows.sum()
    # A longer count may have been capped, which heaps the rest of its tail on the last value.
    # So with five values or more, the last is rare if it has up to a seventh of an even share.
    rare_share = 1 / (7 * len(rows)) if len(rows) >= 5 else NEGLIGIBLE_SHARE
    # This is how many rows the next value would have, if the histogram went on falling at the same rate.
    rows_of_the_next = rows[-1] * rows[-1] / rows[-2]
    return share <= rare_share or (rows_of_the_next <= 3 and share <= 0.05)


def _is_one_hill(rows_by_value: Mapping[int, int]) -> bool:
    """Tells whether the histogram falls away on both sides of its peak. A skipped value counts
    as a valley.
    """
    values = sorted(rows_by_value)
    rows = np.array([rows_by_value[value] for value in values], float)
    after_a_skip = 1 + np.flatnonzero(np.diff(np.array(values, float)) > 1)
    heights = np.insert(rows, after_a_skip, 0)
    peak = heights.argmax()
    negligible = NEGLIGIBLE_SHARE * heights.sum()
    return _only_falls(heights[peak:], negligible) and _only_falls(heights[peak::-1], negligible)


def _only_falls(slope: RowCounts, negligible: float) -> bool:
    """Tells whether these heights never rise again. A rise counts only if it is beyond chance, to over twice
    the lowest height so far, and to more than `negligible` rows.
    """
    valley = np.minimum.accumulate(slope)
    beyond_chance = slope - valley > CHANCE * np.sqrt(slope + valley)
    return not np.any(beyond_chance & (slope > 2 * valley) & (slope > negligible))
