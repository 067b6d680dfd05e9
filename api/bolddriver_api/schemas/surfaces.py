from bolddriver_models.spec.surface import Surface, SurfaceRequest
from bolddriver_store.records import Work

from .jobs import WorkState, state_of


class ErrorSurface(WorkState):
    model_id: str
    request: SurfaceRequest
    result: Surface | None


def show_surface(unit: Work) -> ErrorSurface:
    return ErrorSurface.model_validate(
        state_of(unit) | {"model_id": unit.parent_id, "request": unit.request["surface"]}
    )
