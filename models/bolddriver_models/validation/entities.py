"""Finds a column of customers, patients or products whose rows share their target.

If a customer has six rows and has left in all six, a random split shows the network five of the answers and
asks for the sixth. The network needs no id for that, since age and income identify the person too. The score
then says nothing about a new customer.

An *entity* column has many values with few rows each. That rules out a category such as a region. Whole
numbers may be ids or a quantity such as a price. Unless the name tells, they count as ids only if they look
like serial numbers or account numbers, and if neighbouring numbers have unrelated targets. Numbers that are
spread evenly over their range count too, as a sample of serial numbers is. But a quantity in a table of
duplicate rows can look like that, so their rows must differ in some other column.

The rows of an entity must share their target, as `shared_targets.py` measures it, and what little it varies
must be noise. A shop's sales may stay near the shop's level and still rise with a promotion. Then there is
something to learn within the shop, and its later rows are what the model is for. The same goes for any
varying amount that is recorded for a place, or for all entities on the same dates.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from bolddriver_answers.datasets import Column
from bolddriver_tables.columns.names import is_named_like_id
from bolddriver_tables.entity_names import is_named_like_entity, words_of
from bolddriver_tables.table import Cells

from ..core.arrays import Mask, Numbering, RowValues
from .shared_targets import ComparableTargets, deviations, ranks
from .splits import has_value, number_by_value

# These are rules of thumb.
FEWEST_ENTITIES = 30
FEWEST_NAMED_ENTITIES = 10
"""This many are enough where the column's name is like an id's."""
MOST_ROWS_EACH = 50
"""An entity has at most this many rows on average. Without a name like an id's, they must also be fewer than
the entities."""
LEAST_REPEATED_SHARE = 0.1
"""At least this share of the rows must repeat an entity, or they can hardly flatter a score."""
FEWEST_REPEATS = 10
"""With fewer such rows, they could all agree by chance."""
FEWEST_UNUSUAL_ENTITIES = 3
"""So many repeated entities must have another target than the commonest, or agreeing proves nothing."""
LONGEST_NAME = 64
"""A text column with a longer cell holds prose, and names nothing."""
LEAST_DENSITY = 0.5
"""Serial numbers fill at least this share of their range."""
FEWEST_DIGITS = 6
"""Account numbers have at least so many digits, and all have equally many."""
MOST_UNEVENNESS = 1.95
"""Values are spread evenly if their Kolmogorov–Smirnov distance from a uniform distribution is below this,
over the root of their count. It is that test's critical value at 0.1%."""
NEIGHBOURS_DIFFER = 0.5
"""The targets of neighbouring ids differ by at least this share of what any two ids' targets do."""
LEAST_FILLED_PANEL = 0.5
"""Entities are recorded on the same dates if this share of all pairs of an entity and a date have a row."""
MOST_EXPLAINED_SHARE = 0.1
"""The variation within entities is noise if no column explains a larger share of it than this."""
LEAST_F = 5.0
"""A column explains it only if the F statistic is above this too, so that chance does not."""
BINS = 8
"""To test that, a number is cut into so many quantile bins."""
MOST_TESTED_ROWS = 20_000
MOST_TESTED_COLUMNS = 100
"""These two bound the time of that test."""

QUANTITY_WORDS = {
    *("price", "cost", "amount", "income", "salary", "wage", "balance", "revenue", "sales", "spend", "value"),
    *("age", "year", "years", "month", "months", "week", "day", "days", "hour", "hours", "time", "tenure"),
    *("count", "total", "quantity", "qty", "size", "area", "length", "height", "weight", "distance"),
    *("score", "rate", "level", "limit", "mileage", "population", "latitude", "longitude", "lat", "lon"),
}
"""Numbers under a name with one of these words are no ids, however they look."""
PLACE_WORDS = {"shop", "store", "branch", "outlet", "site", "station", "warehouse", "filiale", "tienda"}
"""A column with one of these words names places, which are measured again and again."""


class Entity(NamedTuple):
    """A column whose rows share their target, and its number of different values."""

    column: str
    distinct: int


def entity_candidates(columns: Sequence[Column], rows: int) -> list[Column]:
    """Lists the columns that may name entities, from their descriptions alone. The likeliest come first.

    Among equally likely columns, the one with the fewest values comes first. So households are kept together
    and not just their members.
    """
    candidates = [column for column in columns if _may_name_entities(column, rows)]
    return sorted(candidates, key=lambda each: (not _is_named(each), each.type == "number", each.distinct))


def find_entity(
    candidates: Sequence[Column],
    others: Sequence[Column],
    read_column: Callable[[str], Cells],
    counted: Mask,
    targets: ComparableTargets,
) -> Entity | None:
    """Gives the first of the candidates whose rows share their target.

    Args:
        candidates: What `entity_candidates` gave.
        others: All columns but the targets.
        read_column: Reads a column's cells by its name.
        counted: Flags the table's rows that have a target.
        targets: The targets of those rows.
    """
    for column in candidates:
        cells = read_column(column.name).take(counted)
        has_id = has_value(cells)
        if not has_id.any():
            continue
        entities = number_by_value(cells.take(has_id))
        own = targets._replace(values=targets.values[:, has_id])
        if not (_can_show_sharing(entities, own) and own.are_shared_within(entities)):
            continue
        rows = np.flatnonzero(counted)[has_id]
        if column.type == "number" and not _is_named(column):
            if _is_smooth(entities, own):
                continue
            beside = (read_column(each.name).take(rows) for each in others if not each.identifier)
            if not _is_shaped_like_ids(column) and not (
                _is_spread_evenly(cells.values[has_id]) and _differ_in_any(beside, entities)
            ):
                continue
        if not (own.are_classes or _is_constant(entities, own)):
            names = [each.name for each in others if each.type in ("number", "category", "date")]
            tested = (read_column(name).take(rows) for name in names[:MOST_TESTED_COLUMNS])
            if PLACE_WORDS.intersection(words_of(column.name)) or _varies_by(tested, entities, own):
                continue
        return Entity(column.name, int(entities.max()) + 1)
    return None


