"""Warns when a column has plainly changed since training: it is in another unit, empty, or full of new
values.

This check runs with every prediction, so it must be cheap, and quiet on ordinary rows. The finer comparison
of whole distributions is in `serving/drift.py`.

A model stores an `InputProfile` of each input. Later rows are summed into `CellCounts`, a batch at a time,
and only that sum is compared with the profile. So the findings do not depend on how the rows were batched.

A *gap* is a missing value, a number's *size* is its absolute value, and an *unseen* category is one that
training did not have. The thresholds are rules of thumb.
"""

import math
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import rel_entr

from bolddriver_answers.findings import Finding
from bolddriver_tables.wording import quote

from ..core.findings import InputFinding

RAREST_CHANCE = 1e-4
"""What ordinary rows would do with a lower probability than this is taken for a change."""
LARGE_RISE = 0.25
"""The share of gaps, or of unseen values, must exceed training's share by this much for a warning."""
RISE_IN_A_CLOSED_SET = 0.1
"""This smaller rise in unseen values is enough where every value in training had several rows, since new ones
are then unexpected.
"""
FEWEST_UNSEEN = 5
"""Fewer unseen cells than this are only mentioned, and give no warning."""
EXAMPLES = 3
"""How many unseen values a finding quotes."""

FEWEST_FOR_A_SCALE = 10
"""A column with fewer non-zero numbers gets no `Scale`."""
MOST_FOR_A_SCALE = 100_000
"""A `Scale` is fitted to about this many numbers at most."""
FEWEST_FOR_A_SHIFT = 5
"""Fewer later numbers than this cannot show another unit."""
STANDARD_ERRORS_OF_A_SHIFT = 6
"""To show another unit, the mean logarithm of the sizes must move by at least this many standard errors."""


@dataclass
class CellCounts:
    """Running counts over one column's later cells. Each element of an array counts as a cell."""

    rows: int = 0
    cells: int = 0
    gaps: int = 0
    non_zero: int = 0
    log_sum: float = 0.0
    """The sum of the logarithms of the non-zero sizes."""
    too_small: int = 0
    """This and `too_large` count the sizes that lie outside the bounds of the column's `Scale`."""
    too_large: int = 0
    unseen: int = 0
    unseen_examples: dict[str, None] = field(default_factory=dict)
    """The first few unseen values, and one more to show that there are others. A dict keeps them distinct and
    in order.
    """

    def add_numbers(self, values: NDArray[Any], scale: "Scale") -> None:
        sizes = _sizes(values)
        self.non_zero += len(sizes)
        self.log_sum += float(np.log(sizes).sum())
        self.too_small += int(np.count_nonzero(sizes < scale.smallest))
        self.too_large += int(np.count_nonzero(sizes > scale.largest))

    def add_unseen(self, spelling: str, cells: int) -> None:
        self.unseen += cells
        if len(self.unseen_examples) <= EXAMPLES:
            self.unseen_examples[spelling] = None


