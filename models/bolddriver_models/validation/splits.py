"""Which rows train, and which rows judge."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_tables.table import Cells, Table

from ..core.arrays import Mask, Rows, Truth
from ..core.errors import TrainingError
from ..spec import Spec
from ..spec.job import HELD_OUT_SHARE, Validation
from .time_order import Times, cuts

FEWEST_DISTINCT_ROWS = 20
MOST_HELD_OUT = 0.5
"""The share of the rows that a backtest may judge, or of the new ones that `fraction` may grow to."""


class Fold(NamedTuple):
    train: Rows
    validation: Rows


def split(spec: Spec, table: Table, truth: Truth, units: Rows, may_judge: Mask) -> list[Fold]:
    """As `spec.validation` says. A unit's rows stay together, and only rows that `may_judge` are held."""
    how = spec.validation
    assert how
    if units.max() + 1 < max(2, spec.folds):
        raise TrainingError(
            ErrorCode.TOO_FEW_ROWS,
            "Too few rows or groups have a target to hold any out. Use fewer folds, or `validation: null`.",
        )
    if how.order_by is None:
        held = _at_random(spec, how, truth, units, may_judge)
        folds = [Fold(np.flatnonzero(~each), np.flatnonzero(each)) for each in held]
    else:
        folds = _in_time(how, unit_times(table[how.order_by], units), may_judge)
    if not all(len(rows) for each in folds for rows in each):
        raise TrainingError(
            ErrorCode.TOO_FEW_ROWS,
            "The rows cannot be split: one side would be empty. Change `validation`, or set it to null.",
        )
    return folds


def find_units(how: Validation, table: Table, copies: Rows | None, rows: int) -> Rows:
    """Numbers the rows from 0, so that those which must stay on one side share a number."""
    if how.group_by is not None:
        return _number(table[how.group_by])
    return np.arange(rows) if copies is None or how.order_by is not None else copies


def find_copies(table: Table, inputs: list[str], truth: Truth) -> Rows | None:
    """Numbers the rows so that copies share a number. None where it is right to split copies freely."""
    rows = len(truth)
    units = np.zeros(rows, np.intp)
    for cells in (table[name] for name in inputs):
        units = np.unique(units * rows + _number(cells), return_inverse=True)[1]
        if units.max() + 1 == rows:
            return np.arange(rows)
    distinct = units.max() + 1
    # Where the same inputs often come with other targets, the rows are separate observations.
    are_observations = len(np.unique(units * rows + _number(Cells("array", truth)))) > 1.25 * distinct
    # Where a category's value all but names the row, holding its copies out would hide it from training.
    levels = [_number(table[name]).max() + 1 for name in inputs if table[name].spellings]
    is_lookup = max(levels, default=0) > distinct / 3 and (rows >= 5 * distinct or len(levels) == len(inputs))
    return None if distinct < FEWEST_DISTINCT_ROWS or are_observations or is_lookup else units


def inner_parts(spec: Spec, table: Table, inputs: list[str], truth: Truth, count: int) -> Rows:
    """Deals the rows into fair parts, unrelated to the folds. What a split keeps together shares a part."""
    how = spec.validation or Validation()
    if how.group_by not in table:  # A refit lacks the groups if the validation data set does.
        how = how.model_copy(update={"group_by": None})
    units = find_units(how, table, find_copies(table, inputs, truth), len(truth))
    return (
        _fair_order(units, _strata(spec, truth), np.random.default_rng([how.seed or 0, count]))[units] % count
    )


def unit_times(cells: Cells, units: Rows) -> Times:
    """A group is as late as its last row, and a row without a time is the earliest."""
    ends = np.full(units.max() + 1, -np.inf)
    np.fmax.at(ends, units, cells.values)
    return ends[units]


