"""Guesses what a target's whole numbers stand for, from how many rows have each value.

A target of 0, 1, 2, 3 may be a count of claims, which calls for a regression, or a rating or the codes of
classes, which call for a classifier. Their histograms usually differ:

    count            rating           code
    #                    #            #   # #
    # #                # # #          # # # #
    # # # . .        # # # # #        # # # #

A count thins out into a tail. A rating is on a usual scale, or makes one hill that ends abruptly. Codes are
about equally common, or jump about. The thresholds are rules of thumb, and a spec's `task` overrules the
guess.
"""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Meaning = Literal["count", "rating", "code"]
Histogram = NDArray[np.float64]
"""How many rows have each value, from the least value to the greatest."""

USUAL_SCALES = ((1, 5), (2, 5), (1, 7), (1, 10), (0, 10))
"""The least and greatest values of common rating scales."""
TOP_OF_ANY_SCALE = 10
"""A value above this is hardly a rating."""
LONGER_TAIL = 1.25
"""A count reaches at least this much further above its mean than below."""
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
    if not _is_level(rows):
        if _has_a_counts_range(values, rows) and _peters_out(rows):
            # Zeros often have a cause of their own, and so a peak of their own.
            above_zero = {value: rows_by_value[value] for value in values if value}
            if _is_one_hill(above_zero):
                return "count"
        if len(values) > 3 and _is_one_hill(rows_by_value):
            return "rating"
    return "rating" if (values[0], values[-1]) in USUAL_SCALES else "code"


def _is_level(rows: Histogram) -> bool:
    """Tells whether all values are about equally common, or could be by Pearson's chi-squared test."""
    freedom = len(rows) - 1
    chi_square = np.sum((rows - rows.mean()) ** 2) / rows.mean()
    return rows.max() < 2 * rows.min() or chi_square < freedom + CHANCE * math.sqrt(2 * freedom)


def _has_a_counts_range(values: list[int], rows: Histogram) -> bool:
    """Tells whether the values are never negative, fit no short scale, and reach further above their mean
    than below.
    """
    least, most = values[0], values[-1]
    if least < 0 or (least > 0 and most <= 5):
        return False
    mean = np.average(np.array(values, float), weights=rows)
    return most > TOP_OF_ANY_SCALE or most - mean >= LONGER_TAIL * (mean - least)


def _peters_out(rows: Histogram) -> bool:
    """Tells whether the greatest value is rare, or the next one would be too rare to show in so few rows."""
    share = rows[-1] / rows.sum()
    # A longer count may have been capped, which heaps the rest of its tail on the last value.
    rare_share = 1 / (7 * len(rows)) if len(rows) >= 5 else NEGLIGIBLE_SHARE
    rows_of_the_next = rows[-1] * rows[-1] / rows[-2]
    return share <= rare_share or (rows_of_the_next <= 3 and share <= 0.05)


def _is_one_hill(rows_by_value: Mapping[int, int]) -> bool:
    """Tells whether the histogram falls away on both sides of its peak. A skipped value counts
    as a valley.
    """
    values = sorted(rows_by_value)
    rows = [rows_by_value[values[0]]]
    for before, value in pairwise(values):
        if value > before + 1:
            rows.append(0)
        rows.append(rows_by_value[value])
    heights = np.array(rows, float)
    peak = heights.argmax()
    negligible = NEGLIGIBLE_SHARE * heights.sum()
    return _only_falls(heights[peak:], negligible) and _only_falls(heights[peak::-1], negligible)


def _only_falls(slope: Histogram, negligible: float) -> bool:
    """Tells whether these heights never rise again by more than chance would explain."""
    valley = np.minimum.accumulate(slope)
    beyond_chance = slope - valley > CHANCE * np.sqrt(slope + valley)
    return not np.any(beyond_chance & (slope > 2 * valley) & (slope > negligible))
