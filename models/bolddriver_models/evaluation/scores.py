"""A job's metrics on its training and held-out rows, and a warning if a constant guess does as well.

That guess is the *baseline*: the one prediction that suits the training rows best, whatever their inputs.
A split by time has a second one, the naive forecast of `last_value.py`.
"""

from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.figures import figure
from bolddriver_answers.findings import Finding
from bolddriver_answers.results import LAST_VALUE, Metrics, PartMetrics, SplitMetrics
from bolddriver_tables.table import Cells

from ..core.arrays import Numbering, Predicted, Rows, RowWeights, Truth
from ..core.cores import across_cores
from ..core.findings import TrainingFinding
from ..core.known_cells import differs
from ..encoding.prepared import TrainingData
from ..encoding.targets import TargetCode
from ..network.fitted import FittedNetworks
from ..network.formula import onnx_graph
from ..network.plain_predictor import PlainPredictor
from ..validation.series import number_series
from ..validation.splits import training_rows
from ..validation.time_order import gaps_first
from .judged import JudgedRows
from .last_value import last_values
from .metrics import measure
from .periods import number_periods, span_of

FEATURES_IN_A_BATCH = 2**23
"""A large table is predicted in batches of about 32 MiB of features."""
GUESSES = {"log_loss": "by the classes' shares", "mae": "the median", "log_rmse": "the geometric mean"}
"""These are the words for the best constant guess under each metric. Under the others it is the mean."""
DETAILS_OF_CLASSES = ("confusion_matrix", "per_class")
"""These are too long to repeat for each fold."""
USEFUL_SHARE_OF_BASELINE = 0.99
"""A model beats guessing if its error is below this share of the baseline's. It is a rule of thumb."""
USEFUL_ROC_AUC = 0.55
"""A model ranks better than chance, which gives 0.5, if its ROC AUC is above this. It is a rule of thumb."""


def judge_training_rows(data: TrainingData, networks: FittedNetworks) -> JudgedRows:
    """Predict the rows that the model learned from, by the whole model."""
    rows = training_rows(data.folds)
    if data.is_large or networks.encoding.lookup:
        predicted = _predict_with_graph(data, networks, rows)
    else:
        # None asks for the features that the finished model sees, and not those of any one fold.
        (predicted,) = networks.predict(partial(data.features_of, None), rows)
        predicted = data.with_trend(None, predicted, rows)
    return JudgedRows.of_job(data, rows, predicted)


