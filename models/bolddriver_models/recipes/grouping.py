"""Adding the `group_by` that a table of repeated customers needs for an honest score.

`validation/entities.py` finds the column. The job is then validated on entities that its networks have not
trained on. With `lookup`, the model still knows the others by their id (see `encoding/lookup.py`).

A split by time comes first. If one was chosen for the request, the entities are kept together within it, as
far as that still leaves rows on both sides of the cut.
"""

import numpy as np

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from ..spec import JobRequest
from ..spec.job import FEWEST_ROWS_TO_SPLIT, HELD_OUT_SHARE
from ..validation.entities import Entity
from ..validation.splits import number_groups, unit_times
from ..validation.time_order import gaps_first
from .context import JobContext
from .ordering import is_usable_cut
from .task import find_goal

MOST_KNOWN_SHARE = 0.1
"""If more of the latest rows are of known entities, the score is not for new ones. It is a rule of thumb."""


def group_by_entity(
    request: JobRequest, as_posted: JobRequest, context: JobContext, findings: list[Finding]
) -> JobRequest:
    """Returns the request with a `group_by`, if the rows of one entity share their target.

    `request` is `as_posted` after `order_validation`. One that chooses its own `fraction` or `folds` keeps
    its random split, and gets a warning in `findings`. So does a job with `init_from`, whose inputs are set.
    One that names its `order_by` keeps that split too, and is warned if many entities span the cut.
    """
    asked, validation = as_posted.validation, request.validation
    if asked is None or validation is None or asked.dataset_id or validation.group_by:
        return request
    if context.data.rows < FEWEST_ROWS_TO_SPLIT:
        return request
    task = find_goal(request, context, []).task
    entity = context.entity(request.targets, task)
    if entity is None:
        return request
    if asked.order_by is not None:
        if _share_of_known(entity, asked.order_by, context) > MOST_KNOWN_SHARE:
            findings.append(_split_apart(entity, "lie on both sides of the split by time"))
        return request
    if validation.order_by is not None:
        if context.parent or not _can_cut_between(entity, validation.order_by, context):
            return request
    elif asked.fraction or asked.folds or context.parent:
        findings.append(_split_apart(entity, "are held out at random"))
        return request
    findings.append(_judged_on_new(entity))
    changes = {"validation": validation.model_copy(update={"group_by": entity.column})}
    return request.model_copy(update=changes | {"lookup": request.lookup is not False})


def _can_cut_between(entity: Entity, date: str, context: JobContext) -> bool:
    """Returns whether a cut in time leaves enough on both sides, when an entity goes by its latest row."""
    times = unit_times(context.read_column(date), number_groups(context.read_column(entity.column)))
    return is_usable_cut(times)


def _share_of_known(entity: Entity, time: str, context: JobContext) -> float:
    """Returns the share of the latest rows whose entity has an earlier row too."""
    if not any(each.name == time and each.type in ("number", "date") for each in context.data.columns):
        return 0.0  # `roles.py` refuses such a column.
    times = gaps_first(context.read_column(time).values)
    entities = number_groups(context.read_column(entity.column))
    is_late = times >= np.quantile(times, 1 - HELD_OUT_SHARE, method="lower")
    return float(np.isin(entities[is_late], entities[~is_late]).mean())


def _judged_on_new(entity: Entity) -> Finding:
    return TrainingFinding.NEW_ENTITIES.finding(
        f"Rows with the same {entity.column!r} share their target, so each of its {entity.distinct:,} values "
        "stays on one side of the split. The score is for new ones.",
        entity.column,
    )


def _split_apart(entity: Entity, how: str) -> Finding:
    return TrainingFinding.SPLIT_ENTITIES.finding(
        f"Rows with the same {entity.column!r} share their target, but {how}. So a new one "
        f"may be predicted far worse than the score says. Set `validation.group_by` to {entity.column!r}.",
        entity.column,
    )
