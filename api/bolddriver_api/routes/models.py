"""The routes that list, import, download and delete trained models, and that predict and evaluate with them.

`{model_id}` may be an alias. It has been replaced by the model's id before any function here runs.

A prediction takes one of two ways. A small one is answered whole, in the thread that looked its model up, so
an app's single rows never queue behind someone's large file. Any other waits for a thread of its own kind,
and is streamed part by part. Its rows are all checked before the first part is sent, because a refusal cannot
follow a 200.
"""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from anyio import from_thread, to_thread
from fastapi import Body, File, Header, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from bolddriver_answers.models import Download, Format, Model
from bolddriver_answers.predictions import MediaType
from bolddriver_answers.results import Evaluation

from ..schemas.base import Page, Paging, page_of
from ..schemas.bundles import BundleForm
from ..schemas.datasets import ExpectedReading
from ..schemas.jobs import as_listed
from ..schemas.labels import Filtering, LabelChange
from ..schemas.models import (
    PREDICTION_EXAMPLES,
    EvaluationRequest,
    PredictionForm,
    PredictionRequest,
    Predictions,
    show_model,
)
from ..service import Calling, Owner, Service, Shared
from ..use_cases import bundles, downloads, explaining, predicting, segments, unstored
from ..use_cases.predictors import Loaded
from ..use_cases.refusals import invalid
from ..use_cases.withholding import evaluation_for, model_for
from ..web import formats
from ..web.files import OpenFileResponse
from ..web.routing import RouteRules, router_for
from ..web.turns import Turns, while_connected

router = router_for("models", "/v1/models")

SUFFIXES: dict[Format, str] = {
    "keras": "keras",
    "onnx": "onnx",
    "npz": "npz",
    "saved_model": "zip",
    "mlflow": "mlflow.zip",
}
"""The ending of a download's file name, for each format."""
BINARY = "application/octet-stream"


@router.get("")
@RouteRules(needs="predict")
def list_models(service: Shared, caller: Calling, window: Paging, filters: Filtering) -> Page[Model]:
    """Lists your models, newest first. A `predict` key gets only their inputs, classes and scores."""
    models = service.store.models.page(caller.owner, window, filters)
    return page_of(models, lambda model: model_for(caller, as_listed(show_model(model), model)))


@router.post("", status_code=201)
@RouteRules(needs="full", body_limit="max_upload_bytes")
async def import_model(
    form: Annotated[BundleForm, File()], service: Shared, owner: Owner, response: Response
) -> Model:
    """Stores the model in a bundle under a new id. It keeps its name, its tags and its scores."""
    add = partial(bundles.import_bundle, service.store, service.importers, owner, form.path)
    model = await service.reading.run(owner, add)
    response.headers["Location"] = f"{router.prefix}/{model.id}"
    return show_model(model)


@router.get("/{model_id}")
@RouteRules(needs="predict")
def get_model(model_id: str, service: Shared, caller: Calling) -> Model:
    """Describes the model: its inputs, its metrics, its spec and its downloads.

    A `predict` key gets only its inputs, without their categories, and its classes and scores.
    """
    return model_for(caller, show_model(service.store.models.get(caller.owner, model_id)))


@router.patch("/{model_id}")
@RouteRules(needs="full")
def change_model(model_id: str, change: LabelChange, service: Shared, owner: Owner) -> Model:
    """Renames the model or changes its tags. Its job keeps its own."""
    models = service.store.models
    return show_model(models.relabel(models.get(owner, model_id), change.applied_to))


@router.delete("/{model_id}", status_code=204)
@RouteRules(needs="full", follows_aliases=False)
def delete_model(model_id: str, service: Shared, owner: Owner) -> None:
    """Deletes the model with its files and its error surfaces.

    The answer is a 409 while an alias points at it, or unfinished work needs it.
    """
    service.store.models.delete(service.store.models.get(owner, model_id))
    service.predictors.forget(model_id)


