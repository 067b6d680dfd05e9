"""The routes for a model's held-out predictions, and for the curves that follow from them.

Held-out rows are those that training kept aside for validation. The model stores what was predicted for each
of them by networks that had not learned from it, as scikit-learn's `cross_val_predict` would give. So these
routes need no data set, and run no network.
"""

from typing import Annotated

from anyio import from_thread
from fastapi import Header, Query, Response
from fastapi.responses import StreamingResponse

from bolddriver_answers.curves import Curves
from bolddriver_models.evaluation.curves import ThresholdGoal

from ..schemas.models import HeldOutPredictions
from ..service import Owner, Shared
from ..use_cases import held_out
from ..use_cases.refusals import invalid
from ..web import formats
from ..web.routing import RouteRules, router_for

router = router_for("models", "/v1/models")

Wanted = Annotated[float | None, Query(gt=0, le=1, description="Choose the threshold that reaches this.")]


@router.get("/{model_id}/curves")
@RouteRules(needs="read")
async def get_curves(
    model_id: str,
    service: Shared,
    owner: Owner,
    recall: Wanted = None,
    precision: Wanted = None,
    positive: Annotated[str | None, Query(description="The class to flag. By default the second.")] = None,
    label: Annotated[str | None, Query(description="For `multilabel`, the one label to answer for.")] = None,
) -> Curves:
    """Gives a classifier's calibration on its held-out rows, and for two classes its thresholds.

    Each label of a `multilabel` model has its own, in `per_target`.
    """
    if recall and precision:
        raise invalid("/precision", "Give `recall` or `precision`, not both: the one settles the other.")
    goal = ThresholdGoal("recall", recall) if recall else None
    if precision:
        goal = ThresholdGoal("precision", precision)
    return await service.predicting.run(
        owner, lambda: held_out.curves_of(service.store, owner, model_id, goal, positive, label)
    )


@router.get("/{model_id}/held_out", response_model=HeldOutPredictions, responses=formats.FILES_IN_OPENAPI)
@RouteRules(needs="read")
async def get_held_out(
    model_id: str,
    service: Shared,
    owner: Owner,
    sample: Annotated[int | None, Query(ge=1, description="At most this many rows, evenly spaced.")] = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Streams each validation row's prediction by networks that had not learned from it.

    `Accept` may ask for CSV, TSV, Parquet, xlsx or Arrow.
    """

    def begin() -> formats.Body:
        results = held_out.predictions_of(service.store, owner, model_id, sample)
        return formats.body_of(service.store, results, formats.accepted(accept), from_thread.check_cancelled)

    parts, headers, media_type = await service.predicting.run(owner, begin)
    return StreamingResponse(service.predicting.stream(owner, parts), headers=headers, media_type=media_type)
