from collections.abc import Iterator
from itertools import chain
from typing import Annotated

from anyio import to_thread
from fastapi import Body, Header, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from bolddriver_models.results import Metrics

from .. import predicting
from ..problems import invalid
from ..retrying import afresh
from ..routing import router_for
from ..schemas.base import Page, Paging, page_of
from ..schemas.jobs import as_listed
from ..schemas.models import (
    PREDICTION_EXAMPLES,
    EvaluationRequest,
    Format,
    Model,
    PredictionRequest,
    Predictions,
    show_model,
)
from ..service import Owner, Shared
from ..sources import batches, reading_for
from ..turns import in_steps, while_connected

router = router_for("models", "/v1/models")

SUFFIXES: dict[Format, str] = {"keras": "keras", "onnx": "onnx", "npz": "npz", "saved_model": "zip"}
BINARY = "application/octet-stream"


@router.get("")
def list_models(service: Shared, owner: Owner, window: Paging) -> Page[Model]:
    return page_of(
        service.store.models.page(owner, window), lambda model: as_listed(show_model(model), model)
    )


@router.get("/{model_id}")
def get_model(model_id: str, service: Shared, owner: Owner) -> Model:
    return show_model(service.store.models.get(owner, model_id))


@router.delete("/{model_id}", status_code=204)
def delete_model(model_id: str, service: Shared, owner: Owner) -> None:
    """Deletes it with its files and surfaces. 409 while unfinished work needs it."""
    service.store.models.delete(service.store.models.get(owner, model_id))
    service.predictors.forget(model_id)


@router.get(
    "/{model_id}/download",
    response_class=FileResponse,
    responses={
        200: {"content": {BINARY: {}}},
        206: {"description": "The `Range` that was asked for."},
        304: {"description": "`If-None-Match` names this file."},
    },
)
def download_model(
    model_id: str,
    service: Shared,
    owner: Owner,
    format: Format = "keras",
    if_none_match: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """A file that takes the table's raw columns. `npz` holds the weights, and `saved_model` is zipped."""
    model = service.store.models.get(owner, model_id)
    if format not in model.sizes:
        raise invalid("/format", f"This model has no {format} file.")
    headers = {"ETag": f'"{model.id}.{format}"'}
    if headers["ETag"] in if_none_match:
        return Response(status_code=304, headers=headers)
    file = service.store.models.file(model, format)
    return FileResponse(file, headers=headers, media_type=BINARY, filename=f"{model.id}.{SUFFIXES[format]}")


@router.post(
    "/{model_id}/predict", response_model=Predictions, responses={200: {"content": {"text/csv": {}}}}
)
async def predict(
    model_id: str,
    request: Annotated[PredictionRequest, Body(openapi_examples=PREDICTION_EXAMPLES)],
    service: Shared,
    owner: Owner,
    connection: Request,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Streams a data set of any size. With `Accept: text/csv`, the notes are in `Bolddriver-Notes`."""
    store = service.store
    as_csv = "text/csv" in accept.lower()
    media_type = "text/csv" if as_csv else "application/json"

    def begin() -> tuple[Iterator[bytes], dict[str, str]]:
        results = predicting.predict(store, owner, service.predictors.get(owner, model_id), request)
        # Until the first batch is ready, an error can still become the answer.
        first = next(results)
        parts = (predicting.as_csv if as_csv else predicting.as_json)(chain([first], results))
        return parts, {"Bolddriver-Notes": predicting.as_header(first.notes)} if as_csv else {}

    def answer_if_quick() -> Response | None:
        if not predicting.is_quick(store, owner, service.predictors.get(owner, model_id), request):
            return None
        parts, headers = afresh(begin)
        return Response(b"".join(parts), headers=headers, media_type=media_type)

    if answer := await to_thread.run_sync(answer_if_quick):
        return answer
    parts, headers = await while_connected(connection, service.predicting.run(owner, lambda: afresh(begin)))
    return StreamingResponse(service.predicting.stream(owner, parts), headers=headers, media_type=media_type)


@router.post("/{model_id}/evaluate")
async def evaluate(
    model_id: str, request: EvaluationRequest, service: Shared, owner: Owner, connection: Request
) -> Metrics:
    """The model's metrics on a data set that has its inputs and its target."""
    store = service.store

    def measure() -> Metrics:
        loaded = service.predictors.get(owner, model_id)
        columns = loaded.model.columns
        reading, notes = reading_for(store, owner, request.dataset_id, loaded.model.description, columns)
        metrics = loaded.predictor.evaluate(
            lambda: in_steps(batches(store, reading, columns, loaded.predictor.outputs))
        )
        return metrics.model_copy(update={"notes": [*notes, *metrics.notes]})

    return await while_connected(connection, service.predicting.run(owner, lambda: afresh(measure)))
