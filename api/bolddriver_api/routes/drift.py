from anyio import from_thread
from fastapi import Request

from bolddriver_answers.drift import Drift

from ..schemas.models import DriftRequest
from ..service import Owner, Shared
from ..use_cases.drift import drift
from ..web.routing import router_for
from ..web.turns import while_connected

router = router_for("models", "/v1/models")


@router.post("/{model_id}/drift")
async def measure_drift(
    model_id: str, request: DriftRequest, service: Shared, owner: Owner, connection: Request
) -> Drift:
    """How each of the model's inputs in a data set differs from the training rows. It needs no target."""

    def measure() -> Drift:
        loaded = service.predictors.get(owner, model_id)
        return drift(service.store, owner, loaded, request.dataset_id, from_thread.check_cancelled)

    return await while_connected(connection, service.predicting.run(owner, measure))
