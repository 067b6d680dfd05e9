"""The naive forecast, which is the baseline for a split by time: each series stays at its last known value.

A constant guess is too easy to beat where levels drift, or differ between shops. A model that cannot beat
this forecast has learned nothing about the future that the last row did not tell.
"""

import numpy as np

from ..core.arrays import Numbering, Predicted, Rows
from ..core.known_cells import known_rows
from ..encoding.prepared import TrainingData
from ..validation.splits import Fold
from ..validation.time_order import Times


def last_values(
    data: TrainingData, fold: Fold, times: Times, series: Numbering, guess: Predicted
) -> Predicted:
    """Predicts a fold's validation rows from the latest of its training rows in the same series.

    Several rows of that time give their weighted mean, or for classes their shares. A series that has no
    training row gets the constant `guess`. Each of several targets goes by the rows that have it.
    """
    count = series.max() + 1

    def latest_of(train: Rows) -> Rows:
        latest = np.full(count, -np.inf)
        np.maximum.at(latest, series[train], times[train])
        return train[times[train] == latest[series[train]]]

    sums, totals = np.zeros((2, count, len(guess)))
    if data.encoding.target.classes:
        rows = latest_of(fold.train)
        np.add.at(sums, (series[rows], data.truth[rows, 0].astype(int)), data.row_weights[rows])
        totals += sums.sum(axis=1, keepdims=True)
    else:
        for value, known in enumerate(known_rows(data.truth[fold.train])):
            rows = latest_of(fold.train[known])
            weights = data.row_weights[rows]
            sums[:, value] = np.bincount(series[rows], weights * data.truth[rows, value], count)
            totals[:, value] = np.bincount(series[rows], weights, count)
    by_series = np.divide(sums, totals, out=np.tile(guess, (count, 1)), where=totals > 0)
    return by_series[series[fold.validation]]
