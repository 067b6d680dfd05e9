"""The routes for a model's error surfaces.

An error surface is the model's error on a grid of points around its trained weights, which the dashboard
draws as a landscape. Computing it needs TensorFlow, so it is queued for a worker, like a training job.
"""

from functools import partial
from typing import Annotated

from fastapi import Body, Response

from bolddriver_answers.work import Surface
from bolddriver_models.spec.surface import SurfaceRequest
from bolddriver_store.errors import NotFound
from bolddriver_store.records import Work

from ..schemas.base import Page, Paging, page_of
from ..schemas.surfaces import show_surface
from ..service import Calling, Owner, Shared
from ..use_cases.planning import plan_surface
from ..use_cases.submitting import submit
from ..web.routing import IdempotencyKey, RouteRules, router_for
from ..web.watcher import Wait

router = router_for("error surfaces", "/v1/models/{model_id}/surfaces")


@router.post("", status_code=202)
@RouteRules(needs="full")
def create_surface(
    model_id: str,
    request: Annotated[SurfaceRequest, Body(openapi_examples={"defaults": {"value": {}}})],
    service: Shared,
    caller: Calling,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Surface:
    """Has a worker compute the error around the trained weights, by default on the model's own data set."""
    # A repeat is recognised by its key and its body, and the body does not name the model. So the key must.
    key = idempotency_key and f"{model_id}/{idempotency_key}"
    unit = submit(
        service.store, caller, request, partial(plan_surface, model_id=model_id), key, service.posted_by
    )
    response.headers["Location"] = f"/v1/models/{model_id}/surfaces/{unit.id}"
    return show_surface(unit)


@router.get("")
@RouteRules(needs="read")
def list_surfaces(model_id: str, service: Shared, owner: Owner, window: Paging) -> Page[Surface]:
    """Lists the model's error surfaces, newest first."""
    service.store.models.check(owner, model_id)
    return page_of(service.store.work.page(owner, "surface", window, parent_id=model_id), show_surface)


@router.get("/{surface_id}")
@RouteRules(needs="read")
async def get_surface(
    model_id: str, surface_id: str, service: Shared, owner: Owner, wait: Wait = 0
) -> Surface:
    """Shows the surface's state, and its values once they are computed."""
    unit = await service.watcher.settled(owner, "surface", surface_id, wait)
    return show_surface(_of_model(model_id, unit))


@router.post("/{surface_id}/cancel")
@RouteRules(needs="full")
def cancel_surface(model_id: str, surface_id: str, service: Shared, owner: Owner) -> Surface:
    """Ends the surface's computation without a result."""
    unit = _of_model(model_id, service.store.work.get(owner, "surface", surface_id))
    return show_surface(service.store.lifecycle.cancel(unit))


@router.delete("/{surface_id}", status_code=204)
@RouteRules(needs="full")
def delete_surface(model_id: str, surface_id: str, service: Shared, owner: Owner) -> None:
    """Deletes a surface whose computation has ended."""
    service.store.lifecycle.delete(_of_model(model_id, service.store.work.get(owner, "surface", surface_id)))


def _of_model(model_id: str, unit: Work) -> Work:
    """Gives the surface if it belongs to the model in the path. Under any other model it is not found."""
    if unit.parent_id != model_id:
        raise NotFound("surface", unit.id)
    return unit
