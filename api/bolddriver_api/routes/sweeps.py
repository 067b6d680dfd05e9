"""The routes that post, follow, stop and delete sweeps.

A sweep is a search over hyperparameters. Each trial is one variant of a job's spec. Workers train the trials
in groups, which the store keeps as the sweep's "parts", so a sweep's progress and trials are read from those.
"""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Body, Query, Response

from bolddriver_answers.sweeps import Sweep, Trial
from bolddriver_answers.work import Status, ValidatedSweep
from bolddriver_models.spec.sweep import SweepRequest
from bolddriver_store.paging import PAGE_BYTES, Listing
from bolddriver_store.records import Work
from bolddriver_store.store import Store

from ..schemas.base import Cursor, Page, Paging, page_of
from ..schemas.datasets import ExpectedReading
from ..schemas.jobs import as_listed
from ..schemas.labels import Filtering, LabelChange
from ..schemas.sweeps import EXAMPLES, show_plan, show_sweep, show_trials
from ..service import Calling, Owner, Shared
from ..use_cases.planning import plan_sweep
from ..use_cases.submitting import submit
from ..web.routing import IdempotencyKey, RouteRules, router_for
from ..web.watcher import Wait

router = router_for("sweeps", "/v1/sweeps")


@router.post(
    "",
    status_code=202,
    response_model=None,
    responses={202: {"model": Sweep}, 200: {"model": ValidatedSweep, "description": "With `validate_only`."}},
)
@RouteRules(needs="full", needs_to_validate="read")
def create_sweep(
    request: Annotated[SweepRequest, Body(openapi_examples=EXAMPLES)],
    service: Shared,
    caller: Calling,
    validate_only: Annotated[bool, Query(description="Check the trials, and queue nothing.")] = False,
    expected_reading: ExpectedReading = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Queues many trials, each a variant of one job. The best trial becomes a model."""
    plan = partial(plan_sweep, expected_reading=expected_reading)
    if validate_only:
        validated = show_plan(request, plan(service.store, caller.owner, request))
        return Response(validated.model_dump_json(), media_type="application/json")
    sweep = submit(service.store, caller, request, plan, idempotency_key, service.posted_by)
    location = {"Location": f"{router.prefix}/{sweep.id}"}
    return Response(_show(service.store, sweep).model_dump_json(), 202, location, "application/json")


@router.get("")
@RouteRules(needs="read")
def list_sweeps(
    service: Shared, owner: Owner, window: Paging, filters: Filtering, status: Status | None = None
) -> Page[Sweep]:
    """Lists your sweeps, newest first."""
    store = service.store
    sweeps = store.work.page(owner, "sweep", window, status, filters=filters)
    return page_of(sweeps, lambda sweep: as_listed(_show(store, sweep), sweep))


@router.get("/{sweep_id}")
@RouteRules(needs="read")
async def get_sweep(sweep_id: str, service: Shared, owner: Owner, wait: Wait = 0) -> Sweep:
    """Shows the sweep's progress, and its best trial once it has ended."""
    sweep = await service.watcher.settled(owner, "sweep", sweep_id, wait)
    return await to_thread.run_sync(_show, service.store, sweep)


@router.patch("/{sweep_id}")
@RouteRules(needs="full")
def change_sweep(sweep_id: str, change: LabelChange, service: Shared, owner: Owner) -> Sweep:
    """Renames the sweep or changes its tags, even while it runs. Its model follows, as a job's does."""
    store = service.store
    return _show(store, store.lifecycle.relabel(store.work.get(owner, "sweep", sweep_id), change.applied_to))


@router.delete("/{sweep_id}", status_code=204)
@RouteRules(needs="full")
def delete_sweep(sweep_id: str, service: Shared, owner: Owner) -> None:
    """Deletes a sweep that has ended, with its trials. Its model stays."""
    service.store.lifecycle.delete(service.store.work.get(owner, "sweep", sweep_id))


@router.get("/{sweep_id}/trials")
@RouteRules(needs="read")
def list_trials(
    sweep_id: str,
    service: Shared,
    owner: Owner,
    limit: Annotated[int, Query(ge=1, le=1000)] = 1000,
    cursor: Cursor = None,
) -> Page[Trial]:
    """Lists the sweep's trials with their scores, by falling `number`, so that the newest come first."""
    sweep = service.store.work.get(owner, "sweep", sweep_id)
    trials = show_trials(service.store.work.parts(sweep.id))[: int(cursor) if cursor else None]
    if trials:
        limit = min(limit, max(1, PAGE_BYTES // len(trials[0].model_dump_json())))
    shown = trials[::-1][:limit]
    return page_of(Listing(shown, shown[-1].number if len(trials) > limit else None), lambda trial: trial)


@router.post("/{sweep_id}/cancel")
@RouteRules(needs="full")
def cancel_sweep(sweep_id: str, service: Shared, owner: Owner) -> Sweep:
    """Ends the sweep without a model. Trials that have ended keep their scores."""
    store = service.store
    return _show(store, store.lifecycle.cancel(store.work.get(owner, "sweep", sweep_id)))


@router.post("/{sweep_id}/stop")
@RouteRules(needs="full")
def stop_sweep(sweep_id: str, service: Shared, owner: Owner) -> Sweep:
    """Ends the sweep as `succeeded`, with the best trial so far as its model."""
    store = service.store
    return _show(store, store.lifecycle.stop(store.work.get(owner, "sweep", sweep_id)))


def _show(store: Store, sweep: Work) -> Sweep:
    """Builds the answer for a sweep. For a queued one it also looks up whether any worker could take it."""
    workers = store.workers.alive() if sweep.status == "queued" else None
    return show_sweep(sweep, store.work.summarize_parts(sweep.id), workers)
