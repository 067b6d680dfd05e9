"""Recognises a row that a model has learned from, after its numbers were rounded.

A table that is exported again often has fewer decimals: 3.14159 becomes 3.14. Its rows then have other
digests (see `seen.py`) and would pass for new, although the model knows their targets. No hash survives every
rounding. So a model also keeps each row's values in a few of the columns that rounding would change, beside a
*key*: a hash of the columns of labels, dates and small whole numbers, which it would not.

A later row is an old one if the keys are equal, and each of its values is the old value to as many digits as
it has: 3.14 stands for anything from 3.135 to 3.145. That allowance is made only in a column whose numbers
have become shorter than the old ones, or else any 0.5 would match a 0.47. If the rounding is so coarse that
new rows look like old ones too, they count as old, which is the side that cannot flatter a score.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from .samples import at_random

Hashes = Annotated[NDArray[np.uint64], "rows"]
Values = Annotated[NDArray[np.float32], "rows kept_columns"]

MOST_COLUMNS = 6
MOST_ROWS = 2**21
"""These two bound what a model keeps to 80 MiB. Six columns tell rows apart even at one decimal."""
SAMPLED_ROWS = 2000
"""The columns are chosen by so many rows."""
FLOAT32_DIGITS = 7
FLOAT32_ERROR = 2.0**-24
"""Float32 moves a number by at most this share of it."""
LEAST_ALLOWANCE = 7e-7
"""Being written with seven digits, and then a few trips through float32, move it by less than this share."""
FIRST_BLURRED_WHOLE = 2**24
"""From here on, float32 changes whole numbers."""
RAREST_CHANCE = 1e-4
"""A column counts as rounded if chance would give so many short numbers less often than this."""
NEGLIGIBLE = 1e-5
"""Different rows seldom lie within this share of a column's spread of each other."""
NEIGHBOURS = 4
"""So many of the later rows that lie nearest to an old one are checked for being its rounded copy."""


