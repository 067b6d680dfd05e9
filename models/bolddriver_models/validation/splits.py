"""Splits a table's rows into those that train and those that validate.

A score can be believed only if the validation rows are as new to the model as later rows will be. So the
split is not made row by row, but by *units*: sets of rows that must stay on one side. A unit is a group if
the spec has `group_by`. Otherwise it is a row together with its *copies* (see `copies.py`). But
it is a single row in a split by time, and in the kinds of table that `find_copies` lists.

Random splits are stratified. The units are sorted by class, or by the decile of a regression's target, and
then dealt out in turn. With `order_by`, the latest rows validate instead, and several folds make a backtest:

    time ->   [ earlier rows ........ ][ 1 ][ 2 ][ 3 ]
    fold 1     train                    val
    fold 2     train                   train val
    fold 3     train                   train train val
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_tables.table import Cells, Table

from ..core.arrays import Mask, Numbering, Rows, Truth
from ..core.errors import TrainingError
from ..core.known_cells import over_known_cells
from ..spec import Spec
from ..spec.job import HELD_OUT_SHARE, Validation
from .horizon import HorizonError, window_starts
from .time_order import Times, cuts

FEWEST_DISTINCT_ROWS = 20
"""With fewer distinct rows, as in XOR, a table is a truth table, and every one of them must be trained on."""
TARGETS_OF_OBSERVATIONS = 1.25
"""If equal inputs come with more targets than this on average, the rows are separate observations.

This and the next two thresholds are rules of thumb.
"""
ROWS_OF_A_KEY = 3
"""A category all but names the row if its values have fewer distinct rows than this on average."""
COPIES_IN_A_LOOKUP = 5
"""A table whose rows occur this often on average is one in which values are looked up again and again."""
MOST_GAPS_IN_A_GROUP = 0.1
"""Up to this share of the rows, half of a default fold, those without a `group_by` value are one group."""
MOST_HELD_OUT = 0.5
"""This caps the held-out share in the two cases in which it grows by itself.

A backtest holds out more rows the more blocks it has. And if only some rows may validate, a larger share of
those is taken. A spec's own larger `fraction` still holds.
"""


class Fold(NamedTuple):
    """The rows that a network trains on, and the rows that judge it."""

    train: Rows
    validation: Rows


def split(spec: Spec, table: Table, truth: Truth, units: Numbering, may_judge: Mask) -> list[Fold]:
    """Makes the folds that `spec.validation` asks for.

    `units` has each row's unit, from `find_units`. Rows that are false in `may_judge`, such as those that the
    model in `init_from` has seen, always train.
    """
    settings = spec.validation
    assert settings
    if units.max() + 1 < max(2, spec.folds):
        raise TrainingError(
            ErrorCode.TOO_FEW_ROWS,
            "Too few rows or groups have a target to hold any out. Use fewer folds, or `validation: null`.",
        )
    if settings.order_by is None:
        held = _at_random(spec, settings, truth, units, may_judge)
        folds = [Fold(np.flatnonzero(~each), np.flatnonzero(each)) for each in held]
    else:
        folds = _in_time(settings, unit_times(table[settings.order_by], units), may_judge)
    if not all(len(rows) for each in folds for rows in each):
        raise TrainingError(
            ErrorCode.TOO_FEW_ROWS,
            "The rows cannot be split: one side would be empty. Change `validation`, or set it to null.",
        )
    return folds


def find_units(settings: Validation, table: Table, copies: Numbering | None, rows: int) -> Numbering:
    """Gives the unit of each of the table's `rows` rows. `copies` comes from `find_copies`."""
    if settings.group_by is not None:
        return number_groups(table[settings.group_by])
    return np.arange(rows) if copies is None or settings.order_by is not None else copies


def number_groups(cells: Cells) -> Numbering:
    """Numbers the rows by their group. Rows with a gap form one group, unless they are too many for that.

    Guests without a customer number would otherwise fill a fold by themselves.
    """
    groups, is_gap = number_by_value(cells), ~has_value(cells)
    if is_gap.mean() <= MOST_GAPS_IN_A_GROUP:
        return groups
    return np.unique(np.where(is_gap, len(groups) + np.arange(len(groups)), groups), return_inverse=True)[1]


