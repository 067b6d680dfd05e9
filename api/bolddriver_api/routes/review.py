"""The routes with which a person reviews a model: its effect curves, and its scores by segment."""

from typing import Annotated, TypeVar

from fastapi import Query
from pydantic import Field, TypeAdapter, ValidationError

from bolddriver_answers.effects import Effect
from bolddriver_answers.predictions import Threshold
from bolddriver_answers.results import Label, Segments

from ..service import Calling, Owner, Shared
from ..use_cases.effects import effect_of
from ..use_cases.refusals import invalid
from ..use_cases.segments import held_out_segments
from ..web.routing import RouteRules, router_for

router = router_for("models", "/v1/models")

MOST_VALUES = 200
"""A request may ask for an effect at so many values."""
CELLS = TypeAdapter[list[Label | None]](
    Annotated[list[Label | None], Field(min_length=1, max_length=MOST_VALUES)], config={"defer_build": True}
)
THRESHOLD = TypeAdapter[Threshold](Threshold, config={"defer_build": True})

T = TypeVar("T")


def _parsed(name: str, text: str | None, adapter: TypeAdapter[T], expected: str) -> T | None:
    """Reads a query parameter that is written as JSON, or refuses it by saying what is expected."""
    try:
        return None if text is None else adapter.validate_json(text)
    except ValidationError:
        raise invalid(f"/{name}", f"`{name}` must be {expected}.") from None


@router.get("/{model_id}/effects")
@RouteRules(needs="read")
async def get_effect(
    model_id: str,
    service: Shared,
    owner: Owner,
    column: Annotated[str, Query(description="An input that is a number, a date or a category.")],
    values: Annotated[str | None, Query(description="The values to try, as a JSON array.")] = None,
) -> Effect:
    """Gives the mean prediction over the rows that the model keeps, as one column takes each value."""
    cells = _parsed("values", values, CELLS, f"a JSON array of 1 to {MOST_VALUES} cells, such as [18, null]")

    def compute() -> Effect:
        return effect_of(service.store, owner, service.predictors.get(owner, model_id), column, cells)

    return await service.predicting.run(owner, compute)


@router.get("/{model_id}/segments")
@RouteRules(needs="read")
async def get_segments(
    model_id: str,
    service: Shared,
    caller: Calling,
    by: Annotated[str, Query(description="Any column of the data set that the held-out rows came from.")],
    threshold: Annotated[
        str | None,
        Query(description="Flag the rows from this probability up, or by a JSON object of labels."),
    ] = None,
) -> Segments:
    """Scores the model on its held-out rows, for each category or range of a column."""
    least = _parsed(
        "threshold", threshold, THRESHOLD, "a number from 0 to 1, or a JSON object of such by label"
    )

    def compute() -> Segments:
        return held_out_segments(service.store, caller.owner, model_id, by, least, caller.limited_key_id)

    return await service.predicting.run(caller.owner, compute)
