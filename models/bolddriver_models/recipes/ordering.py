"""Adding the `order_by` and `group_by` that a request needs for an honest score, and did not ask for.

A random split of a time series puts each validation row among training rows from just before and after it.
The score is then far better than the model will do on the future. So if the table's rows stand in the order
of a date column, the latest rows are held out instead, unless the split has a `group_by` or an `order_by`
already. The *cut* is the date from which on rows are held out.

A `group_by` is never guessed. It is only inherited: a job that continues an earlier model (`init_from`, its
*parent*) keeps the columns by which that model's rows were split.

The tests for "in order" and the choice of where to cut are in `validation/time_order.py`.
"""

import numpy as np

from bolddriver_answers.findings import Finding
from bolddriver_tables.table import Cells

from ..core.arrays import Mask
from ..core.errors import SpecError
from ..core.findings import TrainingFinding
from ..core.partial import overlay
from ..spec import JobRequest
from ..spec.job import FEWEST_ROWS_TO_SPLIT, HELD_OUT_SHARE, Validation
from ..validation.time_order import cuts
from .context import JobContext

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
    # This holds the count of missing cells in each target. It is empty if the table has none of the targets,
    # which is refused later, when the columns are given their roles.
    target_gaps = [column.missing for column in context.data.columns if column.name in request.targets]
    rows_with_target = context.data.rows - max(target_gaps, default=0)
    if rows_with_target < FEWEST_ROWS_TO_SPLIT and not request.sets_validation:
        return request

    validation = _inherited(asked, context)
    dates = [name for name in context.dates_in_order if name not in request.targets]
    is_split_at_random = validation.order_by is None and validation.group_by is None
    if dates and target_gaps and is_split_at_random:
        candidates = [] if asked.fraction or asked.folds else dates
        column = next((date for date in candidates if _can_cut(date, request, context)), None)
        validation = validation.model_copy(update={"order_by": column})
        findings.append(_judged_on_latest(column) if column else _judged_at_random(dates[0]))
    return request if validation == asked else request.model_copy(update={"validation": validation})


def _inherited(asked: Validation, context: JobContext) -> Validation:
    """Returns `asked`, with the parent's `group_by` and `order_by` where it has none of its own."""
    before = context.parent and context.parent.spec.validation
    if not before:
        return asked
    validation = overlay(asked, Validation(group_by=before.group_by, order_by=before.order_by))
    names = {column.name for column in context.data.columns}
    for field in ("group_by", "order_by"):
        if getattr(asked, field) is None and (name := getattr(validation, field)) and name not in names:
            raise SpecError(
                "/dataset_id",
                f"The model in `init_from` was validated with the `{field}` {name!r}, and the data set has "
                f"no such column. Add it, name another in `validation.{field}`, or set `validation` to null.",
            )
    return validation


def _can_cut(date: str, request: JobRequest, context: JobContext) -> bool:
    """Returns whether a cut by this date column holds out a usable share of the rows with a target."""
    # A row without a date counts as the earliest, and so always trains.
    times = np.nan_to_num(context.read_column(date).values, nan=-np.inf)
    # A row without a target is marked by NaN, and then dropped.
    for column in context.data.columns:
        if column.name in request.targets and column.missing:
            times = np.where(_has_value(context.read_column(column.name)), times, np.nan)
    times = times[~np.isnan(times)]
    least, most = USABLE_HELD_OUT_SHARES
    return bool(len(times) and least <= np.mean(times >= cuts(times, HELD_OUT_SHARE, blocks=1)) <= most)


def _has_value(cells: Cells) -> Mask:
    """Returns which rows are not gaps. A column of words holds an index into its `spellings` for each row."""
    if cells.spellings:
        return np.array([bool(cells.category(each)) for each in cells.spellings])[cells.values]
    return ~np.isnan(cells.values.reshape(len(cells.values), -1).sum(axis=1))


def _judged_on_latest(column: str) -> Finding:
    return TrainingFinding.TIME_ORDER.finding(
        f"The rows are in the order of {column!r}, so the latest ones judge the model.", column
    )


def _judged_at_random(column: str) -> Finding:
    return TrainingFinding.RANDOM_SPLIT_IN_TIME.finding(
        f"The rows are in the order of {column!r}, but are held out at random, so later rows may be "
        f"predicted far worse than the score says. Set `validation.order_by` to {column!r}.",
        column,
    )
