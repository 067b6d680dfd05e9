"""Giving each column of the table its role: a target, an input, or neither.

A request may list its `inputs`, and a job that continues a model (`init_from`) takes that model's. Otherwise
every column is an input, except those that cannot help on new rows: ids, empty columns, and the columns that
group or weigh the training rows. Each column that is left out in this way is reported as a finding.
"""

from dataclasses import dataclass

from bolddriver_answers.datasets import Column
from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Task

from ..core.errors import SpecError
from ..core.findings import TrainingFinding
from ..spec import JobRequest
from .context import JobContext, Outline, names_of
from .ordering import check_horizon
from .task import find_goal


@dataclass(frozen=True)
class Roles:
    """What the recipes need to know about the table, once each column has its role."""

    rows: int
    """How many rows have a target."""
    task: Task
    targets: list[Column]
    inputs: list[Column]
    ignored: list[str]
    """The names of all columns that are neither targets nor inputs."""
    groups: int
    """How many different values the `group_by` column has. Without one, each row is a group of its own."""


def assign_roles(request: JobRequest, context: JobContext, findings: list[Finding]) -> Roles:
    """Chooses the task and the inputs, and raises `SpecError` if a column is missing or does not fit."""
    data = context.data
    parent = context.parent
    task, targets, rows = find_goal(request, context, findings)
    for position, name in enumerate(request.ignore):
        if data.column(name, f"/ignore/{position}").name in request.targets:
            raise SpecError(f"/ignore/{position}", f"{name!r} is the target, so it cannot be ignored.")
    _check_order_by(request, data)
    auxiliary = _auxiliary_columns(request, data)
    check_horizon(request, context)
    looked_up = request.validation.group_by if request.validation and request.lookup else None
    taken = {*request.targets, *request.ignore}
    candidates = [column for column in data.columns if column.name not in taken]
    if request.inputs:
        inputs = _named_inputs(request, data)
        findings += _new_columns(candidates, {*request.inputs, *auxiliary}, "the spec's `inputs` do not list")
    elif parent:
        inputs = [data.column(entry.column, "/dataset_id") for entry in parent.inputs]
        taken |= {entry.column for entry in parent.inputs}
        unused = {*parent.spec.ignore, *auxiliary} - taken
        findings += _new_columns(candidates, {*taken, *unused}, "the model in `init_from` never saw")
        if extra := [column for column in candidates if column.name in unused]:
            detail = f"Left out {names_of(extra)}, which the model in `init_from` does not take."
            findings.append(TrainingFinding.COLUMN_LEFT_OUT.finding(detail))
    else:
        inputs = _choose_inputs(
            candidates, auxiliary, data.rows, findings, {looked_up, *(request.monotone or ())}
        )
    used = {*request.targets, *(column.name for column in inputs)}
    ignored = [column.name for column in data.columns if column.name not in used]
    group_by = request.validation and request.validation.group_by
    groups = data.column(group_by, "/validation/group_by").distinct if group_by else rows
    return Roles(rows, task, targets, inputs, ignored, groups)


def check_validation_data(request: JobRequest, roles: Roles, validation: Outline) -> None:
    """Refuses a separate validation table that lacks a column of the job, or has it in another shape."""
    pointer, where = "/validation/dataset_id", "the validation data set"
    if request.row_weights is not None:
        validation.column(request.row_weights, pointer, where)
    for column in (*roles.targets, *roles.inputs):
        other = validation.column(column.name, pointer, where)
        if other.shape != column.shape:
            raise SpecError(
                pointer,
                f"{column.name!r} has rows of shape {other.shape or []} in {where}, "
                f"but {column.shape or []} in the training data.",
            )
        if column in roles.targets and other.missing == validation.rows:
            raise SpecError(pointer, f"No row of {where} has a value for {column.name!r}.")


def _new_columns(candidates: list[Column], mentioned: set[str], reason: str) -> list[Finding]:
    """Reports the columns that are left out only because earlier settings do not mention them."""
    new = [column for column in candidates if column.name not in mentioned]
    return [TrainingFinding.NEW_COLUMNS.finding(f"Left out {names_of(new)}, which {reason}.")] if new else []


