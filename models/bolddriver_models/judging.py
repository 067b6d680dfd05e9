"""What is said about a trained model: whether it is sound, its metrics, and which columns it leans on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .ensemble import Ensemble
from .metrics import error, measure
from .problem import Problem
from .results import Importance, SplitMetrics
from .splits import Rows, training_rows

IMPORTANCE_ROWS = 2000
IMPORTANCE_CELLS = 2**27
"""Shuffled features in all, so that a very wide table is judged on fewer rows."""
BLOWN_UP = 10


def training_losses(problem: Problem, ensemble: Ensemble) -> NDArray[np.float64]:
    """Each network's mean loss on its training rows, or on an even sample of many."""
    examples, losses = problem.examples(ensemble.network.architecture.dtype), np.empty(len(ensemble.weights))
    for place, (rows, _) in enumerate(problem.folds):
        members, sample = slice(place, None, len(problem.folds)), rows[:: 1 + len(rows) // 4096]
        losses[members] = ensemble.part(members).mean_losses(examples, sample, problem.row_weights)
    return losses


def starting_losses(problem: Problem, untrained: Ensemble) -> NDArray[np.float64]:
    """A stored model may start with next to no loss. It has not blown up while it beats having no weights."""
    weightless = training_losses(problem, untrained.having(0 * untrained.weights[: len(problem.folds)]))
    return np.maximum(training_losses(problem, untrained), weightless.min() / BLOWN_UP)


def is_sound(before: ArrayLike, after: ArrayLike, blew_up: ArrayLike) -> NDArray[np.bool_]:
    """By the training loss before and after. What is saved from a run that blew up must be a real gain."""
    return np.less_equal(after, np.where(blew_up, 1, BLOWN_UP) * np.asarray(before) + 1e-9)


def split_metrics(problem: Problem, ensemble: Ensemble) -> SplitMetrics:
    target, truth = problem.encoding.target, problem.truth
    rows = training_rows(problem.folds)
    train = measure(target, truth[rows], ensemble.predict(problem.features, rows)[0])
    if not len(problem.folds[0].validation):
        return SplitMetrics(train=train, validation=None)
    rows, (predicted,) = out_of_fold(problem, ensemble)
    return SplitMetrics(train=train, validation=measure(target, truth[rows], predicted))


def out_of_fold(problem: Problem, ensemble: Ensemble, models: int = 1) -> tuple[Rows, NDArray[np.float64]]:
    """The validation rows, and each model's predictions by its networks that did not train on them."""
    folds = problem.folds
    parts = [
        ensemble.part(slice(place, None, len(folds))).predict(problem.features, fold.validation, models)
        for place, fold in enumerate(folds)
    ]
    return np.concatenate([fold.validation for fold in folds]), np.concatenate(parts, axis=1)


def importance(problem: Problem, ensemble: Ensemble) -> list[Importance]:
    """How much the error rises when a column is shuffled among the validation rows, or else training's."""
    encoding, random = problem.encoding, np.random.default_rng(0)
    owners, count = np.array(encoding.owners), len(encoding.inputs)
    most = np.clip(IMPORTANCE_CELLS // (count * len(owners)), 50, IMPORTANCE_ROWS) // len(problem.folds)
    rises = np.zeros(count)
    for member, fold in enumerate(problem.folds):
        rows = random.permutation(fold.validation if len(fold.validation) else fold.train)[:most]
        features, errors = problem.features[rows], list[float]()
        # The rows are in random order, so each one's neighbour is a random other row.
        others = np.roll(features, 1, axis=0)
        for columns in _groups(np.arange(-1, count), features.size):
            stacked = np.where(owners == columns[:, None, None], others, features).reshape(-1, len(owners))
            predicted = ensemble.part(slice(member, member + 1)).predict(stacked, np.arange(len(stacked)))[0]
            errors += [
                error(encoding.target, problem.truth[rows], each)
                for each in np.split(predicted, len(columns))
            ]
        rises += (np.array(errors[1:]) - errors[0]) / len(problem.folds)
    return [
        Importance(column=encoding.inputs[each].column, importance=rises[each]) for each in np.argsort(-rises)
    ]


def _groups(columns: NDArray[Any], cells_each: int) -> Iterator[NDArray[Any]]:
    size = max(1, 2**22 // cells_each)
    return (columns[start : start + size] for start in range(0, len(columns), size))


def guessing_note(metrics: SplitMetrics, *, weighted: bool) -> list[str]:
    judged, where = (metrics.validation, "validation") if metrics.validation else (metrics.train, "training")
    name, guess = ("rmse", "the mean") if judged.rmse is not None else ("log_loss", "by the classes' shares")
    if weighted and judged.roc_auc and judged.roc_auc > 0.55:
        return []  # Weights skew the probabilities on purpose, so only the ranking tells.
    if getattr(judged, name) < 0.99 * judged.baseline[name]:
        return []
    return [
        f"This model is no better than always guessing {guess}: its {where} `{name}` is "
        f"{getattr(judged, name):.4g}, against {judged.baseline[name]:.4g}."
    ]