def _is_named(column: Column) -> bool:
    """Tells whether the column's name is like `customer`, `sku` or `patient_id`."""
    is_like_an_id = is_named_like_id(column.name) and QUANTITY_WORDS.isdisjoint(words_of(column.name))
    return is_like_an_id or is_named_like_entity(column.name)


def _may_name_entities(column: Column, rows: int) -> bool:
    values, filled = column.distinct, rows - column.missing
    is_named = _is_named(column)
    fewest = FEWEST_NAMED_ENTITIES if is_named else max(FEWEST_ENTITIES, filled**0.5)
    if values < max(fewest, filled / MOST_ROWS_EACH) or filled - values < LEAST_REPEATED_SHARE * rows:
        return False
    if column.type == "text":
        return column.identifier or (is_named and (column.longest or 0) <= LONGEST_NAME)
    if column.type != "number":
        return column.type == "category"
    if not column.whole or column.minimum is None or column.maximum is None:
        return False
    return is_named or (column.minimum >= 0 and QUANTITY_WORDS.isdisjoint(words_of(column.name)))


def _is_shaped_like_ids(column: Column) -> bool:
    """Tells whether whole numbers are as dense as serial numbers, or as long as account numbers."""
    assert column.minimum is not None and column.maximum is not None
    are_serial = column.distinct >= LEAST_DENSITY * (column.maximum - column.minimum + 1)
    are_account_numbers = FEWEST_DIGITS <= len(f"{column.minimum:.0f}") == len(f"{column.maximum:.0f}")
    return are_serial or are_account_numbers


def _is_spread_evenly(values: RowValues) -> bool:
    distinct = np.unique(values)
    distance = np.abs((distinct - distinct[0]) / np.ptp(distinct) - np.linspace(0, 1, len(distinct))).max()
    return bool(distance < MOST_UNEVENNESS / np.sqrt(len(distinct)))


def _differ_in_any(columns: Iterable[Cells], entities: Numbering) -> bool:
    """Tells whether the entities' rows are no copies: some column sets half of the repeats apart."""
    rows, count = len(entities), entities.max() + 1
    for cells in islice(columns, MOST_TESTED_COLUMNS):
        if len(np.unique(entities * rows + number_by_value(cells))) - count >= (rows - count) / 2:
            return True
    return False


def _can_show_sharing(entities: Numbering, targets: ComparableTargets) -> bool:
    """Tells whether enough entities repeat, with enough different targets, for agreement to mean anything."""
    sizes = np.bincount(entities)
    if len(entities) - len(sizes) < FEWEST_REPEATS:
        return False
    counts = np.unique(_of_each(entities, targets.values[0])[sizes > 1], return_counts=True)[1]
    return bool(counts.sum() - counts.max() >= FEWEST_UNUSUAL_ENTITIES)


def _is_smooth(entities: Numbering, targets: ComparableTargets) -> bool:
    """Tells whether neighbouring numbers have like targets, as those of a quantity do."""
    in_order = _of_each(entities, targets.values[0])
    shuffled = np.random.default_rng(0).permutation(in_order)
    steps = [
        np.diff(each) != 0 if targets.are_classes else np.diff(each) ** 2 for each in (in_order, shuffled)
    ]
    return bool(steps[0].mean() < NEIGHBOURS_DIFFER * steps[1].mean())


def _of_each(entities: Numbering, values: RowValues) -> RowValues:
    """Gives the value of one row of each entity."""
    of_each = np.empty(entities.max() + 1)
    of_each[entities] = values
    return of_each


def _is_constant(entities: Numbering, targets: ComparableTargets) -> bool:
    return all(np.array_equal(_of_each(entities, each)[entities], each) for each in targets.values)


def _is_panel(dates: Cells, entities: Numbering) -> bool:
    """Tells whether the entities have several dates each, and largely the same ones."""
    days, count = number_by_value(dates), entities.max() + 1
    pairs = len(np.unique(days * count + entities))
    return bool(pairs > count and pairs >= LEAST_FILLED_PANEL * count * (days.max() + 1))


def _varies_by(columns: Iterable[Cells], entities: Numbering, targets: ComparableTargets) -> bool:
    """Tells whether any of the columns explains how a regression's target varies within the entities.

    That is an analysis of variance over the column's bins, once each entity's mean has been taken off. The
    dates of a panel count without it.
    """
    sample = entities % (1 + len(entities) // MOST_TESTED_ROWS) == 0
    sample &= np.bincount(entities)[entities] > 1
    if not sample.any():
        return False
    within = deviations(targets.values[0][sample], entities[sample])
    total, freedom = np.sum(within**2), len(within) - len(np.unique(entities[sample]))
    for cells in columns:
        if cells.type == "date" and _is_panel(cells, entities):
            return True
        own = cells.take(sample)
        bins = number_by_value(own) if own.spellings else (ranks(own.values) * BINS).astype(np.intp)
        sizes = np.bincount(bins)
        explained = np.sum(np.bincount(bins, within) ** 2 / np.maximum(sizes, 1))
        by_chance = total * (np.count_nonzero(sizes) - 1) / freedom
        if explained > max(MOST_EXPLAINED_SHARE * total, LEAST_F * by_chance):
            return True
    return False
