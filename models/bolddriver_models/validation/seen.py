"""A model's record of the rows that it has learned from.

A job that continues the model with `init_from` must not be scored on those rows, and a comparison of two
models warns of them. Each row is known by a 64-bit hash of its inputs and its target, called its digest. So
it is recognised in any data set, at any place, and beside any other columns. Digests are stored with the
model, so the arithmetic here must never change. `rounded_rows.py` recognises rows that were rounded since.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Cells, Table

from ..core.arrays import Mask, Rows, Truth
from .rounded_rows import MOST_COLUMNS, MOST_ROWS, KeptNumbers, Values, copies_before, places_that_round

Digests = Annotated[NDArray[np.uint64], "rows"]
"""One hash for each row or cell."""

TARGET_BITS = np.uint64(24)
"""A row's digest has this many low bits from the target. The high bits come from the inputs, and can be
compared alone.
"""
MOST_DIGESTS = 2**25
"""Beyond this many rows, which take 256 MiB, a model keeps no record."""
NEARLY_ALL = 0.95
"""A table that holds this share of the seen rows is taken for the old table with new rows added. It is a rule
of thumb.
"""
MANY_REPEATS = 0.2
"""If this share of the seen rows are copies of others, rows repeat by nature. It is a rule of thumb."""
HASHED_AT_ONCE = 2**18
"""How many numbers are hashed in one step. It bounds the temporary copies."""


@dataclass(frozen=True)
class SeenRows:
    """The rows and the groups that a model or any of its ancestors has trained on."""

    rows: Digests = field(default_factory=lambda: np.zeros(0, np.uint64))
    """The digests in rising order. A row that was seen three times is listed three times."""
    groups: Mapping[str, Digests] = field(default_factory=dict)
    """The digests of the values of each column that has been a `group_by`."""
    is_complete: bool = True
    """False if there is no record, in which case any row may have been seen."""
    numbers: KeptNumbers | None = None
    """What it takes to recognise rounded rows. An old model has none, nor has one without fractions."""

    def digests_of(self, table: Table, inputs: Sequence[str], truth: Truth) -> Digests:
        """Hashes each row as `digest_rows` does, but gives a rounded copy of a seen row that row's digest."""
        digests = digest_rows(table, inputs, truth)
        (others,) = (~self._matches(digests)).nonzero()
        if self.numbers is None or not len(others):
            return digests
        keys, values = _keys_and_values(table, inputs, truth, self.numbers.places)
        # An old row that is here unchanged is not looked for again.
        missing = self.numbers.take(~np.isin(self.numbers.digests, digests))
        if len(missing.keys):
            later, old = missing.originals(keys[others], values[others])
            digests[others[later]] = missing.digests[old]
        return digests

    def after_training_on(
        self, table: Table, inputs: Sequence[str], truth: Truth, rows: Rows, groups: Mapping[str, Cells]
    ) -> "SeenRows":
        """Does as `plus` does for these `rows` of a table, and keeps the numbers of those that are new."""
        digests = self.digests_of(table, inputs, truth)
        seen = self.plus(digests[rows], groups)
        new = rows[~self._matches(digests[rows])]
        places = self.numbers.places if self.numbers else places_that_round(_numbers(table, inputs, truth))
        if not (len(places) and len(new) and len(seen.rows) <= MOST_ROWS and seen.is_complete):
            return replace(seen, numbers=self.numbers)
        kept = KeptNumbers(places, *_keys_and_values(table, inputs, truth, places), digests).take(new)
        return replace(seen, numbers=self.numbers.joined(kept) if self.numbers else kept)

    def contains(self, rows: Digests, *, by_inputs: bool) -> Mask:
        """Flags the rows that are not known to be new. Without a record, that is all of them.

        With `by_inputs`, a row is old if its inputs were seen, whatever its target, which may have been
        corrected since. Otherwise the target must match too, and copies count as separate observations: if a
        row was seen twice and now occurs five times, three are new.
        """
        if not self.is_complete:
            return np.ones(len(rows), bool)
        if by_inputs:
            return _copies_in(self.rows >> TARGET_BITS, rows >> TARGET_BITS) > 0
        is_seen = self._matches(rows)
        # Where rows repeat by nature, counting works only if the table still holds the old rows. Otherwise
        # common new rows would be taken for old ones, and the unusual rest would give a skewed score.
        # So no row then counts as new.
        has_grown = is_seen.sum() >= NEARLY_ALL * len(self.rows)
        repeats = len(np.unique(self.rows)) < (1 - MANY_REPEATS) * len(self.rows)
        return is_seen | (repeats and not has_grown and is_seen.any())

    def shares_a_group(self, table: Table, rows: int) -> Mask:
        """Flags the rows that belong to a group that was seen. `rows` is how many the table has."""
        shares = np.zeros(rows, bool)
        for column in self.groups.keys() & table.keys():
            shares |= np.isin(digest_cells(table[column]), self.groups[column])
        return shares

    def plus(self, rows: Digests, groups: Mapping[str, Cells]) -> "SeenRows":
        """Gives the record after training on these rows too. `groups` has their cells in each grouping
        column.
        """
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
        """Flags the rows that were seen, counting copies: of a row seen twice, only the first two are
        flagged.
        """
        return copies_before(rows) < _copies_in(self.rows, rows)


