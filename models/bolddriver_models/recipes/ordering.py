"""Adding the `order_by` and `group_by` that a request needs for an honest score, and did not ask for.

A random split of a time series puts each validation row among training rows from just before and after it.
The score is then far better than the model will do on the future. So if the target moves with a date
column, the latest rows are held out instead, unless the split has a `group_by` or an `order_by`
already. The *cut* is the date from which on rows are held out.

`grouping.py` looks for a `group_by`. Here it is only inherited: a job that continues an earlier model
(`init_from`, its *parent*) keeps the columns by which that model's rows were split.

`time_columns.py` finds such a date, and `validation/time_order.py` chooses where to cut.
"""

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_tables.wording import count

from ..core.errors import SpecError
from ..core.findings import TrainingFinding
from ..core.partial import overlay
from ..spec import JobRequest
from ..spec.job import FEWEST_ROWS_TO_SPLIT, HELD_OUT_SHARE, Validation
from ..validation.horizon import HorizonError, window_starts
from ..validation.time_order import Times, cuts, gaps_first
from .context import JobContext
from .time_columns import counted_rows

USABLE_HELD_OUT_SHARES = (0.05, 0.6)
"""The least and the most of the rows that a cut in time may hold out. It aims at a fifth, but the rows of one
date stay together. So with few dates it may leave too little to score on, or too little to train on."""


def order_validation(request: JobRequest, context: JobContext, findings: list[Finding]) -> JobRequest:
    """Returns the request with any `group_by` and `order_by` that its validation should have.

    A request that chooses its own `fraction` or `folds` keeps its random split, and gets a warning in
    `findings`. So does one whose dates allow no usable cut.
    """
    asked = request.validation
    if asked is None or asked.dataset_id is not None:
        return request
    # This list is short if the table lacks a target, which is refused later, when columns get their roles.
    targets = [column for column in context.data.columns if column.name in request.targets]
    rows_with_target = context.rows_with_target(targets)
    if rows_with_target < FEWEST_ROWS_TO_SPLIT and not request.sets_validation:
        return request

    validation = _inherited(asked, context)
    is_split_at_random = not (validation.order_by or validation.group_by or validation.horizon)
    if is_split_at_random and len(targets) == len(request.targets):
        dates, milestones = context.time_columns(request.targets, _weights(request, context))
        if dates:
            candidates = [] if asked.fraction or asked.folds else dates
            column = next((date for date in candidates if _can_cut(date, request, context)), None)
            validation = validation.model_copy(update={"order_by": column})
            findings.append(_judged_on_latest(column) if column else _judged_at_random(dates[0]))
        elif milestones:
            findings.append(_taken_for_a_milestone(milestones[0]))
    return request if validation == asked else request.model_copy(update={"validation": validation})


def _inherited(asked: Validation, context: JobContext) -> Validation:
    """Returns `asked`, with the parent's `group_by` and `order_by` where it has none of its own."""
    if context.parent is None or (before := context.parent.spec.validation) is None:
        return asked
    # Earlier releases took the target as `group_by`, which a new job would be refused for.
    group_by = None if before.group_by in context.parent.spec.targets else before.group_by
    validation = overlay(asked, Validation(group_by=group_by, order_by=before.order_by))
    names = {column.name for column in context.data.columns}
    for field in ("group_by", "order_by"):
        if getattr(asked, field) is None and (name := getattr(validation, field)) and name not in names:
            raise SpecError(
                "/dataset_id",
                f"The model in `init_from` was validated with the `{field}` {name!r}, and the data set has "
                f"no such column. Add it, name another in `validation.{field}`, or set `validation` to null.",
            )
    return validation


def check_horizon(request: JobRequest, context: JobContext) -> None:
    """Refuses a `horizon` that does not suit the `order_by` column, or whose windows the rows do not fill."""
    validation, pointer = request.validation, "/validation/horizon"
    if validation is None or (horizon := validation.horizon) is None:
        return
    if (name := validation.order_by) is None:
        raise SpecError(pointer, "A `horizon` needs `validation.order_by`, the column that holds the time.")
    holds_dates = context.data.column(name, "/validation/order_by").type == "date"
    if holds_dates != isinstance(horizon, str):
        advice = "dates, so give a duration such as P28D" if holds_dates else "numbers, so give a number"
        raise SpecError(pointer, f"{name!r} holds {advice}.")
    times, windows = _times(name, request, context), validation.folds or 1
    try:
        starts = window_starts(times, horizon, windows)
    except HorizonError as refusal:
        raise SpecError(pointer, str(refusal)) from None
    if not (np.isfinite(times) & (times < starts[0])).any():
        raise SpecError(
            pointer,
            f"{count(windows, 'window')} of {horizon} would take all of {name!r}, and leave no earlier row "
            "to train on. Choose a shorter horizon, or fewer `folds`.",
        )


def _times(name: str, request: JobRequest, context: JobContext) -> Times:
    """Reads this column for the rows that count. A row without a time is the earliest, and always trains."""
    counted = counted_rows(context.read_column, request.targets, _weights(request, context))
    return gaps_first(context.read_column(name).values[counted])


def _weights(request: JobRequest, context: JobContext) -> str | None:
    """Names the column of row weights, unless it is none that could be. That is refused later."""
    numbers = {column.name for column in context.data.columns if column.type == "number"}
    return request.row_weights if request.row_weights in numbers else None


def _can_cut(date: str, request: JobRequest, context: JobContext) -> bool:
    """Returns whether a cut by this date column holds out a usable share of the rows."""
    return is_usable_cut(_times(date, request, context))


def is_usable_cut(times: Times) -> bool:
    """Returns whether holding out the latest of these times leaves enough rows on both sides."""
    least, most = USABLE_HELD_OUT_SHARES
    return bool(least <= np.mean(times >= cuts(times, HELD_OUT_SHARE, blocks=1)) <= most)


def _judged_on_latest(column: str) -> Finding:
    return TrainingFinding.TIME_ORDER.finding(
        f"The target moves with {column!r}, so the latest rows judge the model.", column
    )


def _judged_at_random(column: str) -> Finding:
    return TrainingFinding.RANDOM_SPLIT_IN_TIME.finding(
        f"The target moves with {column!r}, but rows are held out at random, so later ones may be "
        f"predicted far worse than the score says. Set `validation.order_by` to {column!r}.",
        column,
    )


def _taken_for_a_milestone(column: str) -> Finding:
    return TrainingFinding.MILESTONE_DATE.finding(
        f"The target moves with {column!r}. That looks like the start of a tenure and not the time of a row, "
        f"so rows are held out at random. If new ones are later, set `validation.order_by` to {column!r}.",
        column,
    )
