"""What is said about a trained model: whether it is sound, its metrics, and which columns it leans on."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ensemble import Ensemble
from .metrics import Predicted, error, measure
from .problem import Problem
from .results import Importance, SplitMetrics

IMPORTANCE_ROWS = 2000
IMPORTANCE_CELLS = 2**27
"""Shuffled features in all, so that a very wide table is judged on fewer rows."""


def training_losses(problem: Problem, ensemble: Ensemble) -> NDArray[np.float64]:
    """Each network's mean loss on its training rows, or on an even sample of many."""
    examples, losses = problem.examples(ensemble.network.architecture.dtype), []
    for member in range(len(ensemble.members)):
        rows = problem.folds[member % len(problem.folds)].train
        losses.append(
            ensemble.mean_loss(member, examples, rows[:: 1 + len(rows) // 4096], problem.row_weights)
        )
    return np.array(losses)


def split_metrics(problem: Problem, ensemble: Ensemble) -> SplitMetrics:
    target, truth = problem.encoding.target, problem.truth
    train = np.unique(np.concatenate([fold.train for fold in problem.folds]))
    predicted = ensemble.average(range(len(ensemble.members)), problem.features, train)
    held_out = out_of_fold(problem, ensemble, range(len(ensemble.members)))
    return SplitMetrics(
        train=measure(target, truth[train], predicted),
        validation=measure(target, truth[held_out[0]], held_out[1]) if held_out else None,
    )


def out_of_fold(
    problem: Problem, ensemble: Ensemble, members: range
) -> tuple[NDArray[np.intp], Predicted] | None:
    """The validation rows, each predicted by those of `members` that did not train on it."""
    folds = problem.folds
    if not len(folds[0].validation):
        return None
    parts = [
        ensemble.average(members[place :: len(folds)], problem.features, fold.validation)
        for place, fold in enumerate(folds)
    ]
    return np.concatenate([fold.validation for fold in folds]), np.concatenate(parts)


def importance(problem: Problem, ensemble: Ensemble) -> list[Importance]:
    """How much the error rises when a column is shuffled among the validation rows, or else training's."""
    encoding, random = problem.encoding, np.random.default_rng(0)
    owners, count = np.array(encoding.owners), len(encoding.inputs)
    most = np.clip(IMPORTANCE_CELLS // (count * len(owners)), 50, IMPORTANCE_ROWS) // len(problem.folds)
    rises = np.zeros(count)
    for member, fold in enumerate(problem.folds):
        rows = random.permutation(fold.validation if len(fold.validation) else fold.train)[:most]
        features, errors = problem.features_of(rows), list[float]()
        # The rows are in random order, so each one's neighbour is a random other row.
        others = np.roll(features, 1, axis=0)
        for columns in _groups(np.arange(-1, count), features.size):
            stacked = np.where(owners == columns[:, None, None], others, features).reshape(-1, len(owners))
            predicted = ensemble.predict(member, stacked, np.arange(len(stacked)))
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


def guessing_note(metrics: SplitMetrics) -> list[str]:
    judged, where = (metrics.validation, "validation") if metrics.validation else (metrics.train, "training")
    name, guess = ("rmse", "the mean") if judged.rmse is not None else ("log_loss", "by the classes' shares")
    if getattr(judged, name) < 0.99 * judged.baseline[name]:
        return []
    return [
        f"This model is no better than always guessing {guess}: its {where} `{name}` is "
        f"{getattr(judged, name):.4g}, against {judged.baseline[name]:.4g}."
    ]
