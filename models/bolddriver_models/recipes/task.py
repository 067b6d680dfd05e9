"""Finding the target columns, and deciding on the task.

A request's own `task` always holds. Without one, words are classes, and dates and arrays are values. Several
targets are labels if each has two values, unless step 1 below says otherwise, and else they are values too.
A single column of numbers takes more thought, as 0 to 9 may be digits, or counts of claims:

1. A loss, an output or a scaling that suits only regression decides for that.
2. Two different numbers are classes. More are values if they have fractions, or hardly repeat.
3. A softmax output or class weights decide for classes.
4. Many different whole numbers are values. A few are classes if the output is a sigmoid.
5. Otherwise the histogram's shape decides (`encoding/whole_numbers.py`). *Counts* thin out into a tail, and
   are values. *Ratings* on a short scale are classes, and so are *codes*, which have no shape.

For whole numbers, a finding says what was chosen.

A target that is named like a code, such as `store`, is classes before step 4, unless it has over a hundred.

A column of numbers may also have a recurring word in it, such as "other" beside 1 to 5. The reader counts
those cells as gaps. A classification makes the word one more class, and a regression leaves its rows out.
"""

from typing import NamedTuple

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Task
from bolddriver_tables.entity_names import is_named_like_entity

from ..core.errors import SpecError
from ..core.findings import TrainingFinding
from ..core.partial import given
from ..encoding.labels import two_values
from ..encoding.whole_numbers import Meaning, meaning_of
from ..methods.losses import LOSSES
from ..spec import JobRequest
from .context import JobContext, Outline, names_of

MAX_CLASSES = 1000
"""A classification of more classes is refused."""
FEW_WHOLE_NUMBERS = 20
"""More different whole numbers than this are taken for values, unless the request says otherwise."""
FEW_BESIDE_A_WORD = 50
"""The same limit for numbers with a recurring word among them. The word is a sign of classes."""

FEW_CODES = 100
"""The same limit for numbers under a name such as `store` or `product_id`. It is a rule of thumb."""

REASONS: dict[Meaning, str] = {
    "count": " that thin out into a tail, as counts do",
    "rating": " on a scale, as ratings are",
    "code": "",
}
"""How the finding describes each shape of histogram. It follows the words "different whole numbers"."""


class Goal(NamedTuple):
    """What a job is to predict."""

    task: Task
    targets: list[Column]
    """The columns' descriptions. In these, a word that is a class counts as a value and not as a gap."""
    rows: int
    """How many rows have at least one of the targets."""


def find_goal(request: JobRequest, context: JobContext, findings: list[Finding]) -> Goal:
    """Returns the task and the targets, and raises `SpecError` if they do not suit each other."""
    targets = _targets(request, context.data)
    if empty := [target for target in targets if target.missing == context.data.rows]:
        raise SpecError("/target", f"No row has a value for {names_of(empty)}.")
    task = request.task or _infer_task(request, targets, context, findings)
    if task == "multilabel":
        _check_labels(targets, context)
    if task != "regression":
        targets = [_with_words(target, context) for target in targets]
    else:
        findings += [_words_finding(each, words) for each in targets if (words := context.words_in(each))]
    rows = context.rows_with_target(targets)
    if task != "multilabel":
        _check_task(task, targets, rows, known_classes=context.parent is not None)
    return Goal(task, targets, rows)


def _targets(request: JobRequest, data: Outline) -> list[Column]:
    if isinstance(request.target, str):
        return [data.column(request.target, "/target")]
    if len(set(request.target)) < len(request.target):
        raise SpecError("/target", "The list of targets names one column twice.")
    return [data.column(name, f"/target/{position}") for position, name in enumerate(request.target)]


def _can_be_classes(targets: list[Column]) -> bool:
    """Returns whether the target is a single value in each row, and not a date."""
    return len(targets) == 1 and targets[0].type != "date" and targets[0].shape in (None, [1])


def _is_label(target: Column, context: JobContext) -> bool:
    """Returns whether the column has two values, or only one whose opposite is clear, such as 0."""
    may_be = _can_be_classes([target]) and target.distinct <= 2
    return may_be and two_values(context.counts_in(target.name)) is not None


def _check_labels(targets: list[Column], context: JobContext) -> None:
    """Refuses targets that are not several labels. A model that is continued knows their values already."""
    if len(targets) < 2:
        raise SpecError(
            "/task",
            "`multilabel` takes a list of two or more targets. For one, set `task` to 'classification'.",
        )
    if not context.parent and (others := [each for each in targets if not _is_label(each, context)]):
        raise SpecError(
            "/target",
            "Each target of `multilabel` needs two values, such as 0 and 1 or no and yes. "
            f"That is not so for {names_of(others)}.",
        )


