"""Chooses the validation rows, so that a network is not judged on rows that it has learned from.

`splits.py` sees to that within one table. This module deals with two other ways for a training row to get
among the validation rows. A job with `init_from` continues a *parent* model, which has usually seen part of
the table; `seen` is the parent's record of those rows. And a separate validation data set may overlap with
the training data by more than chance. Either would flatter the score, so such rows are kept from validating,
and a finding says so.
"""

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
from .copies import purged, table_copies
from .seen import SeenRows, digest_rows
from .splits import Fold, find_copies, find_units, split, unit_times

CHANCE_FACTOR = 1.5
CHANCE_MARGIN = 0.01
"""Some tables repeat rows by nature. So a validation data set may share rows with the training data: up to
`CHANCE_FACTOR` times the share of training rows that have a copy, plus this margin. Both are guesses.
"""


class LabelledRows(NamedTuple):
    """The rows of a data set that have a target."""

    table: Table
    truth: Truth
    row_numbers: Rows
    """Each row's index in the whole data set."""


class Holdout(NamedTuple):
    """The folds of a job, and whether a score on their validation rows may be reported."""

    folds: list[Fold]
    is_scored: bool = True
    """False if nothing is held out, or if too few rows are new to the parent. In that case old rows validate
    too, which serves early stopping but gives no honest score.
    """


def hold_out_own_rows(
    spec: Spec, rows: LabelledRows, inputs: list[str], seen: SeenRows | None, findings: list[Finding]
) -> Holdout:
    """Splits the training table itself, and adds to `findings`. `rows` has all of the table's columns.

    A *unit* is a set of rows that a split keeps together: a group, or the copies of a row. With a parent, a
    row is new only if the parent has seen no row of its unit. With `order_by`, its unit must also end no
    earlier than the latest of the table's rows that the parent has seen. Only new rows validate, if they are
    enough.
    """
    settings = spec.validation
    assert settings
    table, truth, _ = rows
    copies = find_copies(table, inputs, truth)
    in_table = table_copies(spec, table, truth) if settings.goes_by_copies else None
    units = find_units(settings, table, in_table, len(truth))

    def folds_judged_by(may_judge: Mask) -> list[Fold]:
        folds = split(spec, table, truth, units, may_judge)
        if copies is None or not settings.goes_by_copies:
            return folds
        return purged(spec, folds, {name: table[name] for name in inputs}, copies, truth)

    every_row = np.ones(len(truth), bool)
    if seen is None:
        return Holdout(folds_judged_by(every_row))

    is_seen = seen.contains(seen.digests_of(table, inputs, truth), by_inputs=copies is not None)
    is_seen |= seen.shares_a_group(table, len(truth))
    is_new = ~np.isin(units, units[is_seen])
    # Each fold needs a part of the new rows to itself: a unit, or in a backtest a time.
    parts = units
    if settings.order_by is not None:
        times = unit_times(table[settings.order_by], units)
        is_new &= times >= np.fmax.reduce(table[settings.order_by].values[is_seen], initial=-np.inf)
        parts = np.unique(times, return_inverse=True)[1]
    fewest_parts = max(2, spec.folds) if settings.order_by is None else spec.folds
    fills_folds = not is_seen.any() or len(np.unique(parts[is_new])) >= fewest_parts
    is_scored = _are_enough(is_new) and fills_folds
    findings += _on_new_rows(settings, seen, is_new, is_scored)
    return Holdout(folds_judged_by(is_new if is_scored else every_row), is_scored)


def hold_out_data_set(
    spec: Spec,
    training: LabelledRows,
    validation: LabelledRows,
    inputs: list[str],
    seen: SeenRows | None,
    findings: list[Finding],
) -> Holdout:
    """Makes one fold that trains on one data set and validates on another, and adds to `findings`. The
    validation rows are numbered after the training rows.
    """
    assert spec.validation
    own, other = (digest_rows(each.table, inputs, each.truth) for each in (training, validation))
    is_repeated = np.isin(other, own)
    # Some tables repeat rows by nature. Fresh rows then match training rows as often as those repeat.
    counts = np.unique(own, return_counts=True)[1]
    natural_share = counts[counts > 1].sum() / len(own)
    is_chance = is_repeated.mean() <= CHANCE_FACTOR * natural_share + CHANCE_MARGIN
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
        digests = seen.digests_of(validation.table, inputs, validation.truth)
        is_new = ~seen.contains(digests, by_inputs=copies is not None)
        is_new &= ~seen.shares_a_group(validation.table, len(other))
        is_scored = _are_enough(is_new[may_judge])
        findings += _on_new_rows(spec.validation, seen, is_new[may_judge], is_scored)
        if is_scored:
            may_judge &= is_new
    return Holdout([Fold(np.arange(len(own)), len(own) + np.flatnonzero(may_judge))], is_scored)


def _are_enough(is_new: Mask) -> bool:
    """Tells whether the new rows can carry a score."""
    return bool(is_new.all() or is_new.sum() >= FEWEST_ROWS_TO_SPLIT)


def _on_new_rows(settings: Validation, seen: SeenRows, is_new: Mask, is_scored: bool) -> list[Finding]:
    """Words the finding about how many rows were new to the parent, unless all were."""
    if is_new.all():
        return []
    if not seen.is_complete:
        detail = (
            "The model in `init_from` has no record of the rows that it learned from, so there is no "
            "validation score. Evaluate the new model on rows that neither has seen."
        )
        return [TrainingFinding.SEEN_ROWS.finding(detail)]
    new = f"{is_new.sum():,} of the {len(is_new):,} rows are known to be new to the model in `init_from`"
    if group_by := settings.group_by or next(iter(seen.groups), None):
        new += f", with their {group_by!r}"
    if settings.order_by is not None:
        new += f", and no earlier in {settings.order_by!r} than its own"
    if is_scored:
        return [TrainingFinding.NEW_ROWS.finding(f"{new}. Only such rows were held out.")]
    detail = f"{new}: too few for a validation score. Evaluate the new model on rows that neither has seen."
    return [TrainingFinding.SEEN_ROWS.finding(detail)]
