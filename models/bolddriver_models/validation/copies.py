"""Keeps a row's copies from training the network that the row judges, whichever inputs a job takes.

Two jobs on one table can be compared only if the same rows judge them. So the split must not depend on the
inputs, and it keeps together the rows that are copies in the *table*. Copies rarely agree in every column:

    row_id  age  income  exported  left
       17    41   52300   monday    yes
      903    41   52300   friday    yes

So `table_copies` disregards the ids of rows. It also disregards one further column, such as `exported`, if
the rows that then coincide share their target and are far too many to be chance.

A job that takes few of the columns may still see copies where the table has none. `purged` removes those from
the training rows of each fold. That changes what a network learns from, but not which rows judge it.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.columns.describe import describe
from bolddriver_tables.columns.names import is_named_like_index
from bolddriver_tables.table import Cells, Table

from ..core.arrays import Numbering, Truth
from ..spec import Spec
from .seen import Digests, digest_cells, mix
from .shared_targets import ComparableTargets
from .splits import Fold, find_copies, number_by_value

# These are rules of thumb.
INDEPENDENT_PROOFS = 4
"""If so many separate sets of columns each tell the rows apart, the other columns need not be read."""
NEARLY_ALL = 0.999
"""Columns tell the rows apart if this share of the rows are distinct in them. `purged` sees to the rest."""
LEAST_MERGED_SHARE = 0.25
"""A column is disregarded only if that turns this share of the distinct rows into copies. Fewer are cheap to
purge."""
BEYOND_CHANCE = 10
"""Copies are no coincidence if they are so many times as common as among independent columns."""
LEAST_SHARE_LEFT = 0.25
"""Copies that may be a coincidence are not purged if less than this share of the training rows would stay."""


def table_copies(spec: Spec, table: Table, truth: Truth) -> Numbering | None:
    """Numbers the rows so that copies share a number, by all of the table's columns and not by the inputs.

    It gives None for the kinds of table whose copies may be split, which `find_copies` lists.
    """
    columns = {name: cells for name, cells in table.items() if name not in spec.targets}
    if _has_no_copies(columns, len(truth)):
        return np.arange(len(truth))
    columns = {name: cells for name, cells in columns.items() if not _holds_row_ids(name, cells)}
    hiding = _column_that_hides_copies(spec, columns, truth)
    return find_copies(table, [name for name in columns if name != hiding], truth)


def purged(spec: Spec, folds: list[Fold], inputs: Table, copies: Numbering, truth: Truth) -> list[Fold]:
    """Drops each fold's training rows that are `copies`, in the job's inputs, of one of its validation rows.

    Rows that differ in their targets too are separate observations, and stay.
    """
    kept = [train[~np.isin(copies[train], copies[held], kind="table")] for train, held in folds]
    share_left = min(len(rows) / len(fold.train) for rows, fold in zip(kept, folds, strict=True))
    if share_left in (0, 1) or not _targets(spec, truth).are_shared_within(copies):
        return folds
    if share_left < LEAST_SHARE_LEFT and not _are_beyond_chance(copies, inputs):
        return folds
    return [Fold(rows, fold.validation) for rows, fold in zip(kept, folds, strict=True)]


def _has_no_copies(columns: Table, rows: int) -> bool:
    """Tells quickly whether the rows differ in so many columns that none can be copies."""
    proofs, digests = 0, np.zeros(rows, np.uint64)
    for cells in columns.values():
        digests = mix(digests + _digests(cells))
        if _count_distinct(digests) >= NEARLY_ALL * rows:
            proofs, digests = proofs + 1, np.zeros(rows, np.uint64)
        if proofs == INDEPENDENT_PROOFS:
            return True
    return False


def _holds_row_ids(name: str, cells: Cells) -> bool:
    """Tells whether a column only tells the rows apart, as an order number or pandas' index does."""
    if is_named_like_index(name):
        return True
    if cells.values.ndim > 1 or _count_distinct(cells.values) < len(cells.values):
        return False
    return describe(name, cells).identifier


def _column_that_hides_copies(spec: Spec, columns: Table, truth: Truth) -> str | None:
    """Finds the one column in which rows that are otherwise copies differ, if there is one."""
    if len(columns) < 3:
        return None
    # A row's digest is a sum over its cells, so that any one column can be taken out of it again.
    salts = dict(zip(columns, mix(np.arange(1, len(columns) + 1, dtype=np.uint64)), strict=True))

    def term(name: str) -> Digests:
        return mix(_digests(columns[name]) + salts[name])

    whole = sum(map(term, columns), np.zeros(len(truth), np.uint64))
    distinct_without = {name: _count_distinct(whole - term(name)) for name in columns}
    hiding = min(columns, key=distinct_without.__getitem__)
    if distinct_without[hiding] > (1 - LEAST_MERGED_SHARE) * _count_distinct(whole):
        return None
    copies = np.unique(whole - term(hiding), return_inverse=True)[1]
    others = {name: cells for name, cells in columns.items() if name != hiding}
    # Rows that share an id are one customer's and not copies. Whether those may be split is up to the spec.
    if any(_is_id_of(copies, cells) for cells in others.values()):
        return None
    # Exact copies are left out of the test, since they would pass it whatever the others do.
    first = np.unique(whole, return_index=True)[1]
    are_copies = _targets(spec, truth[first]).are_shared_within(copies[first])
    return hiding if are_copies and _are_beyond_chance(copies, others) else None


def _is_id_of(groups: Numbering, cells: Cells) -> bool:
    """Tells whether a column of words or whole numbers has a value of its own for each group."""
    is_whole = cells.values.ndim == 1 and bool(np.all(cells.values % 1 == 0))
    return is_whole and _count_distinct(cells.values) > groups.max()


def _are_beyond_chance(copies: Numbering, columns: Mapping[str, Cells]) -> bool:
    """Tells whether two rows are copies far more often than they would be if the columns were independent."""

    def chance_of_a_match(numbers: Numbering) -> float:
        counts = np.bincount(numbers)
        return float(np.sum(counts * (counts - 1.0)) / (len(numbers) * (len(numbers) - 1.0)))

    by_chance = np.prod([chance_of_a_match(number_by_value(cells)) for cells in columns.values()])
    return bool(chance_of_a_match(copies) > BEYOND_CHANCE * by_chance)


def _targets(spec: Spec, truth: Truth) -> ComparableTargets:
    return ComparableTargets.of(truth, are_classes=spec.task != "regression")


def _digests(cells: Cells) -> Digests:
    """Hashes a column. Strings go by their index among the spellings, which spares reading a million."""
    return cells.values.astype(np.uint64) if cells.spellings else digest_cells(cells)


def _count_distinct(values: NDArray[Any]) -> int:
    ordered = np.sort(values)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
