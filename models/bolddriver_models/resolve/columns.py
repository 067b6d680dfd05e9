"""Which columns are targets and which are inputs, and what task the target sets."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bolddriver_tables.table import Column

from ..results import ModelCard
from ..spec import Spec, SpecError
from ..spec.job import Task

MAX_CLASSES = 1000
FEW_WHOLE_NUMBERS = 20


@dataclass(frozen=True)
class Outline:
    """As much of a data set as it takes to check a spec."""

    rows: int
    columns: Sequence[Column]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str, pointer: str, where: str = "the data set") -> Column:
        if name in self._by_name:
            return self._by_name[name]
        names = {column.name.casefold(): column.name for column in self.columns}
        if nearest := difflib.get_close_matches(name.casefold(), names, n=1, cutoff=0.5):
            advice = f"Did you mean {names[nearest[0]]!r}?"
        else:
            advice = f"Its columns are {quote(self.columns)}."
        raise SpecError(pointer, f"There is no column {name!r} in {where}. {advice}")


@dataclass(frozen=True)
class Roles:
    rows: int
    """Rows that have a target."""
    task: Task
    targets: list[Column]
    inputs: list[Column]
    ignored: list[str]
    groups: int
    """How many parts the rows can be split into."""


def quote(columns: Sequence[Column], most: int = 12) -> str:
    names = ", ".join(repr(column.name) for column in columns[:most])
    return names if len(columns) <= most else f"{names} and {len(columns) - most} more"


def needed_columns(spec: Spec, columns: Sequence[Column]) -> list[str]:
    """The columns that training reads, given a resolved spec."""
    split_by = (spec.validation.group_by, spec.validation.order_by) if spec.validation else ()
    unused = set(spec.ignore) - {spec.row_weights, *split_by}
    return [column.name for column in columns if column.name not in unused]


def assign_roles(spec: Spec, data: Outline, parent: ModelCard | None, notes: list[str]) -> Roles:
    targets = _targets(spec, data)
    rows = data.rows - max(target.missing for target in targets)
    if not rows:
        raise SpecError("/target", f"No row has a value for {quote(targets)}.")
    task = spec.task if spec.given("task") else _infer_task(spec, targets, rows, notes)
    _check_task(task, targets, rows, known_classes=parent is not None)

    for position, name in enumerate(spec.ignore):
        if data.column(name, f"/ignore/{position}") in targets:
            raise SpecError(f"/ignore/{position}", f"{name!r} is the target, so it cannot be ignored.")
    duties = _duties(spec, data)
    taken = {*spec.targets, *spec.ignore}
    candidates = [column for column in data.columns if column.name not in taken]
    if parent:
        inputs = [data.column(entry.column, "/dataset_id") for entry in parent.inputs]
        taken |= {entry.column for entry in parent.inputs}
        if extra := [column for column in candidates if column.name not in taken]:
            notes.append(f"Left out {quote(extra)}, which the model in `init_from` does not take.")
    else:
        inputs = _choose_inputs(candidates, duties, data.rows, notes)
    used = {*spec.targets, *(column.name for column in inputs)}
    ignored = [column.name for column in data.columns if column.name not in used]
    group_by = spec.validation and spec.validation.group_by
    groups = data.column(group_by, "/validation/group_by").distinct if group_by else rows
    return Roles(rows, task, targets, inputs, ignored, groups)


def check_validation_data(spec: Spec, roles: Roles, validation: Outline) -> None:
    pointer, where = "/validation/dataset_id", "the validation data set"
    if spec.row_weights is not None:
        validation.column(spec.row_weights, pointer, where)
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


def _targets(spec: Spec, data: Outline) -> list[Column]:
    if isinstance(spec.target, str):
        return [data.column(spec.target, "/target")]
    if len(set(spec.target)) < len(spec.target):
        raise SpecError("/target", "The list of targets names one column twice.")
    return [data.column(name, f"/target/{position}") for position, name in enumerate(spec.target)]


def _can_be_classes(targets: list[Column]) -> bool:
    return len(targets) == 1 and targets[0].type != "date" and targets[0].shape in (None, [1])


def _infer_task(spec: Spec, targets: list[Column], rows: int, notes: list[str]) -> Task:
    target = targets[0]
    if not _can_be_classes(targets):
        return "regression"
    if target.type in ("category", "text"):
        return "classification"
    repeats = target.whole and target.distinct <= min(rows / 2, MAX_CLASSES)
    if spec.scaling.given("target") and spec.scaling.target == "standard":
        is_classes = False
    elif spec.loss == "log_likelihood" or spec.network.output == "softmax" or spec.class_weights:
        is_classes = target.distinct <= 2 or repeats
    else:
        is_classes = target.distinct <= 2 or (repeats and target.distinct <= FEW_WHOLE_NUMBERS)
    task: Task = "classification" if is_classes else "regression"
    if target.whole:
        other = "regression" if is_classes else "classification"
        notes.append(
            f"{target.name!r} holds {target.distinct:,} different whole numbers, so the task is {task}. "
            f"Set `task` to {other!r} if that is wrong."
        )
    return task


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


def _duties(spec: Spec, data: Outline) -> dict[str, str]:
    """The columns that describe the rows, and are not known at prediction time, with their purpose."""
    duties = {}

    def require(name: str, pointer: str, types: tuple[str, ...]) -> Column:
        column = data.column(name, pointer)
        if column.type not in types:
            raise SpecError(pointer, f"{name!r} has type {column.type}, but this needs {' or '.join(types)}.")
        return column

    if spec.validation and spec.validation.order_by is not None:
        require(spec.validation.order_by, "/validation/order_by", ("number", "date"))
    if spec.validation and (name := spec.validation.group_by) is not None:
        require(name, "/validation/group_by", ("category", "text", "number", "date"))
        duties[name] = "it groups the rows"
    if (name := spec.row_weights) is not None:
        column = require(name, "/row_weights", ("number",))
        if column.missing or (column.minimum or 0) < 0 or not column.maximum:
            raise SpecError(
                "/row_weights", f"Row weights must be 0 or more, with no gaps and not all 0; {name!r} is not."
            )
        duties[name] = "it weighs the rows"
    return duties


def _choose_inputs(
    candidates: list[Column], duties: dict[str, str], rows: int, notes: list[str]
) -> list[Column]:
    reasons = {column.name: duties[column.name] for column in candidates if column.name in duties}
    for column in candidates:
        if column.missing == rows and column.type != "array":
            reasons.setdefault(column.name, "it is empty")
        elif column.type == "text":
            reasons.setdefault(column.name, "it holds ids or free text")
    usable = [column for column in candidates if column.name not in reasons]
    if not all(column.identifier for column in usable):
        reasons |= {column.name: "it is an id" for column in usable if column.identifier}
    inputs = [column for column in usable if column.name not in reasons]
    left_out = [f"Left out {name!r}: {reason}." for name, reason in reasons.items()]
    if not inputs:
        raise SpecError(
            "/ignore" if not candidates else "/dataset_id",
            " ".join(["No column is left to learn from.", *left_out[:10]]),
        )
    notes += left_out
    return inputs
