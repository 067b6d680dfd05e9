"""Which columns a model leans on."""

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.results import Importance

from ..data.prepared import TrainingData
from ..data.splits import Rows
from ..data.statistics.cross_fitting import scaled
from ..model.metrics import error
from .fitted import CELLS_AT_ONCE, FittedNetworks

MOST_ROWS = 2000
MOST_CELLS = 2**27
"""Shuffled features in all, so that a very wide table is judged on fewer rows."""
NO_COLUMN = -1


def importance(data: TrainingData, networks: FittedNetworks) -> list[Importance]:
    """How much the error rises when a column is shuffled among the validation rows, or else training's."""
    columns = data.encoding.columns
    random = np.random.default_rng(0)
    most = np.clip(MOST_CELLS // (len(columns) * data.features.shape[1]), 50, MOST_ROWS) // len(data.folds)
    rises = np.zeros(len(columns))
    for place, fold in enumerate(data.folds):
        rows = random.permutation(fold.validation if len(fold.validation) else fold.train)[:most]
        rises += _rises(data, networks[place : place + 1], place, rows) / len(data.folds)
    return [Importance(column=columns[each], importance=rises[each]) for each in np.argsort(-rises)]


def _rises(data: TrainingData, network: FittedNetworks, fold: int, rows: Rows) -> NDArray[np.float64]:
    owners = np.array(data.encoding.owners)
    features = data.features_of(fold, rows)
    # The rows are in random order, so each one's neighbour is a random other row.
    others = np.roll(features, 1, axis=0)
    shuffled = np.arange(NO_COLUMN, len(data.encoding.inputs))
    at_once = max(1, CELLS_AT_ONCE // features.size)
    errors = []
    for columns in np.split(shuffled, range(at_once, len(shuffled), at_once)):
        versions = np.where(owners == columns[:, None, None], others, features)
        for column, version in zip(columns, versions, strict=True):
            _look_up_pairs(data, fold, rows, column, version)
        stacked = versions.reshape(-1, len(owners))
        (predicted,) = network.predict(stacked, np.arange(len(stacked)))
        errors += [
            error(data.encoding.target, data.truth[rows], each) for each in np.split(predicted, len(columns))
        ]
    return np.array(errors[1:]) - errors[0]


def _look_up_pairs(
    data: TrainingData, fold: int, rows: Rows, column: int, features: NDArray[np.float32]
) -> None:
    """A pair's means belong to two columns. Shuffling one of them makes new pairs, not a neighbour's."""
    if not (data.cross_fitted and column in data.cross_fitted.positions):
        return
    means = data.cross_fitted.means[fold]
    positions = {place: each[rows] for place, each in data.cross_fitted.positions.items()}
    positions[column] = np.roll(positions[column], 1, axis=0)
    scores = data.encoding.statistic_count - len(means.sources)
    statistics = scaled(data.encoding, np.pad(means.look_up(positions), [(0, 0), (scores, 0)]))
    changed = [place for place, pair in enumerate(means.sources, scores) if column in pair]
    features[:, changed] = statistics[:, changed]