def has_value(cells: Cells) -> Mask:
    """Flags the rows that are not gaps. A column of words holds indices into its `spellings`."""
    if cells.spellings:
        return np.array([bool(cells.category(each)) for each in cells.spellings])[cells.values]
    return ~np.isnan(cells.values.reshape(len(cells.values), -1).sum(axis=1))


def find_copies(table: Table, inputs: list[str], truth: Truth) -> Numbering | None:
    """Numbers the rows so that those with equal inputs share a number, or gives None if such copies may be
    split.

    A copy in the training rows usually makes a validation row trivial to predict, which flatters the score.
    But in three kinds of table new rows will repeat old ones too, and holding all copies out would make the
    score too gloomy:

    - A truth table, which has only a few distinct rows.
    - Separate observations, in which equal inputs often come with different targets.
    - A lookup table, such as a price list, in which a category names the row. The model must know every name.
    """
    rows = len(truth)
    units = np.zeros(rows, np.intp)
    for name in inputs:
        # Each pair of the number so far and this column's gets a code of its own.
        own = number_by_value(table[name])
        units = units * (own.max() + 1) + own
        # Closing the gaps between the codes takes a sort. So it waits until another column could overflow
        # them, or until they are so many that the rows may well be all distinct.
        if units.max() >= min(rows**2, np.iinfo(np.intp).max // rows - 1) or name == inputs[-1]:
            units = np.unique(units, return_inverse=True)[1]
            if units.max() + 1 == rows:
                return np.arange(rows)
    distinct = units.max() + 1
    is_truth_table = distinct < FEWEST_DISTINCT_ROWS

    distinct_with_target = len(np.unique(units * rows + number_by_value(Cells("array", truth))))
    are_observations = distinct_with_target > TARGETS_OF_OBSERVATIONS * distinct

    # This is the count of distinct values in each column of strings.
    levels = [number_by_value(table[name]).max() + 1 for name in inputs if table[name].spellings]
    has_key = max(levels, default=0) > distinct / ROWS_OF_A_KEY
    has_only_categories = len(levels) == len(inputs)
    is_lookup = has_key and (rows >= COPIES_IN_A_LOOKUP * distinct or has_only_categories)

    return None if is_truth_table or are_observations or is_lookup else units


def inner_parts(spec: Spec, table: Table, inputs: list[str], truth: Truth, count: int) -> Numbering:
    """Deals the rows into `count` stratified parts, such as the inner folds of cross-fitting, and gives each
    row's part. The parts are unrelated to the job's folds, and units stay together.
    """
    settings = spec.validation or Validation()
    # A refit stacks the training data set and any separate one for validation, and keeps only the columns
    # that both have. So the column of groups may be missing.
    if settings.group_by not in table:
        settings = settings.model_copy(update={"group_by": None})
    units = find_units(settings, table, find_copies(table, inputs, truth), len(truth))
    random = np.random.default_rng([settings.seed or 0, count])
    return _stratified_order(units, _strata(spec, truth), random)[units] % count


def unit_times(cells: Cells, units: Numbering) -> Times:
    """Gives each row the time of its unit's latest row. A unit without any time counts as the earliest."""
    ends = np.full(units.max() + 1, -np.inf)
    np.fmax.at(ends, units, cells.values)
    return ends[units]


def training_rows(folds: list[Fold]) -> Rows:
    """Gives the rows that at least one fold trains on."""
    times_trained_on = np.bincount(np.concatenate([each.train for each in folds]))
    return np.flatnonzero(times_trained_on)


def take_subset(spec: Spec, rows: Rows, truth: Truth) -> Rows:
    """Draws a stratified share, `spec.subset`, of the training rows."""
    if spec.subset == 1 or len(rows) < 2:
        return rows
    random = np.random.default_rng(spec.validation.seed or 0 if spec.validation else spec.seed)
    place = _stratified_order(np.arange(len(rows)), _strata(spec, truth[rows]), random)
    return rows[_evenly_spaced(len(rows), spec.subset)[place]]


def _at_random(
    spec: Spec, settings: Validation, truth: Truth, units: Numbering, may_judge: Mask
) -> list[Mask]:
    """Flags the validation rows of each fold of a stratified random split."""
    candidates = np.unique(units[may_judge], return_inverse=True)[1]
    order = _stratified_order(
        candidates, _strata(spec, truth[may_judge]), np.random.default_rng(settings.seed)
    )
    place = np.zeros(len(truth), np.intp)
    place[may_judge] = order[candidates]
    if settings.folds:
        return [may_judge & (place % settings.folds == fold) for fold in range(settings.folds)]
    held = may_judge & _evenly_spaced(len(order), _share_of_candidates(settings, may_judge))[place]
    return [_keep_every_class(held, units, truth[:, 0]) if spec.task == "classification" else held]


def _in_time(settings: Validation, times: Times, may_judge: Mask) -> list[Fold]:
    """Makes folds in which each block of the latest rows validates, and all rows before that block train."""
    blocks = settings.folds or 1
    if settings.horizon is None:
        starts = cuts(times[may_judge], _share_of_candidates(settings, may_judge), blocks)
    else:
        try:
            starts = window_starts(times[may_judge], settings.horizon, blocks)
        except HorizonError as refusal:
            raise TrainingError(ErrorCode.TOO_FEW_ROWS, str(refusal)) from None
    # The blocks count from 1. Block 0 has the rows that always train.
    block = np.where(may_judge, starts.searchsorted(times, "right"), 0)
    return [
        Fold(np.flatnonzero(block < fold), np.flatnonzero(block == fold))
        for fold in range(1, len(starts) + 1)
    ]


def _share_of_candidates(settings: Validation, may_judge: Mask) -> float:
    """Tells what share is held out of the *candidates*, the rows that may validate. In a backtest, that is
    for all blocks together.

    `fraction` is a share of all rows. If only some may validate, a larger share of those is taken, but some
    are always left to learn from.
    """
    share = settings.fraction or min(HELD_OUT_SHARE * (settings.folds or 1), MOST_HELD_OUT)
    return max(share, min(share / float(may_judge.mean()), MOST_HELD_OUT))


def number_by_value(cells: Cells) -> Numbering:
    """Numbers the rows from 0, so that cells which mean the same share a number."""
    values = cells.values
    if cells.spellings:
        # In a column of strings, `values` are indices into `spellings`, the distinct cells as written.
        # Several spellings, such as `Oak` and `oak`, may be one category.
        ranks: dict[str, int] = {}
        categories = map(cells.category, cells.spellings)
        values = np.array([ranks.setdefault(category, len(ranks)) for category in categories])[values]
        # The ranks are small whole numbers, so those that no row has are dropped without a sort.
        return (np.cumsum(np.bincount(values) > 0) - 1)[values]
    if values.ndim > 1:
        flat = np.ascontiguousarray(values.reshape(len(values), -1))
        values = flat.view(f"V{flat[0].nbytes}")[:, 0]
    return np.unique(values, return_inverse=True)[1]


def _strata(spec: Spec, truth: Truth) -> NDArray[np.float64]:
    """Gives each row's class, its rarest label, or the decile of its first target. A gap comes last."""
    if spec.task == "multilabel":
        has = truth[:, np.argsort(np.sum(truth == 1, axis=0), kind="stable")] == 1
        return np.where(has.any(axis=1), has.argmax(axis=1), has.shape[1]).astype(float)
    target = truth[:, 0]
    if spec.task == "classification":
        return target
    edges = over_known_cells(lambda known, _: np.quantile(known, np.arange(1, 10) / 10, axis=0), truth[:, :1])
    return np.where(np.isnan(target), len(edges) + 1.0, np.searchsorted(edges[:, 0], target))


def _stratified_order(units: Numbering, strata: NDArray[np.float64], random: np.random.Generator) -> Rows:
    """Gives each unit's rank when they are sorted by stratum, then by size, then at random. Taking every k-th
    rank then gives a stratified sample. A unit's stratum is that of its first row.
    """
    first, sizes = np.unique(units, return_index=True, return_counts=True)[1:]
    return np.argsort(np.lexsort((random.random(len(first)), sizes, strata[first])))


def _evenly_spaced(count: int, share: float) -> Mask:
    """Flags a share of `count` ranks at even steps. At least one is flagged, and at least one is not."""
    chosen = min(max(round(count * share), 1), count - 1)
    mask = np.zeros(count, bool)
    mask[((np.arange(chosen) + 0.5) * count / chosen).astype(int)] = True
    return mask


def _keep_every_class(held: Mask, units: Numbering, classes: NDArray[np.float64]) -> Mask:
    """Moves one unit back to the training rows for each class that would otherwise have none there."""
    for lost in np.setdiff1d(classes[held], classes[~held]):
        held = held & (units != units[np.argmax(classes == lost)])
    return held
