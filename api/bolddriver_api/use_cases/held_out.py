"""Serves a model's held-out predictions, and the curves that follow from them.

When a model is trained, it stores each validation row's target, and what was predicted for that row by
networks that had not learned from it. These are what scikit-learn's `cross_val_predict` gives, so a threshold
that is chosen on them is not flattered by overfitting. Nothing here reads a data set or runs a network.
"""

from collections.abc import Iterator
from typing import Any

from bolddriver_answers.curves import Curves
from bolddriver_models.core.findings import HeldOutFinding
from bolddriver_models.evaluation.curves import ThresholdGoal, curves
from bolddriver_models.evaluation.judged import JudgedRows
from bolddriver_models.network.predicted import PredictedRows
from bolddriver_models.serving.reports import why_none_held_out
from bolddriver_models.serving.stored import StoredModel
from bolddriver_store.store import Store

from .predicting import CELLS_PER_ANSWER_PART, AnswerPart, Predicting
from .refusals import ProblemCode, Refusal
from .sources import rows_per_batch, width_of_classes

OTHER_FIELDS = 5
"""Beside its predicted values, a row of the answer has its number, fold, weight, actual value and label."""


def curves_of(
    store: Store,
    owner: int,
    model_id: str,
    goal: ThresholdGoal | None,
    positive: str | None,
    label: str | None,
) -> Curves:
    """Compute a classifier's curves from its held-out rows, and choose a threshold if there is a goal."""
    model = store.models.stored(store.models.get(owner, model_id))
    if model.card.task == "regression":
        raise Refusal(
            ProblemCode.CONFLICT,
            "Curves are for a classifier, and this model is a regression. See its `held_out` predictions.",
        )
    answer = curves(held_out_of(model), goal, positive, label)
    findings = [*answer.findings]
    spec = model.card.spec
    # Row weights skew nothing in curves that are weighted by them too, but an older model has not kept them.
    if spec.class_weights or spec.row_weights != answer.weighted_by:
        counted = "once" if answer.weighted_by is None else f"by its {answer.weighted_by!r} alone"
        detail = (
            f"Training's weights may have skewed the probabilities. These curves count each row {counted}."
        )
        findings.append(HeldOutFinding.WEIGHTED_TRAINING.finding(detail))
    figures = answer.model_dump(exclude={"model_id", "findings"})
    return Curves(**figures, model_id=model_id, findings=findings)


def predictions_of(store: Store, owner: int, model_id: str, sample: int | None) -> Predicting:
    """List a model's held-out predictions, or an evenly spaced `sample` of so many."""
    model = store.models.stored(store.models.get(owner, model_id))
    target = model.encoding.target
    held_out = held_out_of(model)
    rows = held_out.sample(sample) if sample else held_out
    return Predicting(model_id, [], target.names if target.is_list else None, _in_parts(rows), len(rows))


def held_out_of(model: StoredModel) -> JudgedRows:
    """Gives the model's held-out rows, or refuses the request with the reason why it has none."""
    if model.held_out is None:
        raise Refusal(ProblemCode.CONFLICT, why_none_held_out(model.card))
    return model.held_out


def _in_parts(held_out: JudgedRows) -> Iterator[AnswerPart]:
    """Cuts the rows into parts of an answer. Their numbers, folds and true classes go in as kept columns."""
    target = held_out.target
    width = held_out.predicted.shape[1] + width_of_classes(target.vocabulary) + OTHER_FIELDS
    size = rows_per_batch(width, CELLS_PER_ANSWER_PART)
    for start in range(0, len(held_out), size):
        part = held_out.take(slice(start, start + size))
        kept: dict[str, list[Any]] = {"row": part.rows.tolist(), "fold": part.folds.tolist()}
        if part.weighted_by is not None:
            kept["weight"] = part.weights.tolist()
        if target.classes:
            kept["actual"] = [target.classes[index] for index in part.true_classes]
        beside = {} if target.classes else {"actual": part.truth}
        yield AnswerPart(PredictedRows(target, part.predicted, beside), kept)
