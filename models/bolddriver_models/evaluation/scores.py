"""A job's metrics on its training and held-out rows, and a warning if a constant guess does as well.

That guess is the *baseline*: the one prediction that suits the training rows best, whatever their inputs.
"""

from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_answers.results import Metrics, SplitMetrics

from ..core.arrays import Predicted, Rows, RowWeights, Truth
from ..core.cores import across_cores
from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData
from ..encoding.targets import TargetCode
from ..network.fitted import FittedNetworks
from ..network.formula import onnx_graph
from ..network.plain_predictor import PlainPredictor
from ..validation.splits import training_rows
from .judged import JudgedRows
from .metrics import measure

FEATURES_IN_A_BATCH = 2**23
"""A large table is predicted in batches of about 32 MiB of features."""
GUESSES = {"log_loss": "by the classes' shares", "mae": "the median", "log_rmse": "the geometric mean"}
"""These are the words for the best constant guess under each metric. Under the others it is the mean."""
USEFUL_SHARE_OF_BASELINE = 0.99
"""A model beats guessing if its error is below this share of the baseline's. It is a rule of thumb."""
USEFUL_ROC_AUC = 0.55
"""A model ranks better than chance, which gives 0.5, if its ROC AUC is above this. It is a rule of thumb."""


def score_training_rows(data: TrainingData, networks: FittedNetworks) -> Metrics:
    """Score the whole model on the rows that it learned from."""
    rows = training_rows(data.folds)
    if data.is_large:
        predicted = _predict_with_graph(data, networks, rows)
    else:
        # None asks for the features that the finished model sees, and not those of any one fold.
        (predicted,) = networks.predict(partial(data.features_of, None), rows)
    return measure(JudgedRows.of_job(data, rows, predicted))


def _predict_with_graph(data: TrainingData, networks: FittedNetworks, rows: Rows) -> Predicted:
    """Predict a table whose features are too many to keep. The ONNX graph encodes twice as fast as NumPy."""
    predictor = PlainPredictor(data.encoding, onnx_graph(networks), networks.rows_at_once)
    table = data.table
    size = max(networks.rows_at_once, FEATURES_IN_A_BATCH // networks.architecture.features)

    def predict(start: int) -> Predicted:
        batch = {name: table[name].take(rows[start : start + size]) for name in predictor.columns}
        return predictor.predict(batch).values

    return np.concatenate(across_cores(predict, range(0, len(rows), size)))


def score_held_out(data: TrainingData, held_out: JudgedRows) -> Metrics:
    """Score the held-out rows, with a baseline that is cross-validated too.

    The constant guess is held to the same rule as the networks: it knows only its own fold's training rows.
    """
    trains = (fold.train for fold in data.folds)
    guesses = np.array(
        [_best_guess(held_out.target, data.truth[rows], data.row_weights[rows]) for rows in trains]
    )
    return _with_baseline(measure(held_out), measure(held_out.with_predictions(guesses[held_out.folds])))


def _with_baseline(metrics: Metrics, guessed: Metrics) -> Metrics:
    """Give the metrics with the scores of `guessed` as their baseline, and likewise each target's."""
    update: dict[str, object] = {"baseline": {name: getattr(guessed, name) for name in metrics.baseline}}
    if metrics.per_target and guessed.per_target:
        update["per_target"] = {
            name: _with_baseline(own, guessed.per_target[name]) for name, own in metrics.per_target.items()
        }
    return metrics.model_copy(update=update)


def _best_guess(
    target: TargetCode, truth: Truth, weights: RowWeights
) -> Annotated[NDArray[np.float64], "values"]:
    """Find the one prediction that suits all of these rows best."""
    if target.classes is None:
        return target.best_constant(truth, weights)
    totals = np.bincount(truth[:, 0].astype(int), weights, len(target.classes))
    # A class that is missing counts as half a row, or one held-out row of it would ruin the log loss.
    totals = np.where(totals > 0, totals, weights.mean() / 2)
    return totals / totals.sum()


def guessing_findings(data: TrainingData, metrics: SplitMetrics) -> list[Finding]:
    """Warn if the model is no better than its baseline, on the held-out rows or else on the training rows.

    Each of several targets is tested by itself.
    """
    scores, where = (metrics.validation, "validation") if metrics.validation else (metrics.train, "training")
    has_class_weights = data.loss_weights is not None and not np.array_equal(
        data.loss_weights, data.row_weights
    )
    if has_class_weights and scores.roc_auc and scores.roc_auc > USEFUL_ROC_AUC:
        return []  # Class weights skew the probabilities on purpose, so only the ranking tells.
    # Training may have learned from a copy in which a few huge targets were pulled in. Those make up nearly
    # all of any model's error, and they have their own warning.
    is_clipped = (data.learned != data.truth).any(axis=0)
    if not scores.per_target:
        return [] if is_clipped.any() else _if_guessing(scores, where, None)
    return [
        finding
        for name, clipped in zip(data.encoding.target.names, is_clipped, strict=True)
        if not clipped
        for finding in _if_guessing(scores.per_target[name], where, name)
    ]


def _if_guessing(scores: Metrics, where: str, target: str | None) -> list[Finding]:
    """Warn if these scores do not beat their baseline. `target` names the one of several that they are of."""
    name = scores.main_name
    score, baseline = getattr(scores, name), scores.baseline[name]
    if score is None or baseline is None or score < USEFUL_SHARE_OF_BASELINE * baseline:
        return []
    subject = "This model" if target is None else f"For {target!r}, this model"
    detail = (
        f"{subject} is no better than always guessing {GUESSES.get(name, 'the mean')}: its {where} "
        f"`{name}` is {score:.4g}, against {baseline:.4g}."
    )
    return [TrainingFinding.NO_BETTER_THAN_GUESSING.finding(detail, target)]
