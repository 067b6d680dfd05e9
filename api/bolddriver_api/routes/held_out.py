"""The routes for a model's held-out predictions, and for the curves that follow from them.

Held-out rows are those that training kept aside for validation. The model stores what was predicted for each
of them by networks that had not learned from it, as scikit-learn's `cross_val_predict` would give. So these
routes need no data set, and run no network.
"""

from typing import Annotated

from fastapi import Header, Query, Response
from fastapi.responses import StreamingResponse

from bolddriver_answers.curves import Curves
from bolddriver_models.evaluation.curves import ThresholdGoal

from ..schemas.models import HeldOutPredictions
from ..service import Owner, Shared
from ..use_cases import held_out
from ..use_cases.refusals import invalid
from ..web import predictions
from ..web.routing import router_for

router = router_for("models", "/v1/models")

Wanted = Annotated[float | None, Query(gt=0, le=1, description="Choose the threshold that reaches this.")]


@router.get("/{model_id}/curves")
async def get_curves(
    model_id: str,
    service: Shared,
    owner: Owner,
    recall: Wanted = None,
    precision: Wanted = None,
    positive: Annotated[str | None, Query(description="The class to flag. By default the second.")] = None,
) -> Curves:
    """Gives a classifier's calibration on its held-out rows, and for two classes its thresholds."""
    if recall and precision:
        raise invalid("/precision", "Give `recall` or `precision`, not both: the one settles the other.")
    goal = ThresholdGoal("recall", recall) if recall else None
    if precision:
        goal = ThresholdGoal("precision", precision)
    return await service.predicting.run(
        owner, lambda: held_out.curves_of(service.store, owner, model_id, goal, positive)
    )


@router.get(
    "/{model_id}/held_out", response_model=HeldOutPredictions, responses={200: {"content": {"text/csv": {}}}}
)
async def get_held_out(
    model_id: str,
    service: Shared,
    owner: Owner,
    sample: Annotated[int | None, Query(ge=1, description="At most this many rows, evenly spaced.")] = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Streams each validation row's prediction by networks that had not learned from it.

    With `Accept: text/csv` the answer is CSV.
    """
    results = await service.predicting.run(
        owner, lambda: held_out.predictions_of(service.store, owner, model_id, sample)
    )
    as_csv = "text/csv" in accept.lower()
    parts = predictions.as_csv(results) if as_csv else predictions.as_json(results)
    media_type = "text/csv" if as_csv else "application/json"
    return StreamingResponse(service.predicting.stream(owner, parts), media_type=media_type)
