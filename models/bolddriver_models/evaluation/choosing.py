"""Choosing between unlike networks by their held-out predictions, without spoiling those as a score."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..data.prepared import TrainingData
from ..model.metrics import error
from .fitted import FittedNetworks


def winners(data: TrainingData, rivals: Sequence[FittedNetworks]) -> NDArray[np.intp]:
    """For each fold, the rival that did best on the rows that the other folds held out. The first wins a tie.

    So a fold's own rows still judge its networks fairly, and rivals that are level may share the model. A
    single fold has no others, and chooses by its own.
    """
    rows = np.concatenate([fold.validation for fold in data.folds])
    fold_of_row = np.repeat(np.arange(len(data.folds)), [len(fold.validation) for fold in data.folds])
    row_weights = np.ones(len(rows)) if data.row_weights is None else data.row_weights[rows]
    errors = np.empty((len(rivals), len(data.folds)))
    for place, networks in enumerate(rivals):
        _, (predicted,) = networks.predict_held_out(data)
        for fold in range(len(data.folds)):
            votes = row_weights * (fold_of_row != fold) if len(data.folds) > 1 else row_weights
            errors[place, fold] = error(data.encoding.target, data.learned[rows], predicted, votes)
    return np.argmin(np.where(np.isnan(errors), np.inf, errors), axis=0)