class KeptNumbers(NamedTuple):
    """What a model keeps of its training rows in order to recognise rounded copies of them."""

    places: NDArray[np.intp]
    """The columns that rounding would change, by their places among the table's numbers. The first
    `MOST_COLUMNS` are those in `values`, and none is part of the key."""
    keys: Hashes
    values: Values
    digests: Hashes
    """Each row's digest, as it was before any rounding."""

    def take(self, rows: NDArray[Any]) -> "KeptNumbers":
        return KeptNumbers(self.places, self.keys[rows], self.values[rows], self.digests[rows])

    def joined(self, more: "KeptNumbers") -> "KeptNumbers":
        """Appends more rows, which must have the same `places`."""
        return KeptNumbers(
            self.places,
            np.concatenate([self.keys, more.keys]),
            np.concatenate([self.values, more.values]),
            np.concatenate([self.digests, more.digests]),
        )

    def originals(self, keys: Hashes, values: Values) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Pairs later rows with the old rows that they are rounded copies of, and gives the indices of the
        later ones and then of the old ones. No row is in two pairs.
        """
        # Late, since only a job with `init_from` needs it, and it would slow the API's start.
        from scipy.spatial import KDTree

        allowed = np.column_stack([_allowance(*both) for both in zip(self.values.T, values.T, strict=True)])
        allowed += LEAST_ALLOWANCE * np.abs(values) + np.finfo(np.float32).tiny

        # Each column is scaled by its mean allowance. The key is one more axis, with its values far apart.
        unit = allowed.mean(axis=0)
        reach = 1.01 * (allowed / unit).max()
        key_ranks = np.unique(np.concatenate([self.keys, keys]), return_inverse=True)[1]
        points = np.column_stack([np.concatenate([self.values, values]) / unit, 2 * reach * key_ranks])
        old_points, later_points = np.split(points, [len(self.keys)])
        # Rounding may have made several later rows equal. Those are one point, called a copy.
        distinct, firsts, copy_of_row = np.unique(
            later_points, axis=0, return_index=True, return_inverse=True
        )
        distances, near = KDTree(distinct).query(old_points, NEIGHBOURS, p=np.inf, distance_upper_bound=reach)

        copy_of_old = np.full(len(self.keys), -1)
        for neighbour in reversed(range(NEIGHBOURS)):  # The nearest comes last, and so wins.
            (old,) = np.isfinite(distances[:, neighbour]).nonzero()
            rows = firsts[near[old, neighbour]]
            old = old[(np.abs(values[rows] - self.values[old].astype(float)) <= allowed[rows]).all(axis=1)]
            copy_of_old[old] = near[old, neighbour]
        # Of the equal later rows, the first is paired with the first old row that fits them, and so on.
        count = len(points)
        later_slots, old_slots = (each * count + copies_before(each) for each in (copy_of_row, copy_of_old))
        return np.intersect1d(later_slots, old_slots, assume_unique=True, return_indices=True)[1:]


def places_that_round(numbers: list[NDArray[np.floating]]) -> NDArray[np.intp]:
    """Finds the columns that rounding would change, and lists those with most different values first.

    The last column is the target's. It always leads, since it tells apart rows whose inputs round alike.
    """
    sample = at_random(len(numbers[0]), SAMPLED_ROWS)
    variety = {
        place: np.inf if place == len(numbers) - 1 else len(np.unique(values))
        for place, values in enumerate(column[sample] for column in numbers)
        if (np.abs(values - np.rint(values)) > 0).any() or (np.abs(values) >= FIRST_BLURRED_WHOLE).any()
    }
    return np.array(sorted(variety, key=lambda place: -variety[place]), np.intp)


def _allowance(old: NDArray[np.float32], later: NDArray[np.float32]) -> NDArray[np.float64]:
    """Gives how far each later value of one column may lie from the number that it was rounded from.

    That is half a unit of its last digit, if the column has been rounded. Otherwise it is no more than a
    negligible share of the column's spread, since so fine a rounding may not show.
    """
    places = _last_places(later)
    most = (
        np.inf
        if _are_shorter(places, _last_places(old))
        else NEGLIGIBLE * np.ptp(np.quantile(old, [0.1, 0.9]))
    )
    is_zero = later == 0
    if is_zero.all():
        return np.full(len(later), min(0.5, most))
    places[is_zero] = places[~is_zero].max()
    # A 0 or a 100 is seldom as coarse as it looks. So two digits or the units are taken to be exact, unless
    # most of the column's numbers end before that.
    places = np.minimum(places, np.maximum(_first_places(later) - 1, max(0, np.median(places[~is_zero]))))
    return np.minimum(10.0**places / 2, most)


def _are_shorter(places: NDArray[np.float64], old_places: NDArray[np.float64]) -> bool:
    """Tells whether more of the later numbers end at some place, or before it, than chance would explain."""
    levels = np.unique(places)
    short, old_short = (len(each) - np.sort(each).searchsorted(levels) for each in (places, old_places))
    # The old share is only an estimate, so it is raised by three of its standard errors.
    old_share = np.minimum((old_short + 3 * np.sqrt(old_short) + 1) / len(old_places), 1)
    # `bdtrc(k, n, p)` is the binomial chance of more than k successes.
    return bool(bdtrc(short - 1, len(places), old_share).min() < RAREST_CHANCE)


def _first_places(values: NDArray[np.float32]) -> NDArray[np.float64]:
    """Gives the power of ten of each number's first digit: 2 for 120, and 0 for 0."""
    sizes = np.where(values == 0, 1, np.abs(values, dtype=float))
    return np.floor(np.log10(sizes * (1 + 2 * FLOAT32_ERROR)))


def _last_places(values: NDArray[np.float32]) -> NDArray[np.float64]:
    """Gives the power of ten of each number's last digit: -2 for 3.14, 1 for 120, and 0 for 0."""
    sizes, first = np.abs(values, dtype=float), _first_places(values)
    places = first - FLOAT32_DIGITS
    for digits in range(FLOAT32_DIGITS - 1, 0, -1):
        step = 10.0 ** (first - digits + 1)
        is_exact = np.abs(np.rint(sizes / step) * step - sizes) <= sizes * FLOAT32_ERROR
        places[is_exact] = first[is_exact] - digits + 1
    return places


def copies_before(labels: NDArray[np.integer]) -> NDArray[np.intp]:
    """Counts, for each element, the equal ones that come before it."""
    order = np.argsort(labels, kind="stable")
    counts = np.empty(len(labels), np.intp)
    counts[order] = np.arange(len(labels)) - labels[order].searchsorted(labels[order])
    return counts
