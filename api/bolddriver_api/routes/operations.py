from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bolddriver_store.errors import StorageFull

from ..problems import RETRY, Refusal, documented
from ..routing import router_for
from ..schemas.base import Page
from ..schemas.operations import Health, Worker
from ..service import Shared

router = router_for("operations")
probes = APIRouter(tags=["operations"], responses=documented())


@probes.get("/healthz")
async def check_health() -> Health:
    """200 while the process lives."""
    return Health()


@probes.get("/readyz")
def check_readiness(service: Shared) -> Health:
    """200 when a job posted now will be trained; with `--workers 0`, when it will be accepted."""
    try:
        service.store.check_writable()
    except StorageFull as error:
        raise Refusal(503, "storage_full", str(error), headers=RETRY) from None
    workers = service.store.workers.alive()
    if service.trains and not any(worker.only_posted_by == service.posted_by for worker in workers):
        raise Refusal(503, "not_ready", "No worker is ready yet.", headers=RETRY)
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Shared) -> PlainTextResponse:
    """For Prometheus."""
    return PlainTextResponse(generate_latest(service.registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/v1/workers")
def list_workers(service: Shared) -> Page[Worker]:
    """The workers that are alive and ready, with their devices."""
    workers = [Worker(**vars(worker), busy=busy) for worker, busy in service.store.workers.alive().items()]
    return Page(data=workers, has_more=False, next_cursor=None)
