"""Holding out rows that can judge a model: those that no network of it has learned from."""

from typing import NamedTuple

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import ErrorCode
from bolddriver_tables.table import Table

from ..core.arrays import Mask, Rows, Truth
from ..core.errors import TrainingError
from ..core.findings import TrainingFinding
from ..spec import Spec
from ..spec.job import FEWEST_ROWS_TO_SPLIT, Validation
from .seen import SeenRows, digest_rows
from .splits import Fold, find_copies, find_units, split, unit_times


class LabelledRows(NamedTuple):
    """Those of a data set that have a target."""

    table: Table
    truth: Truth
    numbers: Rows
    """Each one's place in the data set."""


class Holdout(NamedTuple):
    folds: list[Fold]
    is_scored: bool = True
    """Rows that a parent has seen can still tell when to stop, but a score on them would flatter."""


def hold_out_own_rows(
    spec: Spec, rows: LabelledRows, inputs: list[str], seen: SeenRows | None, findings: list[Finding]
) -> Holdout:
    how = spec.validation
    assert how
    table, truth, _ = rows
    copies = find_copies(table, inputs, truth)
    units = find_units(how, table, copies, len(truth))
    every_row = np.ones(len(truth), bool)
    if seen is None:
        return Holdout(split(spec, table, truth, units, every_row))

    is_seen = seen.contains(digest_rows(table, inputs, truth), by_inputs=copies is not None)
    is_seen |= seen.shares_a_group(table, len(truth))
    is_new = ~np.isin(units, units[is_seen])
    parts = units
    if how.order_by is not None:
        times = unit_times(table[how.order_by], units)
        is_new &= times >= np.fmax.reduce(table[how.order_by].values[is_seen], initial=-np.inf)
        parts = np.unique(times, return_inverse=True)[1]
    fewest_parts = max(2, spec.folds) if how.order_by is None else spec.folds
    is_scored = _are_enough(is_new) and (not is_seen.any() or len(np.unique(parts[is_new])) >= fewest_parts)
    findings += _on_new_rows(how, seen, is_new, is_scored)
    return Holdout(split(spec, table, truth, units, is_new if is_scored else every_row), is_scored)


def hold_out_data_set(
    spec: Spec,
    training: LabelledRows,
    validation: LabelledRows,
    inputs: list[str],
    seen: SeenRows | None,
    findings: list[Finding],
) -> Holdout:
    """The validation rows follow the others."""
    assert spec.validation
    own, other = (digest_rows(each.table, inputs, each.truth) for each in (training, validation))
    is_repeated = np.isin(other, own)
    # Some tables repeat rows by nature, and then a fair sample repeats about as many.
    counts = np.unique(own, return_counts=True)[1]
    is_chance = is_repeated.mean() <= 1.5 * counts[counts > 1].sum() / len(own) + 0.01
    if np.array_equal(np.sort(own), np.sort(other)) or (is_repeated.all() and not is_chance):
        raise TrainingError(
            ErrorCode.SEEN_ROWS,
            "Every row of the validation data set is in the training data too, so it cannot judge the model. "
            "Use other rows, or leave `validation` out.",
        )
    may_judge = np.ones(len(other), bool) if is_chance else ~is_repeated
    if not is_chance:
        detail = (
            f"{is_repeated.sum():,} of the {len(other):,} rows of the validation data set are in the "
            "training data too, and were left out of its score."
        )
        findings.append(TrainingFinding.REPEATED_ROWS.finding(detail))

    is_scored = True
    if seen:
        copies = find_copies(validation.table, inputs, validation.truth)
        is_new = ~seen.contains(other, by_inputs=copies is not None)
        is_new &= ~seen.shares_a_group(validation.table, len(other))
        is_scored = _are_enough(is_new[may_judge])
        findings += _on_new_rows(spec.validation, seen, is_new[may_judge], is_scored)
        if is_scored:
            may_judge &= is_new
    return Holdout([Fold(np.arange(len(own)), len(own) + np.flatnonzero(may_judge))], is_scored)


def _are_enough(is_new: Mask) -> bool:
    return bool(is_new.all() or is_new.sum() >= FEWEST_ROWS_TO_SPLIT)


def _on_new_rows(how: Validation, seen: SeenRows, is_new: Mask, is_scored: bool) -> list[Finding]:
    if is_new.all():
        return []
    if not seen.is_complete:
        detail = (
            "The model in `init_from` has no record of the rows that it learned from, so there is no "
            "validation score. Evaluate the new model on rows that neither has seen."
        )
        return [TrainingFinding.SEEN_ROWS.finding(detail)]
    new = f"{is_new.sum():,} of the {len(is_new):,} rows are known to be new to the model in `init_from`"
    if group_by := how.group_by or next(iter(seen.groups), None):
        new += f", with their {group_by!r}"
    if how.order_by is not None:
        new += f", and no earlier in {how.order_by!r} than its own"
    if is_scored:
        return [TrainingFinding.NEW_ROWS.finding(f"{new}. Only such rows were held out.")]
    detail = f"{new}: too few for a validation score. Evaluate the new model on rows that neither has seen."
    return [TrainingFinding.SEEN_ROWS.finding(detail)]
