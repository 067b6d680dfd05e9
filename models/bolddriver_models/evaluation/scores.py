"""A model's metrics on its training and validation rows."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_answers.results import Metrics, SplitMetrics

from ..core.arrays import Rows, Truth
from ..core.cores import across_cores
from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData
from ..encoding.targets import TargetCode
from ..network.fitted import FittedNetworks
from ..network.plain_predictor import PlainPredictor
from ..validation.splits import training_rows
from .held_out import HeldOut
from .metrics import Predicted, measure

FEATURES_IN_A_BATCH = 2**23
GUESSES = {"log_loss": "by the classes' shares", "mae": "the median", "log_rmse": "the geometric mean"}


def score_training_rows(data: TrainingData, networks: FittedNetworks) -> Metrics:
    rows = training_rows(data.folds)
    if data.is_large:
        predicted = _predict_as_the_service(data, networks, rows)
    else:
        (predicted,) = networks.predict(partial(data.features_of, None), rows)
    return measure(data.encoding.target, data.truth[rows], predicted)


def _predict_as_the_service(data: TrainingData, networks: FittedNetworks, rows: Rows) -> Predicted:
    """Where the features are not at hand. The model's graph encodes twice as fast as NumPy does."""
    predictor = PlainPredictor(data.encoding, networks.formula.graph(), networks.rows_at_once)
    table = data.table
    size = max(networks.rows_at_once, FEATURES_IN_A_BATCH // networks.architecture.features)

    def predict(start: int) -> Predicted:
        batch = {name: table[name].take(rows[start : start + size]) for name in predictor.columns}
        return predictor.predict(batch).values

    return np.concatenate(across_cores(predict, range(0, len(rows), size)))


def score_held_out(data: TrainingData, rows: Rows, predicted: Predicted) -> tuple[HeldOut, Metrics]:
    target = data.encoding.target
    truth = data.truth[rows]
    folds = np.repeat(np.arange(len(data.folds), dtype=np.uint8), [len(held) for _, held in data.folds])
    metrics = measure(target, truth, predicted)
    # Guessing is held to the same rule as the networks: it knows only its own fold's training rows.
    guesses = np.array([_guess(target, data.truth[train]) for train, _ in data.folds])
    guessed = measure(target, truth, guesses[folds])
    baseline = {name: getattr(guessed, name) for name in metrics.baseline}

    numbers = data.row_numbers[rows]
    order = np.argsort(numbers)
    held_out = HeldOut(numbers[order], folds[order], truth[order], predicted[order])
    return held_out, metrics.model_copy(update={"baseline": baseline})


def _guess(target: TargetCode, truth: Truth) -> NDArray[np.float64]:
    if target.classes is None:
        return target.best_constant(truth)
    # A class that is missing counts as half a row, or one row of it would ruin the log loss.
    counts = np.maximum(np.bincount(truth[:, 0].astype(int), minlength=len(target.classes)), 0.5)
    return counts / counts.sum()


def guessing_findings(data: TrainingData, metrics: SplitMetrics) -> list[Finding]:
    if data.learned is not data.truth:
        return []  # A few huge targets make up nearly all of any model's error, and have their own warning.
    judged, where = (metrics.validation, "validation") if metrics.validation else (metrics.train, "training")
    name = judged.main_name
    guess = GUESSES.get(name, "the mean")
    if data.row_weights is not None and judged.roc_auc and judged.roc_auc > 0.55:
        return []  # Weights skew the probabilities on purpose, so only the ranking tells.
    if getattr(judged, name) < 0.99 * (judged.baseline[name] or 0):
        return []
    detail = (
        f"This model is no better than always guessing {guess}: its {where} `{name}` is "
        f"{getattr(judged, name):.4g}, against {judged.baseline[name]:.4g}."
    )
    return [TrainingFinding.NO_BETTER_THAN_GUESSING.finding(detail)]