@router.get(
    "/{model_id}/download",
    response_class=FileResponse,
    responses={
        200: {"content": {BINARY: {}, "text/html": {}}},
        206: {"description": "The `Range` that was asked for."},
        304: {"description": "`If-None-Match` names this file."},
    },
)
@RouteRules(needs="read")
async def download_model(
    model_id: str,
    service: Shared,
    caller: Calling,
    connection: Request,
    format: Download = "keras",
    if_none_match: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Sends the model as a file that takes the table's raw columns.

    `saved_model` and `mlflow` are zips, and `npz` holds the weights. The first request for a format makes its
    file, which can take some seconds. `report` is not the model, but one HTML file that describes it.

    `bundle` is all that another server needs to import the model. That includes some of its training rows, so
    it needs a `full` key.
    """
    owner = caller.owner
    if format == "bundle":
        caller.require("full", "Downloading a bundle")
        write = partial(bundles.bundle_of, service.store, service.predictors, owner, model_id)
        return OpenFileResponse(
            await service.exporting.run(owner, write),
            headers={"Cache-Control": "no-store"},
            media_type=BINARY,
            filename=f"{model_id}.bolddriver",
        )
    if format == "report":
        return await while_connected(
            connection, service.predicting.run(owner, partial(_report, service, owner, model_id))
        )
    model = await to_thread.run_sync(service.store.models.get, owner, model_id)
    name = f"{model.id}.{SUFFIXES[format]}"
    if format not in model.sizes:
        make = partial(downloads.find_or_make, service.store, service.exporters, owner, model_id, format)
        made = await service.exporting.run(owner, make)
        if isinstance(made, bytes):
            disposition = {"Content-Disposition": f'attachment; filename="{name}"'}
            return Response(made, headers=disposition, media_type=BINARY)
        model = made
    # A file that an upgrade has made again has a new key, so no cache mistakes it for the old one.
    headers = {"ETag": f'"{service.store.models.key(model, format)}"'}
    if headers["ETag"] in if_none_match:
        return Response(status_code=304, headers=headers)
    file = await to_thread.run_sync(service.store.models.open, model, format)
    return OpenFileResponse(file, headers=headers, media_type=BINARY, filename=name)


def _report(service: Service, owner: int, model_id: str) -> Response:
    """Writes the model's report. It is not stored, since it is quick to make and the model may be renamed."""
    from ..report import contents, page  # Jinja is imported only when a report is first asked for.

    loaded = service.predictors.get(owner, model_id)
    content = page.write(contents.gather(service.store, owner, loaded, from_thread.check_cancelled))
    headers = {
        "Content-Disposition": f'attachment; filename="{loaded.model.id}.html"',
        # Should a browser show it all the same, it must not share an origin with the dashboard and its key.
        "Content-Security-Policy": "sandbox allow-scripts",
        "X-Content-Type-Options": "nosniff",
    }
    return Response(content, headers=headers, media_type="text/html")


@router.post("/{model_id}/predict", response_model=Predictions, responses=formats.FILES_IN_OPENAPI)
@RouteRules(needs="predict", body_limit="max_prediction_bytes", queues_large_bodies=True)
async def predict(
    model_id: str,
    request: Annotated[PredictionRequest, Body(openapi_examples=PREDICTION_EXAMPLES)],
    service: Shared,
    caller: Calling,
    connection: Request,
    expected_reading: ExpectedReading = None,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Predicts for the rows in the body, or for a stored data set of any size.

    `Accept` may ask for CSV, TSV, Parquet, xlsx or Arrow. The findings are then in the header
    `Bolddriver-Findings`. A `predict` key can name only a data set that it has uploaded itself.
    """
    store, owner = service.store, caller.owner
    if request.like_upload and request.dataset_id is None:
        raise invalid("/like_upload", "`like_upload` follows an uploaded file, so it needs a `dataset_id`.")
    if expected_reading and request.dataset_id is None:
        raise invalid("/dataset_id", "`expected_reading` is about a data set, so it needs a `dataset_id`.")
    accepted = _accepted(accept, request.like_upload)
    is_file = accepted[0] != MediaType.JSON

    def begin(loaded: Loaded) -> formats.Body:
        """Checks all the rows, and gives the answer's body, which as a rule is still to be computed."""
        between = from_thread.check_cancelled
        results = predicting.predict(
            store, owner, loaded, request, between, expected_reading, in_columns=is_file
        )
        return formats.body_of(store, results, accepted, between, request.like_upload)

    def answer_if_quick() -> Response | Loaded:
        """Gives the whole answer to a small request, and for any other only the loaded model."""
        caller.require_rows(store, request.dataset_id)
        loaded = service.predictors.get(owner, model_id)
        if request.explain:
            explaining.check_size(store, owner, loaded, request)
        # A workbook takes far longer for each cell than the other formats do.
        if MediaType.XLSX in accepted or not predicting.is_quick(store, owner, loaded, request):
            return loaded
        return _whole(begin(loaded))

    outcome = await to_thread.run_sync(answer_if_quick)
    if isinstance(outcome, Response):
        return outcome
    turns = service.explaining if request.explain else service.predicting
    return await _streamed(connection, turns, owner, lambda: begin(outcome))


@router.post("/{model_id}/predict/upload", response_model=Predictions, responses=formats.FILES_IN_OPENAPI)
@RouteRules(needs="predict", body_limit="max_upload_bytes")
async def predict_upload(
    model_id: str,
    form: Annotated[PredictionForm, File()],
    service: Shared,
    owner: Owner,
    connection: Request,
    accept: Annotated[str, Header(include_in_schema=False)] = "",
) -> Response:
    """Predicts for a file of any size that comes with the request, and stores nothing.

    The file is read as an upload is. The answer is as for a data set, and has the reader's findings too.
    """
    store = service.store
    accepted = _accepted(accept, form.like_upload)

    def begin(loaded: Loaded, source: predicting.Source) -> formats.Body:
        between = from_thread.check_cancelled
        is_file = accepted[0] != MediaType.JSON
        results = predicting.predict_for(
            store, owner, loaded, source, form.asked, between, in_columns=is_file
        )
        return formats.body_of(store, results, accepted, between, form.like_upload)

    def read_and_answer_if_quick() -> Response | tuple[Loaded, predicting.Source]:
        loaded = service.predictors.get(owner, model_id)
        loaded.predictor.check(form.asked)
        source = unstored.source_of(store, loaded, form)
        if form.explain:
            explaining.check_rows(loaded, source.rows)
        if form.explain or MediaType.XLSX in accepted or not predicting.is_small(loaded, source):
            return loaded, source
        return _whole(begin(loaded, source))

    outcome = await while_connected(connection, service.reading.run(owner, read_and_answer_if_quick))
    if isinstance(outcome, Response):
        return outcome
    turns = service.explaining if form.explain else service.predicting
    return await _streamed(connection, turns, owner, lambda: begin(*outcome))


def _accepted(accept: str, like_upload: bool) -> list[MediaType]:
    """Lists the formats that the client takes, best first, and refuses `like_upload` for JSON."""
    accepted = formats.accepted(accept)
    if like_upload and accepted[0] == MediaType.JSON:
        raise invalid("/like_upload", "`like_upload` does not apply to JSON. Send `Accept: text/csv`.")
    return accepted


def _whole(body: formats.Body) -> Response:
    return Response(b"".join(body.pieces), headers=body.headers, media_type=body.media_type)


async def _streamed(
    connection: Request, turns: Turns, owner: int, begin: Callable[[], formats.Body]
) -> Response:
    """Waits for a turn to call `begin`, which checks the rows, and then streams its answer."""
    parts, headers, media_type = await while_connected(connection, turns.run(owner, begin))
    return StreamingResponse(turns.stream(owner, parts), headers=headers, media_type=media_type)


@router.post("/{model_id}/evaluate")
@RouteRules(needs="predict")
async def evaluate(
    model_id: str,
    request: EvaluationRequest,
    service: Shared,
    caller: Calling,
    connection: Request,
    expected_reading: ExpectedReading = None,
) -> Evaluation:
    """Computes the model's metrics on a data set that has its inputs and its target.

    A `predict` key can name only a data set that it has uploaded itself.
    """
    owner = caller.owner

    def measure() -> Evaluation:
        store, between = service.store, from_thread.check_cancelled
        caller.require_rows(store, request.dataset_id)
        loaded = service.predictors.get(owner, model_id)
        if request.by is None:
            return predicting.evaluate(
                store, owner, loaded, request.dataset_id, between, request.threshold, expected_reading
            )
        return segments.evaluate_by(
            store, owner, loaded, request.dataset_id, request.by, request.threshold, between, expected_reading
        )

    return evaluation_for(caller, await while_connected(connection, service.predicting.run(owner, measure)))
