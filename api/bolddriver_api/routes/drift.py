"""The route that measures drift: how far a data set's columns have moved from a model's training rows.

It reads the whole data set. So it waits for one of the threads for predictions, and stops if its client
leaves.
"""

from anyio import from_thread
from fastapi import Request

from bolddriver_answers.drift import Drift

from ..schemas.datasets import ExpectedReading
from ..schemas.models import DriftRequest
from ..service import Calling, Shared
from ..use_cases.drift import drift
from ..use_cases.withholding import drift_for
from ..web.routing import RouteRules, router_for
from ..web.turns import while_connected

router = router_for("models", "/v1/models")


@router.post("/{model_id}/drift")
@RouteRules(needs="predict")
async def measure_drift(
    model_id: str,
    request: DriftRequest,
    service: Shared,
    caller: Calling,
    connection: Request,
    expected_reading: ExpectedReading = None,
) -> Drift:
    """Compares each of the model's inputs in a data set with the training rows. It needs no target.

    A `predict` key can name only its own uploads, and gets no `detail`, since that quotes training values.
    """
    store, owner = service.store, caller.owner

    def measure() -> Drift:
        caller.require_rows(store, request.dataset_id)
        loaded = service.predictors.get(owner, model_id)
        between = from_thread.check_cancelled
        return drift_for(caller, drift(store, owner, loaded, request.dataset_id, between, expected_reading))

    return await while_connected(connection, service.predicting.run(owner, measure))
