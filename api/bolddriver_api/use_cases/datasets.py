"""Adding, changing and previewing a data set."""

import shutil

from bolddriver_answers.datasets import Preview
from bolddriver_store.records import Dataset, ReadRequest
from bolddriver_store.store import Store

from ..schemas.datasets import DatasetChange, Upload
from .refusals import blaming
from .retrying import afresh
from .sources import find_model, sample


def add(store: Store, owner: int, upload: Upload) -> Dataset:
    request = ReadRequest(options=upload.options)
    if upload.model_id is not None:
        with blaming("/model_id"):
            model = find_model(store, owner, upload.model_id)
        request = ReadRequest.following(model.description, set(model.columns), upload.options)
    filename = "".join(filter(str.isprintable, upload.file.filename or ""))[-200:]
    with store.blobs.scratch() as scratch:
        with (scratch / "upload").open("wb") as copy, upload.file.file as spooled:
            shutil.copyfileobj(spooled, copy)
        return store.datasets.add(
            owner,
            scratch / "upload",
            name=upload.name or filename or "table",
            filename=filename,
            request=request,
        )


@afresh
def change(store: Store, owner: int, id: str, changes: DatasetChange) -> Dataset:
    dataset = store.datasets.get(owner, id)
    request = dataset.reading.request
    request = request.model_copy(update={"options": changes.applied_to(request.options)})
    return store.datasets.change(dataset, name=changes.name, request=request)


@afresh
def preview(store: Store, owner: int, id: str, limit: int, spread: bool, model_id: str | None) -> Preview:
    dataset = store.datasets.get(owner, id)
    reading = dataset.reading
    if model_id is not None:
        with blaming("/model_id"):
            model = find_model(store, owner, model_id)
            reading = store.datasets.read_like(dataset, model.description, model.columns)
    columns = [column.name for column in reading.description.columns]
    return Preview(columns=columns, rows=list(sample(store, reading, limit, spread)))
