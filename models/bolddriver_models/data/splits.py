"""Which rows train, and which rows judge."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_tables.table import Cells, Table, fold

from ..core.errors import TrainingError
from ..spec import Spec
from .targets import Truth

Rows = NDArray[np.intp]

FEWEST_DISTINCT_ROWS = 20


class Fold(NamedTuple):
    train: Rows
    validation: Rows


def split(spec: Spec, table: Table, inputs: list[str], truth: Truth) -> list[Fold]:
    """Split the rows as `spec.validation` says. With a validation data set or none, all of them train."""
    how = spec.validation
    if how is None or how.dataset_id is not None:
        return [Fold(np.arange(len(truth)), np.arange(0))]
    random = np.random.default_rng(how.seed)
    units = _number(table[how.group_by]) if how.group_by is not None else _copies(table, inputs, truth)
    if units.max() + 1 < max(2, spec.folds):
        raise TrainingError(
            ErrorCode.TOO_FEW_ROWS,
            "Too few rows or groups have a target to hold any out. Use fewer folds, or `validation: null`.",
        )
    if how.order_by is not None:
        assert how.fraction
        times = np.nan_to_num(table[how.order_by].values, nan=-np.inf)
        held = [_latest(times, units if how.group_by is not None else np.arange(len(truth)), how.fraction)]
    else:
        place = _fair_order(units, _strata(spec, truth), random)[units]
        if how.folds:
            held = [place % how.folds == turn for turn in range(how.folds)]
        else:
            assert how.fraction
            held = [_evenly_spaced(units.max() + 1, how.fraction)[place]]
            if spec.task == "classification":
                held = [_keep_every_class(held[0], units, truth[:, 0])]
    if not all(each.any() and not each.all() for each in held):
        raise TrainingError(
            ErrorCode.TOO_FEW_ROWS,
            "The rows cannot be split: one side would be empty. Change `validation`, or set it to null.",
        )
    return [Fold(np.flatnonzero(~each), np.flatnonzero(each)) for each in held]


def training_rows(folds: list[Fold]) -> Rows:
    """The rows that any fold trains on."""
    return np.unique(np.concatenate([each.train for each in folds]))


def take_subset(spec: Spec, rows: Rows, truth: Truth) -> Rows:
    """A fair `spec.subset` of the training rows."""
    if spec.subset == 1 or len(rows) < 2:
        return rows
    random = np.random.default_rng(spec.validation.seed or 0 if spec.validation else spec.seed)
    place = _fair_order(np.arange(len(rows)), _strata(spec, truth[rows]), random)
    return rows[_evenly_spaced(len(rows), spec.subset)[place]]


def _number(cells: Cells) -> Rows:
    """A number from 0 for each row, the same where the cells mean the same."""
    values = cells.values
    if cells.spellings:
        ranks: dict[str, int] = {}
        values = np.array([ranks.setdefault(fold(each), len(ranks)) for each in cells.spellings])[values]
    elif values.ndim > 1:
        flat = np.ascontiguousarray(values.reshape(len(values), -1))
        values = flat.view(f"V{flat[0].nbytes}")[:, 0]
    return np.unique(values, return_inverse=True)[1]


def _copies(table: Table, inputs: list[str], truth: Truth) -> Rows:
    """Numbers the rows so that copies share a number, where it is right to keep them together."""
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
    return np.arange(rows) if distinct < FEWEST_DISTINCT_ROWS or are_observations or is_lookup else units


def _strata(spec: Spec, truth: Truth) -> NDArray[np.float64]:
    target = truth[:, 0]
    if spec.task == "classification":
        return target
    return np.searchsorted(np.quantile(target, np.arange(1, 10) / 10), target).astype(float)


def _fair_order(units: Rows, strata: NDArray[np.float64], random: np.random.Generator) -> Rows:
    """Each unit's place in an order where every few places make a sample of all strata and sizes."""
    first, sizes = np.unique(units, return_index=True, return_counts=True)[1:]
    return np.argsort(np.lexsort((random.random(len(first)), sizes, strata[first])))


def _evenly_spaced(count: int, share: float) -> NDArray[np.bool_]:
    chosen = min(max(round(count * share), 1), count - 1)
    mask = np.zeros(count, bool)
    mask[((np.arange(chosen) + 0.5) * count / chosen).astype(int)] = True
    return mask


def _keep_every_class(
    held: NDArray[np.bool_], units: Rows, classes: NDArray[np.float64]
) -> NDArray[np.bool_]:
    for lost in np.setdiff1d(classes[held], classes[~held]):
        held = held & (units != units[np.argmax(classes == lost)])
    return held


def _latest(times: NDArray[np.float64], units: Rows, share: float) -> NDArray[np.bool_]:
    """Rows of one time stay together, and a group is as late as its last row."""
    ends = np.full(units.max() + 1, -np.inf)
    np.maximum.at(ends, units, times)
    distinct, counts = np.unique(ends[units], return_counts=True)
    later = len(times) - np.cumsum(counts)
    last_in_training = np.argmin(np.abs(later[:-1] - share * len(times))) if len(distinct) > 1 else 0
    return ends[units] > distinct[last_in_training]
