"""Which rows a model's networks have learned from, so that no later model is judged on those.

A row is known by a digest of its inputs and its target. So it is known again in any order, in any data set,
and beside any other columns.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells, Table

from ..core.arrays import Mask, Truth

Digests = NDArray[np.uint64]

TARGET_BITS = np.uint64(24)
"""A digest's low bits come from the target, and the others from the inputs."""
MOST_DIGESTS = 2**25
NEARLY_ALL = 0.95
MANY_REPEATS = 0.2
CELLS_AT_ONCE = 2**18


@dataclass(frozen=True)
class SeenRows:
    rows: Digests = field(default_factory=lambda: np.zeros(0, np.uint64))
    """Sorted, with one for each copy of a row."""
    groups: Mapping[str, Digests] = field(default_factory=dict)
    """The values of each column that has been a `group_by`."""
    is_complete: bool = True
    """If not, any row may have been seen."""

    def contains(self, rows: Digests, *, by_inputs: bool) -> Mask:
        """Which rows are not known to be new.

        `by_inputs` passes over the target, which may have been corrected. Otherwise copies are separate
        observations, and those beyond the number that was seen are new.
        """
        if not self.is_complete:
            return np.ones(len(rows), bool)
        if by_inputs:
            return _copies_in(self.rows >> TARGET_BITS, rows >> TARGET_BITS) > 0
        is_seen = self._matches(rows)
        # Where whole rows often repeat, counts tell the new ones only in a table that has kept the old ones.
        # In any other, just the unusual rows would pass for new.
        has_grown = is_seen.sum() >= NEARLY_ALL * len(self.rows)
        repeats = len(np.unique(self.rows)) < (1 - MANY_REPEATS) * len(self.rows)
        return is_seen | (repeats and not has_grown and is_seen.any())

    def shares_a_group(self, table: Table, rows: int) -> Mask:
        shares = np.zeros(rows, bool)
        for column in self.groups.keys() & table.keys():
            shares |= np.isin(digest_cells(table[column]), self.groups[column])
        return shares

    def plus(self, rows: Digests, groups: Mapping[str, Cells]) -> "SeenRows":
        if not self.is_complete:
            return self
        new = rows[~self._matches(rows)]
        if len(self.rows) + len(new) > MOST_DIGESTS:
            return SeenRows(is_complete=False)
        more = {
            column: np.union1d(digest_cells(cells), self.groups.get(column, self.rows[:0]))
            for column, cells in groups.items()
        }
        return SeenRows(np.sort(np.concatenate([self.rows, new])), {**self.groups, **more})

    def _matches(self, rows: Digests) -> Mask:
        """Each seen copy of a row matches one of these, the earliest first."""
        order = np.argsort(rows, kind="stable")
        ordered = rows[order]
        matches = np.empty(len(rows), bool)
        matches[order] = np.arange(len(rows)) - ordered.searchsorted(ordered) < _copies_in(self.rows, ordered)
        return matches


def digest_rows(table: Table, inputs: Sequence[str], truth: Truth) -> Digests:
    digests = np.zeros(len(truth), np.uint64)
    for name in inputs:
        digests = _mix(digests + digest_cells(table[name]))
    of_target = _mix(_digest_numbers(truth)) >> (np.uint64(64) - TARGET_BITS)
    return digests >> TARGET_BITS << TARGET_BITS | of_target


def digest_cells(cells: Cells) -> Digests:
    """The same where the cells mean the same."""
    if not cells.spellings:
        return _digest_numbers(cells.values)
    categories = map(cells.category, cells.spellings)
    packed = b"".join(blake2b(category.encode(), digest_size=8).digest() for category in categories)
    return np.frombuffer(packed, "<u8")[cells.values]


def _digest_numbers(values: NDArray[Any]) -> Digests:
    """Another program may write a number's last digits otherwise, so it counts as far as float32 goes.

    Times and other large numbers count to the nearest whole one.
    """
    rows = values.reshape(len(values), -1)
    factors = _mix(np.arange(1, rows.shape[1] + 1, dtype=np.uint64)) | 1
    digests = np.empty(len(rows), np.uint64)
    at_once = max(1, CELLS_AT_ONCE // rows.shape[1])
    for start in range(0, len(rows), at_once):
        exact = rows[start : start + at_once].astype(np.float64)
        with np.errstate(over="ignore"):
            rounded = np.where(np.abs(exact) < 2**24, exact.astype(np.float32), np.rint(exact))
        # A gap and a zero each have several patterns of bits.
        bits = np.where(np.isnan(rounded), np.inf, rounded + 0.0).view(np.uint64)
        digests[start : start + at_once] = (bits ^ bits >> 32) @ factors
    return digests


def _mix(bits: Digests) -> Digests:
    """SplitMix64's last step (Steele et al. 2014): each bit in stirs every bit out."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def _copies_in(ordered: Digests, rows: Digests) -> NDArray[np.intp]:
    return ordered.searchsorted(rows, "right") - ordered.searchsorted(rows, "left")
