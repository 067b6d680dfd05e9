"""Fitting a job's statistics: the tables for its model, and each fold's values for training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ...core.arrays import Mask, Rows, Truth
from ...core.on_host import on_host
from ...spec import Spec
from ...validation.seen import Digests, SeenRows
from ...validation.splits import Fold, inner_parts, training_rows
from ..encoding import Encoding
from ..numbers import NumberCode
from .code import Statistics
from .lesson import PARTS, Lesson, outcomes_of
from .ridge import Matrix
from .target_encoding import MeanCode, Positions, cross_fit_means
from .text import cross_fit_text

LEAST_DEVIATION = 1e-6
CELLS_AT_ONCE = 2**20


@dataclass(frozen=True)
class CrossFitted:
    features: Matrix
    """[folds, rows, statistics], scaled."""
    means: Sequence[MeanCode]
    """Each fold's, from its training rows."""
    positions: Positions
    """Of every row, for the categories that have a part in the means."""


def fit_statistics(
    spec: Spec,
    encoding: Encoding,
    table: Table,
    truth: Truth,
    folds: list[Fold],
    row_weights: NDArray[np.float64] | None,
    counted: Mask | None,
) -> tuple[Encoding, CrossFitted]:
    """`table` has all rows. A parent's encoding keeps its layout, and with `counted` its tables too."""
    outcomes = outcomes_of(encoding.target, truth, folds[0].train)
    code = (encoding.statistics or _standardising(outcomes[folds[0].train])).model_copy()
    goes_on = counted is not None
    is_new = np.ones(len(truth), bool) if counted is None else ~counted
    lesson = Lesson(
        outcomes=((outcomes - code.centre) / code.spread).astype(np.float32),
        folds=folds,
        parts=_parts(spec, encoding, table, truth, training_rows(folds)),
        may_teach=is_new if row_weights is None else is_new & (row_weights > 0),
        is_ordered=spec.is_ordered,
    )

    values = np.zeros((len(folds), len(truth), 0), np.float32)
    if places := [place for place, entry in enumerate(encoding.inputs) if entry.is_text]:
        columns = [table[encoding.columns[place]] for place in places]
        code.text, values = cross_fit_text(places, columns, lesson, code.text if goes_on else None)

    by_fold: Sequence[MeanCode] = []
    positions = {}
    if large := [place for place, entry in enumerate(encoding.inputs) if entry.has_means]:
        categories = {place: each for place, each in enumerate(encoding.inputs) if each.type == "category"}
        positions = {place: each.feed(table[each.column]) for place, each in categories.items()}
        sizes = {place: len(encoding.categories[place].ranks) for place in categories}
        prior = code.means or MeanCode.choose(sizes, large, positions, outcomes.shape[1])
        positions = {place: positions[place] for pair in prior.pairs for place in pair}
        code.means, by_fold, means = cross_fit_means(prior if goes_on else prior.emptied(), positions, lesson)
        values = np.concatenate([values, means], axis=2)

    # A row that the parent's tables have counted cannot be taken out again, so it looks like an unknown one.
    values[:, ~is_new] = 0
    code.numbers = code.numbers or [_scale(each[folds[0].train]) for each in values[0].T]
    encoding = encoding.with_statistics(code)
    for fold in values:
        for chunk in np.array_split(fold, 1 + fold.size // CELLS_AT_ONCE):
            chunk[:] = scaled(encoding, chunk)
    return encoding, CrossFitted(values, by_fold, positions)


def scaled(encoding: Encoding, statistics: Matrix) -> Matrix:
    with on_host():
        return encoding.scale_statistics(statistics.astype(np.float64)).astype(np.float32)


def _parts(spec: Spec, encoding: Encoding, table: Table, truth: Truth, training: Rows) -> Rows:
    """Dealt without a look at the rows that only judge."""
    parts = np.zeros(len(truth), np.intp)
    own = {name: cells.take(training) for name, cells in table.items()}
    parts[training] = inner_parts(spec, own, encoding.columns, truth[training], PARTS)
    return parts


def counted_before(seen: SeenRows, digests: Digests, training: Rows) -> Mask | None:
    """The rows that a parent's tables hold. None if the two share so many that it is best to start afresh."""
    counted = seen.contains(digests, by_inputs=False)
    return counted if counted[training].sum() < min(len(training), len(seen.rows)) / 2 else None


def _standardising(outcomes: NDArray[np.float64]) -> Statistics:
    spread = np.where(np.ptp(outcomes, axis=0) > 0, outcomes.std(axis=0), 1.0)
    return Statistics(centre=outcomes.mean(axis=0).tolist(), spread=spread.tolist())


def _scale(values: Matrix) -> NumberCode:
    deviation = values.std(dtype=np.float64)
    # The weights of an input that never varied are untrained, so it must not reach them later.
    factor = 1 / deviation if deviation > LEAST_DEVIATION else 0.0
    return NumberCode(fill=0.0, centre=values.mean(dtype=np.float64), factor=factor)