class Scale(BaseModel):
    """How large a column's numbers were in training, apart from signs and zeros. Another unit shifts their
    logarithms by a constant.
    """

    count: int
    """How many training numbers were not 0."""
    log_mean: float | None
    """The mean logarithm of their sizes. It is None in a model of an older format that could not tell."""
    log_deviation: float
    smallest: float
    largest: float
    """A size above this, or below `smallest`, is far outside the training values. Both leave a factor of at
    least 2, and more where the values thin out into a tail.
    """

    @classmethod
    def fit(cls, values: NDArray[Any]) -> Self | None:
        """Describes the training values, or gives None if too few are not 0."""
        sizes = _sizes(values)
        if len(sizes) < FEWEST_FOR_A_SCALE:
            return None
        logs = np.sort(np.log(sizes[:: 1 + len(sizes) // MOST_FOR_A_SCALE]))
        # These are the 10th and the 90th percentile of the sizes.
        low, high = np.exp(logs[[len(logs) // 10, -1 - len(logs) // 10]])
        least, most = sizes.min(), sizes.max()
        passes_zero = np.nanmin(values) < 0 < np.nanmax(values)
        return cls(
            count=len(sizes),
            log_mean=logs.mean(),
            log_deviation=logs.std(),
            smallest=0.0 if passes_zero else least * min(0.5, least / low),
            largest=most * max(2.0, math.sqrt(most) / math.sqrt(high)),
        )

    def change(self, later: CellCounts) -> str | None:
        """Says how the later numbers differ, as the end of a sentence, or gives None if they do not."""
        return self._other_unit(later) or self._outliers(later)

    def shift(self, later: CellCounts, independent: int) -> tuple[float, float]:
        """Gives how far the mean logarithm has moved, and then the standard error of that.

        `independent` is how many of the later numbers count as separate observations. The elements of one
        row's array do not.
        """
        assert self.log_mean is not None
        error = self.log_deviation * math.sqrt(1 / independent + 1 / self.count)
        return later.log_sum / later.non_zero - self.log_mean, error

    def _other_unit(self, later: CellCounts) -> str | None:
        """Looks for a shift of all the numbers."""
        independent = min(later.non_zero, later.rows)
        if self.log_mean is None or independent < FEWEST_FOR_A_SHIFT:
            return None
        shift, error = self.shift(later, independent)
        # Seasons and growth move a column too. So a factor of 2 is ordinary, or up to 5 if it varies widely.
        ordinary = np.clip(2.5 * self.log_deviation, math.log(2), math.log(5))
        if abs(shift) < max(ordinary, STANDARD_ERRORS_OF_A_SHIFT * error):
            return None
        return f"is {typical_size(shift)}"

    def _outliers(self, later: CellCounts) -> str | None:
        """Looks for many numbers that are far larger, or far smaller, than any in training."""
        # Of ordinary numbers, about one in `self.count` would be a new record. It takes ten times as many as
        # that, and at least ten, unless they are a twentieth of all numbers.
        many = min(0.05 * (later.cells - later.gaps), 10 * max(1, later.non_zero / self.count))
        count, side = max((later.too_large, "larger"), (later.too_small, "smaller"))
        if not count or count < many:
            return None
        return f"is far {side} than anything in training{_in_how_many(count, later)}"


class InputProfile(BaseModel):
    """What one input was like in the training rows. It holds none of them."""

    gap_share: float = 0.0
    unseen_share: float = 0.0
    """How often a new row is likely to have a category that training did not."""
    scale: Scale | None = None

    def compare(self, later: CellCounts, column: str, where: str) -> list[Finding]:
        """Gives the findings on how the counted cells differ from training. `where` is a phrase to put after
        the column's name, such as " of the validation data set".
        """
        name = f"{column!r}{where}"
        details = {}
        if self.scale and (change := self.scale.change(later)):
            details[InputFinding.CHANGED_SCALE] = (
                f"Column {name} {change}. Is it in another unit, or are these rows a special group?"
            )
        if _has_risen(later.gaps, later, self.gap_share, LARGE_RISE):
            before = f"{self.gap_share:.2%} of it was" if self.gap_share else "it never was"
            details[InputFinding.EMPTY_COLUMN] = (
                f"Column {name} is empty{_in_how_many(later.gaps, later)}. In training {before}."
            )
        if later.unseen:
            examples = ", ".join(map(quote, islice(later.unseen_examples, EXAMPLES)))
            more = " and more" if len(later.unseen_examples) > EXAMPLES else ""
            detail = f"Training never saw {examples}{more} in {name}, so the model treats it as unknown"
            rise = LARGE_RISE if self.unseen_share else RISE_IN_A_CLOSED_SET
            if later.unseen >= FEWEST_UNSEEN and _has_risen(later.unseen, later, self.unseen_share, rise):
                details[InputFinding.MANY_UNSEEN_CATEGORIES] = f"{detail}{_in_how_many(later.unseen, later)}."
            else:
                details[InputFinding.UNSEEN_CATEGORIES] = f"{detail}."
        return [code.finding(detail, column) for code, detail in details.items()]


def typical_size(shift: float) -> str:
    """Words a shift of the mean logarithm as a factor."""
    factor = float(f"{math.exp(min(abs(shift), 700)):.2g}")
    return f"typically {factor:,g} times {'larger' if shift > 0 else 'smaller'} than in training"


def divergence(share: Any, expected: Any) -> Any:
    """Gives the Kullback-Leibler divergence between two coins that come up with these shares. Arrays are
    taken too.
    """
    return rel_entr(share, expected) + rel_entr(1 - share, 1 - expected)


def _sizes(values: NDArray[Any]) -> NDArray[np.float64]:
    """Gives the absolute values, without zeros and gaps."""
    sizes = np.abs(values, dtype=np.float64)
    return sizes[sizes > 0]


def _has_risen(count: int, later: CellCounts, expected: float, rise: float) -> bool:
    """Tells whether `count` of the later cells are too many for a share that was `expected` in training.

    Their share must be higher by `rise`, or be all of them. Unless training had none at all, Chernoff's bound
    must also rule out chance.
    """
    if not count:
        return False
    share = count / later.cells
    if share < min(expected + rise, 1.0) or expected >= 1:
        return False
    if not expected:
        return True
    return math.exp(-later.rows * divergence(share, expected)) < RAREST_CHANCE


def _in_how_many(count: int, later: CellCounts) -> str:
    """Words in how many rows something holds, unless there is only one."""
    if later.cells == 1:
        return ""
    return f" in {count:,} of {later.cells:,} {'rows' if later.cells == later.rows else 'cells'}"