def digest_rows(table: Table, inputs: Sequence[str], truth: Truth) -> Digests:
    """Hashes each row's inputs and target."""
    digests = np.zeros(len(truth), np.uint64)
    for name in inputs:
        digests = mix(digests + digest_cells(table[name]))
    of_target = mix(_digest_numbers(truth)) >> (np.uint64(64) - TARGET_BITS)
    return digests >> TARGET_BITS << TARGET_BITS | of_target


def digest_cells(cells: Cells) -> Digests:
    """Hashes one column, so that cells which mean the same, such as `Yes` and `yes`, agree."""
    if not cells.spellings:
        return _digest_numbers(cells.values)
    categories = map(cells.category, cells.spellings)
    packed = b"".join(blake2b(category.encode(), digest_size=8).digest() for category in categories)
    return np.frombuffer(packed, "<u8")[cells.values]


def _numbers(table: Table, inputs: Sequence[str], truth: Truth) -> list[NDArray[Any]]:
    """Lists the inputs' columns of numbers, with one for each element of an array, and then the target's."""
    arrays = [table[name].values for name in inputs if table[name].type in ("number", "array")]
    return [column for each in (*arrays, truth) for column in each.reshape(len(truth), -1).T]


def _keys_and_values(
    table: Table, inputs: Sequence[str], truth: Truth, places: NDArray[np.intp]
) -> tuple[Digests, Values]:
    """Gives each row's key and values, as `rounded_rows.py` describes them."""
    numbers, rounding = _numbers(table, inputs, truth), set(places.tolist())
    keys = np.zeros(len(truth), np.uint64)
    for name in inputs:
        if table[name].type not in ("number", "array"):
            keys = mix(keys + digest_cells(table[name]))
    for place, column in enumerate(numbers):
        # Rounding leaves a gap a gap, so the key says where those are.
        keys = mix(keys + (np.isnan(column) if place in rounding else _digest_numbers(column)))
    values = np.column_stack([numbers[place] for place in places[:MOST_COLUMNS]])
    with np.errstate(over="ignore"):
        return keys, np.nan_to_num(values.astype(np.float32))


def _digest_numbers(values: NDArray[Any]) -> Digests:
    """Hashes each row of numbers.

    Another program may write a number's last digits differently, so numbers are first rounded to float32.
    Times and other large numbers, which that would blur, are rounded to whole numbers instead.
    """
    rows = values.reshape(len(values), -1)
    # A row's digest is a sum over its elements, each times an odd factor of its own, so order counts.
    factors = mix(np.arange(1, rows.shape[1] + 1, dtype=np.uint64)) | 1
    digests = np.empty(len(rows), np.uint64)
    at_once = max(1, HASHED_AT_ONCE // rows.shape[1])
    for start in range(0, len(rows), at_once):
        exact = rows[start : start + at_once].astype(np.float64)
        with np.errstate(over="ignore"):
            rounded = np.where(np.abs(exact) < 2**24, exact.astype(np.float32), np.rint(exact))
        # NaN and zero each have several patterns of bits, which must hash alike.
        bits = np.where(np.isnan(rounded), np.inf, rounded + 0.0).view(np.uint64)
        digests[start : start + at_once] = (bits ^ bits >> 32) @ factors
    return digests


def mix(bits: Digests) -> Digests:
    """Scrambles bits by SplitMix64's last step (Steele et al. 2014), so that every bit of the input affects
    every bit of the output.
    """
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def _copies_in(ordered: Digests, rows: Digests) -> NDArray[np.intp]:
    """Counts how often each of `rows` occurs in the sorted array `ordered`."""
    return ordered.searchsorted(rows, "right") - ordered.searchsorted(rows, "left")
