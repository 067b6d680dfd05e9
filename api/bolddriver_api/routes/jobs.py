"""The routes that post, follow, steer and delete training jobs.

The API trains nothing. It checks a job and queues it in the database, where a worker finds it. Cancelling,
stopping and pausing likewise only record the wish, and the job's worker acts on it a moment later.
"""

import json
from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import Body, Header, Query, Response
from fastapi.sse import EventSourceResponse
from starlette.responses import StreamingResponse

from bolddriver_answers.results import Epoch
from bolddriver_answers.work import Job, Status, Validated
from bolddriver_models.spec import JobRequest

from ..schemas.base import Cursor, Page, Paging, page_of
from ..schemas.datasets import ExpectedReading
from ..schemas.jobs import EXAMPLES, as_listed, show_job
from ..schemas.labels import Filtering, LabelChange
from ..service import Calling, Owner, Shared
from ..use_cases.planning import plan_job
from ..use_cases.submitting import submit
from ..web.routing import IdempotencyKey, RouteRules, router_for
from ..web.watcher import Wait

router = router_for("jobs", "/v1/jobs")

LAST_EPOCH = 2_000_000_000
"""No job has more epochs. A cursor is kept within this, so that it fits the database's 32-bit column."""


@router.post(
    "",
    status_code=202,
    response_model=None,
    responses={202: {"model": Job}, 200: {"model": Validated, "description": "With `validate_only`."}},
)
@RouteRules(needs="full", needs_to_validate="read")
def create_job(
    spec: Annotated[JobRequest, Body(openapi_examples=EXAMPLES)],
    service: Shared,
    caller: Calling,
    validate_only: Annotated[
        bool, Query(description="Check and resolve the spec, and queue nothing.")
    ] = False,
    expected_reading: ExpectedReading = None,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Queues a job. Once it has its 202, the job ends exactly once, whatever crashes meanwhile."""
    plan = partial(plan_job, expected_reading=expected_reading)
    if validate_only:
        order = plan(service.store, caller.owner, spec)
        validated = Validated(spec=order.request.model_dump(mode="json")["spec"], findings=order.findings)
        return Response(validated.model_dump_json(), media_type="application/json")
    job = submit(service.store, caller, spec, plan, idempotency_key, service.posted_by)
    location = {"Location": f"{router.prefix}/{job.id}"}
    return Response(show_job(job).model_dump_json(), 202, location, "application/json")


@router.get("")
@RouteRules(needs="read")
def list_jobs(
    service: Shared, owner: Owner, window: Paging, filters: Filtering, status: Status | None = None
) -> Page[Job]:
    """Lists your jobs, newest first."""
    workers = service.store.workers.alive()
    jobs = service.store.work.page(owner, "job", window, status, filters=filters)
    return page_of(jobs, lambda job: as_listed(show_job(job, workers), job))


@router.get("/{job_id}")
@RouteRules(needs="read")
async def get_job(job_id: str, service: Shared, owner: Owner, wait: Wait = 0) -> Job:
    """Shows the job's state, and its result once it has one."""
    job = await service.watcher.settled(owner, "job", job_id, wait)
    return show_job(
        job, await to_thread.run_sync(service.store.workers.alive) if job.status == "queued" else None
    )


@router.patch("/{job_id}")
@RouteRules(needs="full")
def change_job(job_id: str, change: LabelChange, service: Shared, owner: Owner) -> Job:
    """Renames the job or changes its tags, even while it runs.

    Its model follows, except for a name or a tag that the model was given itself.
    """
    job = service.store.work.get(owner, "job", job_id)
    return show_job(service.store.lifecycle.relabel(job, change.applied_to))


@router.delete("/{job_id}", status_code=204)
@RouteRules(needs="full")
def delete_job(job_id: str, service: Shared, owner: Owner) -> None:
    """Deletes a job that has ended, with its history. Its model stays."""
    service.store.lifecycle.delete(service.store.work.get(owner, "job", job_id))


@router.get("/{job_id}/history", response_model=Page[Epoch])
@RouteRules(needs="read")
def get_history(
    job_id: str,
    service: Shared,
    owner: Owner,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
    cursor: Cursor = None,
) -> Response:
    """Lists one entry for each epoch, oldest first. A cursor is the number of the last epoch seen."""
    job = service.store.work.get(owner, "job", job_id)
    after = min(int(cursor or 0), LAST_EPOCH)
    entries = service.store.work.history(job.id, after, limit + 1)
    has_more = len(entries) > limit
    rest = json.dumps({"has_more": has_more, "next_cursor": str(after + limit) if has_more else None})
    # The entries are JSON already, and parsing 10,000 of them would take ten times as long as the rest.
    return Response(f'{{"data":[{",".join(entries[:limit])}],{rest[1:]}', media_type="application/json")


@router.get(
    "/{job_id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {EventSourceResponse.media_type: {}}}},
)
@RouteRules(needs="read")
def follow_job(
    job_id: str,
    service: Shared,
    owner: Owner,
    last_event_id: Annotated[int, Header(ge=0, le=LAST_EPOCH, description="The last epoch seen.")] = 0,
) -> StreamingResponse:
    """Streams the job's progress as server-sent events, until it has ended.

    An `epoch` event holds one entry of its history, and a `status` event holds the whole job.
    """
    job = service.store.work.get(owner, "job", job_id)
    unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventSourceResponse(service.events.stream(job, last_event_id), headers=unbuffered)


@router.post("/{job_id}/cancel")
@RouteRules(needs="full")
def cancel_job(job_id: str, service: Shared, owner: Owner) -> Job:
    """Ends the job without a model."""
    return show_job(service.store.lifecycle.cancel(service.store.work.get(owner, "job", job_id)))


@router.post("/{job_id}/stop")
@RouteRules(needs="full")
def stop_job(job_id: str, service: Shared, owner: Owner) -> Job:
    """Ends the job as `succeeded`, with the best model so far."""
    return show_job(service.store.lifecycle.stop(service.store.work.get(owner, "job", job_id)))


@router.post("/{job_id}/pause")
@RouteRules(needs="full")
def pause_job(job_id: str, service: Shared, owner: Owner) -> Job:
    """Saves the job's state and frees its worker, until the job is resumed."""
    return show_job(service.store.lifecycle.pause(service.store.work.get(owner, "job", job_id)))


@router.post("/{job_id}/resume")
@RouteRules(needs="full")
def resume_job(job_id: str, service: Shared, owner: Owner) -> Job:
    """Queues a paused job again. It ends with the weights that it would have had without the pause."""
    return show_job(service.store.lifecycle.resume(service.store.work.get(owner, "job", job_id)))
