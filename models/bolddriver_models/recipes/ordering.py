"""What keeps validation honest unasked: a parent's groups and order, and the order of the rows in time."""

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

LATEST_SHARES = (0.05, 0.6)
"""Rows of one date stay together, so few dates may allow no cut that leaves enough on both sides."""


def order_validation(request: JobRequest, context: JobContext, findings: list[Finding]) -> JobRequest:
    """`request`, with any `group_by` and `order_by` that it should have without saying so."""
    asked = request.validation
    if asked is None or asked.dataset_id is not None:
        return request
    gaps = [column.missing for column in context.data.columns if column.name in request.targets]
    if context.data.rows - max(gaps, default=0) < FEWEST_ROWS_TO_SPLIT and not request.sets_validation:
        return request

    validation = _inherited(asked, context)
    dates = [name for name in context.dates_in_order if name not in request.targets]
    if dates and gaps and validation.order_by is None and validation.group_by is None:
        is_chosen = bool(asked.fraction or asked.folds)
        column = (
            None if is_chosen else next((each for each in dates if _can_cut(each, request, context)), None)
        )
        validation = validation.model_copy(update={"order_by": column})
        findings.append(_judged_on_latest(column) if column else _judged_at_random(dates[0]))
    return request if validation == asked else request.model_copy(update={"validation": validation})


def _inherited(asked: Validation, context: JobContext) -> Validation:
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
    times = np.nan_to_num(context.read_column(date).values, nan=-np.inf)
    for column in context.data.columns:
        if column.name in request.targets and column.missing:
            times = np.where(_has_value(context.read_column(column.name)), times, np.nan)
    times = times[~np.isnan(times)]
    least, most = LATEST_SHARES
    return bool(len(times) and least <= np.mean(times >= cuts(times, HELD_OUT_SHARE, 1)) <= most)


def _has_value(cells: Cells) -> Mask:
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
