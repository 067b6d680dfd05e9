"""The routes for those who run the service: health probes, Prometheus metrics and the list of workers.

The probes have a router of their own, because a load balancer calls them without a key.
"""

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bolddriver_store.errors import StorageFull

from ..schemas.base import Page
from ..schemas.operations import Health, Worker
from ..service import Shared
from ..use_cases.refusals import ProblemCode, Refusal
from ..web.problems import documented, respond
from ..web.routing import RouteRules, ScopedRoute, router_for

router = router_for("operations")
probes = APIRouter(tags=["operations"], route_class=ScopedRoute, responses=documented())


@probes.get("/healthz")
@RouteRules(needs="open")
async def check_health() -> Health:
    """Answers 200 as long as the process lives. It asks nothing of the database."""
    return Health()


@probes.get("/readyz", response_model=Health)
@RouteRules(needs="open")
def check_readiness(service: Shared) -> Health | Response:
    """Answers 200 if a job that is posted now will be trained, and otherwise 503.

    With `--workers 0`, it is enough that the job will be accepted.
    """
    try:
        service.store.check_writable()
    except StorageFull as error:
        return respond(error, status=503)
    workers = service.store.workers.alive()
    if service.trains and not any(worker.only_posted_by == service.posted_by for worker in workers):
        raise Refusal(ProblemCode.NOT_READY, "No worker is ready yet.")
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
@RouteRules(needs="read")
def get_metrics(service: Shared) -> PlainTextResponse:
    """Reports the queue, the workers and the requests' times, in Prometheus' text format."""
    return PlainTextResponse(generate_latest(service.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/workers")
@RouteRules(needs="read")
def list_workers(service: Shared) -> Page[Worker]:
    """Lists the workers that are alive and ready, with their devices."""
    workers = [Worker(**vars(worker), busy=busy) for worker, busy in service.store.workers.alive().items()]
    return Page(data=workers, has_more=False, next_cursor=None)
