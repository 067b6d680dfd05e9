"""Fits a job's target statistics so that no row's target leaks into its own inputs.

A target statistic is an input that is learned from the target, such as the mean target of a row's shop. If
that mean included the row itself, a shop with two rows would hand the network half of each answer. The
network would learn to trust the statistic far too much, and validation would report a score that new rows
never reach.

Cross-fitting prevents this, as in scikit-learn's `TargetEncoder`. Here it is nested within cross-validation,
so each outer fold has statistics of its own:

    the fold's training rows, in inner folds      its validation rows
    [  1  ][  2  ][  3  ] ... [ 10  ]             [                 ]
       ^                                                   ^
       statistics from inner folds 2 to 10                 statistics from all ten

So validation rows add to no statistic of their fold, and a training row adds to none of its own. Text has
only five inner folds (see `text.py`).

The finished model stores one further set of tables, which has learned from the training rows of all folds.
Those are for new rows only.

A job with `init_from` continues a *parent* model. It keeps the parent's choice and scaling of statistics,
since the weights expect them, and adds its new rows to the parent's tables. But if many of its rows are in
those already, it starts from empty tables (see `counted_before`).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ...core.arrays import Mask, Numbering, Rows, RowWeights, Truth
from ...core.on_host import on_host
from ...spec import Spec
from ...validation.seen import Digests, SeenRows
from ...validation.splits import Fold, inner_parts, training_rows
from ..encoding import Encoding
from ..numbers import NumberCode
from .code import Statistics
from .outcomes import INNER_FOLDS, FittingRows, Outcomes, RowStatistics, outcomes_of
from .ridge import Matrix
from .target_encoding import Positions, TargetEncoder, cross_fit_target_encoding
from .text import cross_fit_text

LEAST_DEVIATION = 1e-6
"""A statistic that varies less than this is constant but for rounding."""
SCALED_AT_ONCE = 2**20
"""How many values are scaled in one step. It bounds the temporary float64 copies."""


@dataclass(frozen=True)
class CrossFitted:
    """The statistics that the networks get while they train, in place of those that the model stores."""

    features: Annotated[NDArray[np.float32], "folds rows statistics"]
    """These are scaled already."""
    means: Sequence[TargetEncoder]
    """Each outer fold's target encoding, from its training rows. Permutation importance looks shuffled rows
    up in it.
    """
    positions: Positions
    """Every row's position among a category's values, for each input that the target encoding reads."""


def fit_statistics(
    spec: Spec,
    encoding: Encoding,
    table: Table,
    truth: Truth,
    weights: RowWeights,
    folds: list[Fold],
    counted: Mask | None,
) -> tuple[Encoding, CrossFitted]:
    """Gives the encoding with its statistics fitted, and their cross-fitted values for every fold and row.

    `table` has the training and the validation rows. `counted` comes from `counted_before`: it flags the rows
    that a parent's tables hold already, or is None if the tables start empty.
    """
    first = folds[0].train
    outcomes = outcomes_of(encoding.target, truth, first)
    code = (encoding.statistics or _standardising(outcomes[first], weights[first])).model_copy()
    adds_to_parent = counted is not None
    is_new = np.ones(len(truth), bool) if counted is None else ~counted
    fitting_rows = FittingRows(
        outcomes=((outcomes - code.centre) / code.spread).astype(np.float32),
        weights=weights / weights[first].mean(),
        folds=folds,
        inner_folds=_inner_folds(spec, encoding, table, truth, training_rows(folds)),
        may_use=is_new,
        is_ordered=spec.is_ordered,
    )

    values = np.zeros((len(folds), len(truth), 0), np.float32)
    if places := [place for place, entry in enumerate(encoding.inputs) if entry.is_text]:
        columns = [table[encoding.inputs[place].column] for place in places]
        code.text, values = cross_fit_text(
            places, columns, fitting_rows, code.text if adds_to_parent else None
        )

    by_fold: Sequence[TargetEncoder] = []
    positions = {}
    if large := [place for place, entry in enumerate(encoding.inputs) if entry.has_means]:
        categories = {place: each for place, each in enumerate(encoding.inputs) if each.type == "category"}
        positions = {place: each.feed(table[each.column]) for place, each in categories.items()}
        sizes = {place: len(encoding.categories[place].ranks) for place in categories}
        earlier = code.means or TargetEncoder.choose(sizes, large, positions, outcomes.shape[1])
        positions = {place: positions[place] for pair in earlier.pairs for place in pair}
        earlier = earlier if adds_to_parent else earlier.emptied()
        code.means, by_fold, means = cross_fit_target_encoding(earlier, positions, fitting_rows)
        values = np.concatenate([values, means], axis=2)

    # The parent's tables hold these rows' own targets. So they get the statistics of an unseen value.
    values[:, ~is_new] = 0
    code.numbers = code.numbers or [_scale(each[first]) for each in values[0].T]
    encoding = encoding.with_statistics(code)
    for fold in values:
        for chunk in np.array_split(fold, 1 + fold.size // SCALED_AT_ONCE):
            chunk[:] = scaled(encoding, chunk)
    return encoding, CrossFitted(values, by_fold, positions)


def scaled(encoding: Encoding, statistics: RowStatistics) -> RowStatistics:
    """Scales raw statistics as the network takes them."""
    with on_host():
        return encoding.scale_statistics(statistics.astype(np.float64)).astype(np.float32)


def _inner_folds(spec: Spec, encoding: Encoding, table: Table, truth: Truth, training: Rows) -> Numbering:
    """Deals the training rows into inner folds. Rows that only validate have no say in that."""
    parts = np.zeros(len(truth), np.intp)
    own = {name: cells.take(training) for name, cells in table.items()}
    parts[training] = inner_parts(spec, own, encoding.columns, truth[training], INNER_FOLDS)
    return parts


def counted_before(seen: SeenRows, digests: Digests, training: Rows) -> Mask | None:
    """Flags the rows that a parent's tables have counted, or gives None if the tables should start afresh.

    `seen` is the parent's record of its rows, and `digests` has the hash of each of this job's. A counted row
    cannot be cross-fitted, so it trains without statistics. That is tolerable for a few rows, but not once
    they are half of the parent's rows or of this job's training rows.
    """
    counted = seen.contains(digests, by_inputs=False)
    are_few = counted[training].sum() < min(len(training), len(seen.rows)) / 2
    return counted if are_few else None


def _standardising(outcomes: Outcomes, weights: RowWeights) -> Statistics:
    """Starts a set of statistics that has only the mean and standard deviation of the outcomes."""
    centre = np.average(outcomes, axis=0, weights=weights)
    deviation = np.sqrt(np.average((outcomes - centre) ** 2, axis=0, weights=weights))
    spread = np.where(np.ptp(outcomes, axis=0) > 0, deviation, 1.0)
    return Statistics(centre=centre.tolist(), spread=spread.tolist())


def _scale(values: Matrix) -> NumberCode:
    """Fits the standardisation of one statistic."""
    deviation = values.std(dtype=np.float64)
    # The weights of an input that never varied are untrained, so it must not reach them later.
    factor = 1 / deviation if deviation > LEAST_DEVIATION else 0.0
    return NumberCode(fill=0.0, centre=values.mean(dtype=np.float64), factor=factor)
