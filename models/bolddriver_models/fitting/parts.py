"""Splitting a single fold's held-out rows in two, so that no row judges a choice that it has made.

Whatever is chosen on some rows scores too well on those rows. That holds for the best epoch too. With random
folds it hardly shows, since all folds choose one epoch together. But the latest rows of a series are one
short period with errors of its own, and the epoch that suits it best can score a few percent too well. So
there the networks take turns:

                     earlier half           later half
    networks 0, 2    judges them            chooses their epoch
    networks 1, 3    chooses their epoch    judges them

Each half is a *part*. The choice between networks with all columns and with fewer goes the same way, and so
does the blend of a `time_budget`.
"""

from dataclasses import replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ..encoding.prepared import TrainingData
from ..methods.callbacks.early_stopping import EarlyStopping, KeepBest
from ..methods.hyperparameters import Hyperparameters
from ..spec import Spec
from ..spec.job import FEWEST_ROWS_TO_SPLIT
from ..spec.networks import Cascade
from ..validation.splits import find_units, inner_parts, unit_times

Parts = Annotated[NDArray[np.intp], "held_out_rows"]
"""The part that each held-out row is in, from 0. The rows come fold after fold."""


def parts_for_epochs(spec: Spec, data: TrainingData) -> Parts | None:
    """Give the halves that choose each other's epoch, or None if all held-out rows choose it together.

    It takes an even number of networks, and a refit. Without one, the score is to be that of the very model.
    """
    stopping = spec.callback(EarlyStopping)
    chooses_epoch = stopping is not None and stopping.monitor != "train_loss"
    has_one_run = not (isinstance(spec.network, Cascade) or spec.regularization.bayesian)
    has_one_period = spec.is_ordered and spec.folds == 1
    can_take_turns = spec.network.members % 2 == 0 and len(data.folds[0].validation) >= FEWEST_ROWS_TO_SPLIT
    if not (chooses_epoch and has_one_run and has_one_period and can_take_turns and spec.refits):
        return None
    parts = halves(spec, data)
    return parts if parts.any() else None


def with_own_epochs(hyperparameters: Hyperparameters) -> Hyperparameters:
    """Let each network keep the epoch that is best on its own validation rows. They still stop together."""
    callbacks = (
        replace(each, by_network=True) if isinstance(each, KeepBest) else each
        for each in hyperparameters.callbacks
    )
    return replace(hyperparameters, callbacks=tuple(callbacks))


def halves(spec: Spec, data: TrainingData) -> Parts:
    """Split a single fold's validation rows into two parts, which can then choose for each other.

    Related rows have similar errors, so they should share a half. Rows of one group always do. With
    `order_by`, the halves are the earlier and the later rows. With neither, copies of a row stay together
    unless `find_copies` lets them be split.
    """
    held_out = data.folds[0].validation
    table = {name: cells.take(held_out) for name, cells in data.table.items()}
    validation = spec.validation
    if validation is None or validation.order_by is None:
        return inner_parts(spec, table, data.encoding.columns, data.truth[held_out], 2)
    # A unit is what must not be split: a group, or else one row. The earlier half of the units is part 0.
    unit_of_row = find_units(validation, table, copies=None, rows=len(held_out))
    times = np.empty(unit_of_row.max() + 1)
    times[unit_of_row] = unit_times(table[validation.order_by], unit_of_row)
    ranks = np.argsort(np.argsort(times, kind="stable"))
    return (2 * ranks // len(ranks))[unit_of_row]
