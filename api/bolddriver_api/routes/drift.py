"""The route that measures drift: how far a data set's columns have moved from a model's training rows.

It reads the whole data set. So it waits for one of the threads for predictions, and stops if its client
leaves.
"""

from anyio import from_thread
from fastapi import Request

from bolddriver_answers.drift import Drift

from ..schemas.models import DriftRequest
from ..service import Owner, Shared
from ..use_cases.drift import drift
from ..web.routing import RouteRules, router_for
from ..web.turns import while_connected

router = router_for("models", "/v1/models")


@router.post("/{model_id}/drift")
@RouteRules(needs="read")
async def measure_drift(
    model_id: str, request: DriftRequest, service: Shared, owner: Owner, connection: Request
) -> Drift:
    """Compares each of the model's inputs in a data set with the training rows. It needs no target."""

    def measure() -> Drift:
        loaded = service.predictors.get(owner, model_id)
        return drift(service.store, owner, loaded, request.dataset_id, from_thread.check_cancelled)

    return await while_connected(connection, service.predicting.run(owner, measure))