def _typed_column(data: Outline, name: str, pointer: str, types: tuple[str, ...]) -> Column:
    """Returns the column that the field at `pointer` names, which must have one of these types."""
    column = data.column(name, pointer)
    if column.type not in types:
        raise SpecError(pointer, f"{name!r} has type {column.type}, but this needs {' or '.join(types)}.")
    return column


def _check_order_by(request: JobRequest, data: Outline) -> None:
    """Refuses an `order_by` column that is no number or date, or has too few different values.

    Rows of one value stay together. So the earliest training rows need a value, and so does each fold.
    """
    if request.validation and (name := request.validation.order_by) is not None:
        times = _typed_column(data, name, "/validation/order_by", ("number", "date")).distinct
        if times <= (blocks := request.validation.folds or 1):
            raise SpecError(
                "/validation/order_by",
                f"{name!r} has {times} different values, and {blocks + 1} parts each need one of their own.",
            )


def _auxiliary_columns(request: JobRequest, data: Outline) -> dict[str, str]:
    """Checks the columns that group or weigh the rows, and returns for each why it is no input by default.

    They describe the training rows, and say nothing about a new one. The `order_by` column is not among
    them, since a new row has a date too.
    """
    reasons = {}
    if request.validation and (name := request.validation.group_by) is not None:
        if name in request.targets:
            raise SpecError(
                "/validation/group_by",
                f"{name!r} is the target, so the model would be judged only on values that it has never "
                "seen. Group by what several rows have in common, such as a customer's id.",
            )
        _typed_column(data, name, "/validation/group_by", ("category", "text", "number", "date"))
        if not request.lookup:
            reasons[name] = "it groups the rows"
    if (name := request.row_weights) is not None:
        column = _typed_column(data, name, "/row_weights", ("number",))
        if column.missing or (column.minimum or 0) < 0 or not column.maximum:
            raise SpecError(
                "/row_weights",
                f"Row weights must be zero or more, with no gaps and not all zero; {name!r} is not.",
            )
        reasons[name] = "it weighs the rows"
    return reasons


def _named_inputs(request: JobRequest, data: Outline) -> list[Column]:
    """Returns the columns in the request's `inputs`. None may be a target, be ignored, or come twice."""
    objections = dict.fromkeys(request.ignore, "is also in `ignore`")
    objections |= dict.fromkeys(request.targets, "is the target")
    inputs = []
    for position, name in enumerate(request.inputs or ()):
        pointer = f"/inputs/{position}"
        column = data.column(name, pointer)
        if name in objections:
            raise SpecError(pointer, f"{name!r} {objections[name]}. Take it out of `inputs`.")
        objections[name] = "is listed twice"
        inputs.append(column)
    return inputs


def _choose_inputs(
    candidates: list[Column],
    auxiliary: dict[str, str],
    rows: int,
    findings: list[Finding],
    wanted: set[str | None],
) -> list[Column]:
    """Returns the candidates that are worth learning from, and adds a finding for each of the others.

    The `wanted` columns stay whatever they hold. The request has a use for them: the model is to know its
    entities by one, or to be monotone in it.
    """
    reasons = {column.name: auxiliary[column.name] for column in candidates if column.name in auxiliary}
    for column in candidates:
        if column.missing == rows and column.type != "array":
            reasons.setdefault(column.name, "it is empty")
        elif column.type == "text" and column.identifier:
            reasons.setdefault(column.name, "it is an id")
        elif column.type == "text" and column.longest is None:
            # Only an early release left `longest` unset, and it did not yet tell text from ids.
            advice = "To learn from it as text, list it in `inputs`, or upload the table again"
            reasons.setdefault(column.name, f"it may hold ids. {advice}")
    usable = [column for column in candidates if column.name not in reasons]
    # A column of numbers is only guessed to be an id, so it stays if nothing else is left to learn from.
    if not all(column.identifier for column in usable):
        reasons |= {column.name: "it is an id" for column in usable if column.identifier}
    inputs = [column for column in candidates if column.name not in reasons or column.name in wanted]
    left_out = [
        TrainingFinding.COLUMN_LEFT_OUT.finding(f"Left out {name!r}: {reason}.", name)
        for name, reason in reasons.items()
        if name not in wanted
    ]
    if not inputs:
        raise SpecError(
            "/ignore" if not candidates else "/dataset_id",
            " ".join(["No column is left to learn from.", *(finding.detail for finding in left_out[:10])]),
        )
    findings += left_out
    return inputs