def _predict_with_graph(data: TrainingData, networks: FittedNetworks, rows: Rows) -> Predicted:
    """Predict by the ONNX graph. It has any lookup, and encodes a large table twice as fast as NumPy."""
    predictor = PlainPredictor(data.encoding, onnx_graph(networks), networks.rows_at_once)
    table = data.table
    size = max(networks.rows_at_once, FEATURES_IN_A_BATCH // networks.architecture.features)

    def predict(start: int) -> Predicted:
        batch = {name: table[name].take(rows[start : start + size]) for name in predictor.columns}
        return predictor.predict(batch).values

    return np.concatenate(across_cores(predict, range(0, len(rows), size)))


def score_held_out(data: TrainingData, held_out: JudgedRows, order_by: str | None = None) -> Metrics:
    """Score the held-out rows, as a whole and fold by fold, with baselines that are cross-validated too.

    The baselines are held to the same rule as the networks: they know only their own fold's training rows.
    `held_out` has the rows fold after fold, and `order_by` names the column of a split by time.
    """
    trains = (fold.train for fold in data.folds)
    guesses = np.array(
        [_best_guess(held_out.target, data.truth[rows], data.row_weights[rows]) for rows in trains]
    )
    rivals = [held_out, held_out.with_predictions(guesses[held_out.folds])]
    in_time: dict[str, object] = {}
    when = None
    if order_by is not None:
        times = gaps_first(data.table[order_by].values)
        in_time["series_by"] = list(data.series_by)
        series = number_series(data.table, data.series_by, len(times))
        by_fold = zip(data.folds, guesses, strict=True)
        naive = [last_values(data, fold, times, series, guess) for fold, guess in by_fold]
        rivals.append(held_out.with_predictions(np.concatenate(naive)))
        positions = np.concatenate([fold.validation for fold in data.folds])
        when = data.table[order_by].take(positions)
        if len(data.folds) == 1 and (periods := number_periods(times[positions])).any():
            in_time["per_period"] = _score_parts(rivals, periods, when)
    per_fold = _score_parts(rivals, held_out.folds.astype(np.intp), when)
    return _with_baselines(*map(measure, rivals)).model_copy(update={"per_fold": per_fold, **in_time})


def _score_parts(rivals: list[JudgedRows], parts: Numbering, when: Cells | None) -> list[PartMetrics]:
    """Score each part of the rows by itself. `rivals` are the model's predictions and then the baselines'."""
    scores = []
    for part in np.unique(parts):
        is_own = parts == part
        metrics = _with_baselines(*(measure(each.take(is_own)) for each in rivals))
        scores.append(
            PartMetrics.model_validate(
                _without_details(metrics) | (span_of(when.take(is_own)) if when else {})
            )
        )
    return scores


def _without_details(metrics: Metrics) -> dict[str, object]:
    """Give the metrics' fields, and each target's, without the `DETAILS_OF_CLASSES`."""
    fields = {name: value for name, value in metrics if name not in DETAILS_OF_CLASSES}
    if metrics.per_target:
        fields["per_target"] = {name: _without_details(own) for name, own in metrics.per_target.items()}
    return fields


def _with_baselines(metrics: Metrics, guessed: Metrics, naive: Metrics | None = None) -> Metrics:
    """Give the metrics with the scores of the constant guess and the naive forecast, each target's too."""
    baseline = {name: getattr(guessed, name) for name in metrics.baseline}
    if naive:
        # The last class is a label and no probability, so it has no log loss.
        names = (name for name in metrics.baseline if name != "log_loss")
        baseline |= {LAST_VALUE + name: getattr(naive, name) for name in names}
    update: dict[str, object] = {"baseline": baseline}
    if metrics.per_target and guessed.per_target:
        of_naive = (naive and naive.per_target) or {}
        update["per_target"] = {
            name: _with_baselines(own, guessed.per_target[name], of_naive.get(name))
            for name, own in metrics.per_target.items()
        }
    return metrics.model_copy(update=update)


def _best_guess(
    target: TargetCode, truth: Truth, weights: RowWeights
) -> Annotated[NDArray[np.float64], "values"]:
    """Find the one prediction that suits all of these rows best."""
    if target.labels:
        # As below, a value that no row has counts as half a row.
        least = 0.5 / np.maximum(np.sum(~np.isnan(truth), axis=0), 1)
        shares = target.best_constant(truth, weights)
        return np.where((shares > 0) & (shares < 1), shares, np.abs(shares - least))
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
    is_clipped = differs(data.learned, data.truth).sum(axis=0) > 0
    if not scores.per_target:
        return [] if is_clipped.any() else _if_guessing(scores, where, None)
    return [
        finding
        for name, clipped in zip(data.encoding.target.names, is_clipped, strict=True)
        if not clipped and name in scores.per_target
        for finding in _if_guessing(scores.per_target[name], where, name)
    ]


def _if_guessing(scores: Metrics, where: str, target: str | None) -> list[Finding]:
    """Warn if these scores do not beat their baseline. `target` names the one of several that they are of."""
    name: str = scores.main_name
    guess, baseline = f"always guessing {GUESSES.get(name, 'the mean')}", scores.baseline[name]
    is_beaten = _is_no_better(getattr(scores, name), baseline)
    if not is_beaten:
        guess = "repeating the last known value"
        if scores.accuracy is None:
            baseline = scores.baseline.get(LAST_VALUE + name)
            is_beaten = _is_no_better(getattr(scores, name), baseline)
        elif (baseline := scores.baseline.get(f"{LAST_VALUE}accuracy")) is not None:
            # Where one class is rare, a useful model may be no more accurate than the commonest class is.
            name = "accuracy"
            best_other = max(scores.accuracy, scores.baseline["accuracy"] or 0)
            is_beaten = 1 - baseline < USEFUL_SHARE_OF_BASELINE * (1 - best_other)
    if not is_beaten or baseline is None:
        return []
    subject = "This model" if target is None else f"For {target!r}, this model"
    detail = (
        f"{subject} is no better than {guess}: its {where} `{name}` is {figure(getattr(scores, name))}, "
        f"against {figure(baseline)}."
    )
    return [TrainingFinding.NO_BETTER_THAN_GUESSING.finding(detail, target)]


def _is_no_better(error: float | None, baseline: float | None) -> bool:
    return error is not None and baseline is not None and error >= USEFUL_SHARE_OF_BASELINE * baseline
