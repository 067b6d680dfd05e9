"""What a job takes over from its *parent*, the model that its `init_from` names.

Such a job starts from the parent's weights, and encodes its columns as the parent did. Those weights fit only
the same inputs, target, scaling and layers. So these fields are copied from the parent into the request, and
a request that sets them otherwise is refused. (The inputs are only checked here; `roles.py` takes them over.)
The parent's `loss`, `trend`, `lookup` and `row_weights` are defaults that the request may change. The
optimizer, the epochs and the like are chosen afresh. Its `monotone` is kept, or a part of it.

The parent is usually an ensemble, with `members` networks for each fold. The job may have other folds, but
each of the parent's networks must be continued equally often, or the ensemble's average would shift. So a
parent of 4 networks, continued with 6 folds, gets 2 members: 12 networks, 3 from each of the parent's.
"""

import math
from typing import Any

from bolddriver_answers.findings import Finding

from ..core.errors import SpecError
from ..core.findings import InputFinding
from ..core.partial import given, overlay
from ..encoding.labelled import refuse_new_classes
from ..serving.reports import ModelCard
from ..spec import JobRequest, Spec
from ..spec.job import FEWEST_ROWS_TO_SPLIT, HELD_OUT_SHARE, Validation, count_folds
from .context import JobContext, Outline
from .monotone import inherited_monotone

FREE_NETWORK_FIELDS = ("members", "screening", "max_units", "candidates")
"""These shape the training that is to come, not the weights that exist, so a job may change them."""
SAME_TARGET_SCALE = {"robust", "standard"}
"""These two differ only in how huge training targets are treated, so a job may swap one for the other."""


def inherit_row_weights(request: JobRequest, context: JobContext, findings: list[Finding]) -> JobRequest:
    """Returns the request with the parent's `row_weights`, unless it sets that field or ignores that column.

    This comes before all else that is resolved, since rows of weight 0 must have no say in anything.
    """
    name = context.parent.spec.row_weights if context.parent else None
    if name is None or "row_weights" in request.model_fields_set or name in request.ignore:
        return request
    if any(column.name == name for column in context.data.columns):
        return request.model_copy(update={"row_weights": name})
    detail = (
        f"The model in `init_from` weighed its rows by {name!r}, which this data set lacks. "
        "So each row counts once, in training and in the scores."
    )
    findings.append(InputFinding.UNWEIGHTED.finding(detail, name))
    return request


def inherit(request: JobRequest, parent: ModelCard, context: JobContext) -> JobRequest:
    """Returns the request with all that the parent's weights depend on set as the parent has it."""
    before = parent.spec
    _check_columns(request, parent, context.data)
    for name in before.targets:
        context.data.column(name, "/target")
    classes = {before.targets[0]: parent.classes} if parent.classes else parent.labels
    refuse_new_classes(context.counts_in, classes or {})
    _check_same("/task", request.task or before.task, before.task)
    for part in ("network", "scaling"):
        for field, value in given(getattr(request, part)).items():
            had = dict(getattr(before, part)).get(field)
            is_same_scale = field == "target" and {value, had} <= SAME_TARGET_SCALE
            if field not in FREE_NETWORK_FIELDS and not is_same_scale:
                _check_same(f"/{part}/{field}", value, had)

    validation = _validation(request, before, context.data)
    network = _network(request, before, count_folds(validation))
    inherited = {
        "task": before.task,
        "scaling": overlay(request.scaling, before.scaling).model_dump(),
        "network": network,
        "validation": validation,
        "monotone": inherited_monotone(request, parent),
    }
    kept = {"loss": before.loss, "trend": before.trend, "lookup": before.lookup}
    return JobRequest.model_validate(kept | request.as_json() | inherited)


def _validation(request: JobRequest, before: Spec, data: Outline) -> Validation | None:
    """Returns the job's validation, whose folds must be known here to count its networks.

    Unless the request chooses a split, the job has as many folds as the parent. If the parent had none, or
    there are too few rows or groups for them, a share of the rows is held out.
    """
    asked = request.validation
    if asked is None or asked.fraction or asked.dataset_id or asked.folds or asked.order_by:
        return asked
    if data.rows < FEWEST_ROWS_TO_SPLIT and not request.sets_validation:
        return asked
    parts = data.column(asked.group_by, "/validation/group_by").distinct if asked.group_by else data.rows
    keeps_folds = 1 < before.folds <= parts
    split = Validation(folds=before.folds) if keeps_folds else Validation(fraction=HELD_OUT_SHARE)
    return overlay(asked, split)


def _network(request: JobRequest, before: Spec, folds: int) -> dict[str, Any]:
    """Returns the parent's network settings, with `members` to suit these folds and the request's changes."""
    count = before.network_count
    # This is the fewest members for which folds × members is a multiple of the parent's count.
    network = before.network.model_dump() | {"members": count // math.gcd(count, folds)}
    if "screening" in network:
        network["screening"] = None  # The recipe chooses it anew, to suit this job's optimizer.
    if unknown := given(request.network).keys() - network.keys():
        raise SpecError(f"/network/{min(unknown)}", "The model in `init_from` has no such setting.")
    network |= given(request.network)
    if folds * network["members"] % count:
        raise SpecError(
            "/network/members",
            f"The model in `init_from` averages {count} networks, and each must go on: "
            f"folds × members must be a multiple of {count}.",
        )
    return network


def _check_columns(request: JobRequest, parent: ModelCard, data: Outline) -> None:
    """Refuses a job whose target or inputs differ from the parent's, in their names or their shapes."""
    _check_same("/target", list(request.targets), list(parent.spec.targets))
    if request.inputs:
        _check_same("/inputs", sorted(request.inputs), sorted(entry.column for entry in parent.inputs))
    for entry in parent.inputs:
        if entry.column in request.ignore:
            raise SpecError("/ignore", f"The model in `init_from` needs {entry.column!r} as an input.")
        column = data.column(entry.column, "/dataset_id", "the data set, but `init_from` takes it")
        if column.shape != entry.shape:
            raise SpecError(
                "/dataset_id",
                f"{column.name!r} has rows of shape {column.shape or []}, "
                f"but the model in `init_from` takes {entry.shape or []}.",
            )


def _check_same(pointer: str, asked: Any, inherited: Any) -> None:
    if asked != inherited:
        raise SpecError(
            pointer,
            f"The model in `init_from` has {inherited!r} here, not {asked!r}. Its weights fit nothing else.",
        )
