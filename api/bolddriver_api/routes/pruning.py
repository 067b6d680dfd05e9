"""The routes that list, and delete, what is old and unneeded. `bolddriver_store.pruning` has the rules."""

from typing import Annotated

from fastapi import Query

from bolddriver_answers.cleaning import Pruning

from ..schemas.cleaning import (
    DEFAULT_LIMIT,
    Age,
    Limit,
    PruneRequest,
    cutoff_in,
    listed_in,
    seconds_in,
    show_pruning,
    token_of,
)
from ..service import Owner, Shared
from ..use_cases.refusals import ProblemCode, Refusal
from ..web.routing import RouteRules, router_for

router = router_for("cleaning up", "/v1/prune")


@router.get("")
@RouteRules(needs="read")
def list_unneeded(
    service: Shared,
    owner: Owner,
    older_than: Annotated[Age, Query()],
    limit: Annotated[Limit, Query()] = DEFAULT_LIMIT,
) -> Pruning:
    """Lists your old things that no alias, rollback or unfinished work needs. It deletes nothing.

    A model that stays keeps its job and its data sets, and a recent job keeps its data sets.
    """
    pruning = service.store.pruning
    plan = pruning.plan(owner, pruning.cutoff(seconds_in(older_than)))
    return show_pruning(plan, pruning.names(listed_in(plan, limit)), deleted=False)


@router.post("")
@RouteRules(needs="full")
def prune(request: PruneRequest, service: Shared, owner: Owner) -> Pruning:
    """Deletes what the listing shows, and answers with what was deleted.

    Whatever comes to be needed while this runs is kept. With a `token` that is out of date, it is a 409.
    """
    pruning = service.store.pruning
    before = (
        cutoff_in(request.token) if request.token else pruning.cutoff(seconds_in(request.older_than or ""))
    )
    plan = pruning.plan(owner, before)
    if request.token not in (None, token_of(plan)):
        detail = "What is unneeded has changed since it was listed, so nothing was deleted. List it again."
        raise Refusal(ProblemCode.CONFLICT, detail)
    names = pruning.names(listed_in(plan, request.limit))
    deleted = pruning.carry_out(owner, plan)
    for thing in deleted.things:
        service.predictors.forget(thing.id)
    return show_pruning(deleted, names, deleted=True)