def _output_of(request: JobRequest) -> str | None:
    """Returns the output activation that the request names, or that its loss needs."""
    return given(request.network).get("output") or (request.loss and LOSSES[request.loss].needs_output)


def _asks_for_values(request: JobRequest) -> bool:
    """Returns whether the request has a loss, an output or a scaling that suits only regression."""
    is_scaled = given(request.scaling).get("target", "none") != "none"
    has_regression_loss = request.loss is not None and not LOSSES[request.loss].suits_classes
    return is_scaled or _output_of(request) == "exponential" or has_regression_loss


def _infer_task(
    request: JobRequest, targets: list[Column], context: JobContext, findings: list[Finding]
) -> Task:
    """Returns the task for a request that names none. For whole numbers it adds a finding that says so."""
    target = targets[0]
    may_be_labels = len(targets) > 1 and not _asks_for_values(request) and _output_of(request) != "linear"
    if may_be_labels and all(_is_label(each, context) for each in targets):
        if all(each.type == "number" for each in targets):
            detail = (
                "Each target has two values, so the task is multilabel. Set `task` to 'regression' if "
                "that is wrong."
            )
            findings.append(TrainingFinding.TASK.finding(detail))
        return "multilabel"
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
    """Returns the task for a column of numbers, and a phrase from `REASONS` if its histogram decided.

    The tests go from the surest sign to the weakest, and the first that applies decides.
    """
    output = _output_of(request)
    if _asks_for_values(request):
        return "regression", ""
    if target.distinct <= 2:
        return "classification", ""
    rows = context.data.rows - target.missing
    # Classes must repeat: on average, each needs two rows.
    if not target.whole or target.distinct > min(rows / 2, MAX_CLASSES):
        return "regression", ""
    if output == "softmax" or request.class_weights:
        return "classification", ""
    if request.monotone:  # It cannot hold for more than two classes.
        return "regression", ""
    if is_named_like_entity(target.name) and target.distinct <= FEW_CODES:
        return "classification", " under a name that suggests codes"
    if target.distinct > (FEW_BESIDE_A_WORD if context.words_in(target) else FEW_WHOLE_NUMBERS):
        return "regression", ""
    # Unlike a softmax, a sigmoid output can serve a regression too, so it counts only for few numbers.
    if output == "sigmoid":
        return "classification", ""
    counts = context.counts_in(target.name)
    meaning = meaning_of({label: rows for label, rows in counts.items() if isinstance(label, int)})
    are_classes = meaning == "code" or (meaning == "rating" and target.distinct <= FEW_WHOLE_NUMBERS)
    return "classification" if are_classes else "regression", REASONS[meaning]


def _with_words(target: Column, context: JobContext) -> Column:
    """Returns the column's description, with its recurring words counted as values instead of gaps."""
    words = context.words_in(target)
    counts = {"distinct": target.distinct + len(words), "missing": target.missing - sum(words.values())}
    return target.model_copy(update=counts)


def _words_finding(target: Column, words: dict[str, int]) -> Finding:
    """Returns the warning that a regression leaves out the rows whose target is a word."""
    detail = (
        f"{target.name!r} has {' or '.join(map(repr, words))} in place of a number in "
        f"{sum(words.values()):,} rows, which a regression cannot learn from. Give those rows a number, or "
        "set `task` to 'classification' if the numbers are classes too."
    )
    return TrainingFinding.WORDS_IN_TARGET.finding(detail, target.name)


def _check_task(task: Task, targets: list[Column], rows: int, *, known_classes: bool) -> None:
    """Refuses targets that do not suit the task.

    With `known_classes` the job continues a model, which has its classes already. Its table may then hold
    any number of them, even one.
    """
    target = targets[0]
    if task == "regression":
        if words := [column for column in targets if column.type in ("category", "text")]:
            raise SpecError(
                "/task" if len(targets) == 1 else "/target",
                f"Regression needs numbers, but {names_of(words)} holds words. "
                "Classification takes such a column as the only target, and `multilabel` several that each "
                "have two values.",
            )
    elif not _can_be_classes(targets):
        others = "regression or `multilabel`" if len(targets) > 1 else "regression"
        raise SpecError(
            "/task", f"Classification takes one column of classes, so {names_of(targets)} needs {others}."
        )
    elif known_classes:
        return
    elif target.distinct < 2:
        raise SpecError("/target", f"{target.name!r} has only one class, so there is nothing to learn.")
    # A class for each row is the sign of an id, except in a toy table.
    elif target.distinct > MAX_CLASSES or target.distinct == rows > FEW_WHOLE_NUMBERS:
        advice = "Set `task` to 'regression'." if target.type == "number" else "Choose another target."
        raise SpecError(
            "/target",
            f"{target.name!r} has {target.distinct:,} different values in {rows:,} rows. Classes must "
            f"repeat, and there may be at most {MAX_CLASSES:,}. {advice}",
        )
