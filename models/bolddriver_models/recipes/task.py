"""The target columns, and what task they set."""

from typing import NamedTuple

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Task

from ..core.errors import SpecError
from ..core.findings import TrainingFinding
from ..core.partial import given
from ..encoding.whole_numbers import Meaning, meaning_of
from ..methods.losses import LOSSES
from ..spec import JobRequest
from .context import JobContext, Outline, quote

MAX_CLASSES = 1000
FEW_WHOLE_NUMBERS = 20
FEW_BESIDE_A_WORD = 50
"""A word that recurs among the numbers speaks for classes, so there may be more of them."""

REASONS: dict[Meaning, str] = {
    "count": " that thin out into a tail, as counts do",
    "rating": " on a scale, as ratings are",
    "code": "",
}


class Goal(NamedTuple):
    task: Task
    targets: list[Column]
    """A word that is a class counts as one of a column's values, and not as a gap."""
    rows: int
    """Rows that have a target."""


def find_goal(request: JobRequest, context: JobContext, findings: list[Finding]) -> Goal:
    targets = _targets(request, context.data)
    if any(target.missing == context.data.rows for target in targets):
        raise SpecError("/target", f"No row has a value for {quote(targets)}.")
    task = request.task or _infer_task(request, targets, context, findings)
    if task == "classification":
        targets = [_with_words(target, context) for target in targets]
    else:
        findings += [_on_words(target, words) for target in targets if (words := context.words_in(target))]
    rows = context.data.rows - max(target.missing for target in targets)
    _check_task(task, targets, rows, known_classes=context.parent is not None)
    return Goal(task, targets, rows)


def _targets(request: JobRequest, data: Outline) -> list[Column]:
    if isinstance(request.target, str):
        return [data.column(request.target, "/target")]
    if len(set(request.target)) < len(request.target):
        raise SpecError("/target", "The list of targets names one column twice.")
    return [data.column(name, f"/target/{position}") for position, name in enumerate(request.target)]


def _can_be_classes(targets: list[Column]) -> bool:
    return len(targets) == 1 and targets[0].type != "date" and targets[0].shape in (None, [1])


def _infer_task(
    request: JobRequest, targets: list[Column], context: JobContext, findings: list[Finding]
) -> Task:
    target = targets[0]
    if not _can_be_classes(targets):
        return "regression"
    if target.type in ("category", "text"):
        return "classification"
    task, reason = _task_of_numbers(request, target, context)
    if target.whole:
        other = "regression" if task == "classification" else "classification"
        detail = (
            f"{target.name!r} holds {target.distinct:,} different whole numbers{reason}, so the task is "
            f"{task}. Set `task` to {other!r} if that is wrong."
        )
        findings.append(TrainingFinding.TASK.finding(detail, target.name))
    return task


def _task_of_numbers(request: JobRequest, target: Column, context: JobContext) -> tuple[Task, str]:
    """With the reason, if that lies in how the values are spread."""
    output = given(request.network).get("output") or (request.loss and LOSSES[request.loss].needs_output)
    is_scaled = given(request.scaling).get("target", "none") != "none"
    if is_scaled or output == "exponential" or (request.loss and not LOSSES[request.loss].suits_classes):
        return "regression", ""
    if target.distinct <= 2:
        return "classification", ""
    rows = context.data.rows - target.missing
    if not target.whole or target.distinct > min(rows / 2, MAX_CLASSES):
        return "regression", ""
    if output == "softmax" or request.class_weights:
        return "classification", ""
    if target.distinct > (FEW_BESIDE_A_WORD if context.words_in(target) else FEW_WHOLE_NUMBERS):
        return "regression", ""
    if output == "sigmoid":
        return "classification", ""
    counts = context.counts_in(target.name)
    meaning = meaning_of({label: rows for label, rows in counts.items() if isinstance(label, int)})
    are_classes = meaning == "code" or (meaning == "rating" and target.distinct <= FEW_WHOLE_NUMBERS)
    return "classification" if are_classes else "regression", REASONS[meaning]


def _with_words(target: Column, context: JobContext) -> Column:
    words = context.words_in(target)
    counts = {"distinct": target.distinct + len(words), "missing": target.missing - sum(words.values())}
    return target.model_copy(update=counts)


def _on_words(target: Column, words: dict[str, int]) -> Finding:
    detail = (
        f"{target.name!r} has {' or '.join(map(repr, words))} in place of a number in "
        f"{sum(words.values()):,} rows, which a regression cannot learn from. Give those rows a number, or "
        "set `task` to 'classification' if the numbers are classes too."
    )
    return TrainingFinding.WORDS_IN_TARGET.finding(detail, target.name)


def _check_task(task: Task, targets: list[Column], rows: int, *, known_classes: bool) -> None:
    target = targets[0]
    if task == "regression":
        if words := [column for column in targets if column.type in ("category", "text")]:
            raise SpecError(
                "/task" if len(targets) == 1 else "/target",
                f"Regression needs numbers, but {quote(words)} holds words. "
                "Classification takes such a column, as the only target.",
            )
    elif not _can_be_classes(targets):
        raise SpecError(
            "/task", f"Classification takes one column of classes, so {quote(targets)} needs regression."
        )
    elif known_classes:
        return
    elif target.distinct < 2:
        raise SpecError("/target", f"{target.name!r} has the same value in every row: nothing to learn.")
    elif target.distinct > MAX_CLASSES or target.distinct == rows > FEW_WHOLE_NUMBERS:
        advice = "Set `task` to 'regression'." if target.type == "number" else "Choose another target."
        raise SpecError(
            "/target",
            f"{target.name!r} has {target.distinct:,} different values in {rows:,} rows. Classes must "
            f"repeat, and there may be at most {MAX_CLASSES:,}. {advice}",
        )
