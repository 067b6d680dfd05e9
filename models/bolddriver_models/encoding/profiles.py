"""Telling that a column has changed since training: it is in another unit, empty, or full of new values.

A model stores a `Profile` of each input. Later rows are summed into a `Tally`, a batch at a time, and only
the sum is compared with the profile. So the findings do not depend on how the rows were batched.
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
"""What ordinary rows do less often than this is taken for a change."""
LARGE_RISE = 0.25
"""In the share of gaps, or of unseen values."""
RISE_IN_A_CLOSED_SET = 0.1
"""Of unseen values, where training had no rare one. Among rare ones, time alone brings many new ones."""
FEWEST_UNSEEN = 5
EXAMPLES = 3

FEWEST_FOR_A_SCALE = 10
MOST_FOR_A_SCALE = 100_000
FEWEST_FOR_A_SHIFT = 5
STANDARD_ERRORS_OF_A_SHIFT = 6


@dataclass
class Tally:
    """Counts of one column's cells. Each element of an array is a cell."""

    rows: int = 0
    cells: int = 0
    gaps: int = 0
    non_zero: int = 0
    log_sum: float = 0.0
    too_small: int = 0
    too_large: int = 0
    unseen: int = 0
    unseen_examples: dict[str, None] = field(default_factory=dict)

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
    """How large a column's numbers are, signs and zeros aside. Another unit shifts their logarithms."""

    count: int
    log_mean: float | None
    log_deviation: float
    smallest: float
    largest: float
    """These bounds lie well outside the training values, and further where those thin out into a tail."""

    @classmethod
    def fit(cls, values: NDArray[Any]) -> Self | None:
        sizes = _sizes(values)
        if len(sizes) < FEWEST_FOR_A_SCALE:
            return None
        logs = np.sort(np.log(sizes[:: 1 + len(sizes) // MOST_FOR_A_SCALE]))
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

    def change(self, tally: Tally) -> str | None:
        return self._other_unit(tally) or self._outliers(tally)

    def shift(self, tally: Tally, independent: int) -> tuple[float, float]:
        """Of the mean logarithm, and its standard error if so many of the later numbers are independent."""
        assert self.log_mean is not None
        error = self.log_deviation * math.sqrt(1 / independent + 1 / self.count)
        return tally.log_sum / tally.non_zero - self.log_mean, error

    def _other_unit(self, tally: Tally) -> str | None:
        independent = min(tally.non_zero, tally.rows)
        if self.log_mean is None or independent < FEWEST_FOR_A_SHIFT:
            return None
        shift, error = self.shift(tally, independent)
        # Seasons and growth move a wide column by a factor of a few, but not a narrow one.
        ordinary = np.clip(2.5 * self.log_deviation, math.log(2), math.log(5))
        if abs(shift) < max(ordinary, STANDARD_ERRORS_OF_A_SHIFT * error):
            return None
        return f"is {typical_size(shift)}"

    def _outliers(self, tally: Tally) -> str | None:
        # Of ordinary numbers, about one in `count` would be a new record.
        many = min(0.05 * (tally.cells - tally.gaps), 10 * max(1, tally.non_zero / self.count))
        count, side = max((tally.too_large, "larger"), (tally.too_small, "smaller"))
        if not count or count < many:
            return None
        return f"is far {side} than anything in training{_in(count, tally)}"


class Profile(BaseModel):
    """What one input was like in the training rows. It holds none of them."""

    gap_share: float = 0.0
    unseen_share: float = 0.0
    """How often a new row is likely to have a category that training did not."""
    scale: Scale | None = None

    def compare(self, tally: Tally, column: str, where: str) -> list[Finding]:
        name = f"{column!r}{where}"
        details = {}
        if self.scale and (change := self.scale.change(tally)):
            details[InputFinding.CHANGED_SCALE] = (
                f"Column {name} {change}. Is it in another unit, or are these rows a special group?"
            )
        if _has_risen(tally.gaps, tally, self.gap_share, LARGE_RISE):
            before = f"{self.gap_share:.2%} of it was" if self.gap_share else "it never was"
            details[InputFinding.EMPTY_COLUMN] = (
                f"Column {name} is empty{_in(tally.gaps, tally)}. In training {before}."
            )
        if tally.unseen:
            examples = ", ".join(map(quote, islice(tally.unseen_examples, EXAMPLES)))
            more = " and more" if len(tally.unseen_examples) > EXAMPLES else ""
            detail = f"Training never saw {examples}{more} in {name}, so the model treats it as unknown"
            rise = LARGE_RISE if self.unseen_share else RISE_IN_A_CLOSED_SET
            if tally.unseen >= FEWEST_UNSEEN and _has_risen(tally.unseen, tally, self.unseen_share, rise):
                details[InputFinding.MANY_UNSEEN_CATEGORIES] = f"{detail}{_in(tally.unseen, tally)}."
            else:
                details[InputFinding.UNSEEN_CATEGORIES] = f"{detail}."
        return [code.finding(detail, column) for code, detail in details.items()]


def typical_size(shift: float) -> str:
    factor = float(f"{math.exp(min(abs(shift), 700)):.2g}")
    return f"typically {factor:,g} times {'larger' if shift > 0 else 'smaller'} than in training"


def divergence(share: Any, expected: Any) -> Any:
    """Kullback and Leibler's, of shares or arrays of them."""
    return rel_entr(share, expected) + rel_entr(1 - share, 1 - expected)


def _sizes(values: NDArray[Any]) -> NDArray[np.float64]:
    """Without zeros and gaps."""
    sizes = np.abs(values, dtype=np.float64)
    return sizes[sizes > 0]


def _has_risen(count: int, tally: Tally, expected: float, rise: float) -> bool:
    """Whether the share of such cells is far above `expected`, and too far for chance by Chernoff's bound."""
    if not count:
        return False
    share = count / tally.cells
    if share < min(expected + rise, 1.0) or expected >= 1:
        return False
    if not expected:
        return True
    return math.exp(-tally.rows * divergence(share, expected)) < RAREST_CHANCE


def _in(count: int, tally: Tally) -> str:
    if tally.cells == 1:
        return ""
    return f" in {count:,} of {tally.cells:,} {'rows' if tally.cells == tally.rows else 'cells'}"