def training_rows(folds: list[Fold]) -> Rows:
    """The rows that any fold trains on."""
    is_trained_on = np.zeros(1 + max(each.train.max(initial=0) for each in folds), bool)
    for each in folds:
        is_trained_on[each.train] = True
    return np.flatnonzero(is_trained_on)


def take_subset(spec: Spec, rows: Rows, truth: Truth) -> Rows:
    """A fair `spec.subset` of the training rows."""
    if spec.subset == 1 or len(rows) < 2:
        return rows
    random = np.random.default_rng(spec.validation.seed or 0 if spec.validation else spec.seed)
    place = _fair_order(np.arange(len(rows)), _strata(spec, truth[rows]), random)
    return rows[_evenly_spaced(len(rows), spec.subset)[place]]


def _at_random(spec: Spec, how: Validation, truth: Truth, units: Rows, may_judge: Mask) -> list[Mask]:
    candidates = np.unique(units[may_judge], return_inverse=True)[1]
    order = _fair_order(candidates, _strata(spec, truth[may_judge]), np.random.default_rng(how.seed))
    place = np.zeros(len(truth), np.intp)
    place[may_judge] = order[candidates]
    if how.folds:
        return [may_judge & (place % how.folds == turn) for turn in range(how.folds)]
    held = may_judge & _evenly_spaced(len(order), _share_of_candidates(how, may_judge))[place]
    return [_keep_every_class(held, units, truth[:, 0]) if spec.task == "classification" else held]


def _in_time(how: Validation, times: Times, may_judge: Mask) -> list[Fold]:
    """Each block of the latest rows judges networks that trained on the rows before it."""
    starts = cuts(times[may_judge], _share_of_candidates(how, may_judge), how.folds or 1)
    block = np.where(may_judge, starts.searchsorted(times, "right"), 0)
    return [
        Fold(np.flatnonzero(block < turn), np.flatnonzero(block == turn))
        for turn in range(1, len(starts) + 1)
    ]


def _share_of_candidates(how: Validation, may_judge: Mask) -> float:
    """A share is one of all rows, as far as that leaves new rows to learn from."""
    share = how.fraction or min(HELD_OUT_SHARE * (how.folds or 1), MOST_HELD_OUT)
    return max(share, min(share / float(may_judge.mean()), MOST_HELD_OUT))


def _number(cells: Cells) -> Rows:
    """A number from 0 for each row, the same where the cells mean the same."""
    values = cells.values
    if cells.spellings:
        ranks: dict[str, int] = {}
        categories = map(cells.category, cells.spellings)
        values = np.array([ranks.setdefault(category, len(ranks)) for category in categories])[values]
    elif values.ndim > 1:
        flat = np.ascontiguousarray(values.reshape(len(values), -1))
        values = flat.view(f"V{flat[0].nbytes}")[:, 0]
    return np.unique(values, return_inverse=True)[1]


def _strata(spec: Spec, truth: Truth) -> NDArray[np.float64]:
    target = truth[:, 0]
    if spec.task == "classification":
        return target
    return np.searchsorted(np.quantile(target, np.arange(1, 10) / 10), target).astype(float)


def _fair_order(units: Rows, strata: NDArray[np.float64], random: np.random.Generator) -> Rows:
    """Each unit's place in an order where every few places make a sample of all strata and sizes."""
    first, sizes = np.unique(units, return_index=True, return_counts=True)[1:]
    return np.argsort(np.lexsort((random.random(len(first)), sizes, strata[first])))


def _evenly_spaced(count: int, share: float) -> Mask:
    chosen = min(max(round(count * share), 1), count - 1)
    mask = np.zeros(count, bool)
    mask[((np.arange(chosen) + 0.5) * count / chosen).astype(int)] = True
    return mask


def _keep_every_class(held: Mask, units: Rows, classes: NDArray[np.float64]) -> Mask:
    for lost in np.setdiff1d(classes[held], classes[~held]):
        held = held & (units != units[np.argmax(classes == lost)])
    return held
