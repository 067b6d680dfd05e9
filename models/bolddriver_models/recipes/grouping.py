"""Adding the `group_by` that a table of repeated customers needs for an honest score.

`validation/entities.py` finds the column. The job is then validated on entities that its networks have not
trained on. With `lookup`, the model still knows the others by their id (see `encoding/lookup.py`).

A split by time comes first. If one was chosen for the request, the entities are kept together within it, as
far as that still leaves rows on both sides of the cut.
"""

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from ..spec import JobRequest
from ..spec.job import FEWEST_ROWS_TO_SPLIT
from ..validation.entities import Entity
from ..validation.splits import number_groups, unit_times
from .context import JobContext
from .ordering import is_usable_cut
from .task import find_goal


def group_by_entity(
    request: JobRequest, as_posted: JobRequest, context: JobContext, findings: list[Finding]
) -> JobRequest:
    """Returns the request with a `group_by`, if the rows of one entity share their target.

    `request` is `as_posted` after `order_validation`. One that chooses its own `fraction` or `folds` keeps
    its random split, and gets a warning in `findings`. So does a job with `init_from`, whose inputs are set.
    """
    asked, validation = as_posted.validation, request.validation
    if asked is None or validation is None or asked.dataset_id or asked.order_by or validation.group_by:
        return request
    if context.data.rows < FEWEST_ROWS_TO_SPLIT:
        return request
    task = find_goal(request, context, []).task
    entity = context.entity(request.targets, task)
    if entity is None:
        return request
    if validation.order_by is not None:
        if context.parent or not _can_cut_between(entity, validation.order_by, context):
            return request
    elif asked.fraction or asked.folds or context.parent:
        findings.append(_split_at_random(entity))
        return request
    findings.append(_judged_on_new(entity))
    changes = {"validation": validation.model_copy(update={"group_by": entity.column})}
    return request.model_copy(update=changes | {"lookup": request.lookup is not False})


def _can_cut_between(entity: Entity, date: str, context: JobContext) -> bool:
    """Returns whether a cut in time leaves enough on both sides, when an entity goes by its latest row."""
    times = unit_times(context.read_column(date), number_groups(context.read_column(entity.column)))
    return is_usable_cut(times)


def _judged_on_new(entity: Entity) -> Finding:
    return TrainingFinding.NEW_ENTITIES.finding(
        f"Rows with the same {entity.column!r} share their target, so each of its {entity.distinct:,} values "
        "stays on one side of the split. The score is for new ones.",
        entity.column,
    )


def _split_at_random(entity: Entity) -> Finding:
    return TrainingFinding.SPLIT_ENTITIES.finding(
        f"Rows with the same {entity.column!r} share their target, but are held out at random. So a new one "
        f"may be predicted far worse than the score says. Set `validation.group_by` to {entity.column!r}.",
        entity.column,
    )
