import shutil
from functools import partial
from typing import Annotated

from fastapi import File, Query, Response

from bolddriver_store import records
from bolddriver_store.records import ReadRequest
from bolddriver_store.store import Store

from ..problems import blaming
from ..retrying import afresh
from ..routing import router_for
from ..schemas.base import Page, Paging, page_of
from ..schemas.datasets import Dataset, DatasetChange, Preview, Upload, show_dataset
from ..service import Owner, Shared
from ..sources import sample

router = router_for("data sets", "/v1/datasets")


@router.post("", status_code=201)
async def upload_dataset(
    upload: Annotated[Upload, File()], service: Shared, owner: Owner, response: Response
) -> Dataset:
    """Reads a table. What was decided about it is in `notes`."""
    dataset = await service.reading.run(owner, lambda: _add(service.store, owner, upload))
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return show_dataset(dataset)


@router.get("")
def list_datasets(service: Shared, owner: Owner, window: Paging) -> Page[Dataset]:
    return page_of(service.store.datasets.page(owner, window), show_dataset)


@router.get("/{dataset_id}")
def get_dataset(dataset_id: str, service: Shared, owner: Owner) -> Dataset:
    return show_dataset(service.store.datasets.get(owner, dataset_id))


@router.patch("/{dataset_id}")
async def change_dataset(dataset_id: str, change: DatasetChange, service: Shared, owner: Owner) -> Dataset:
    """Renames it, or reads it again with other options. Jobs that were posted before keep what they had."""
    apply = partial(_change, service.store, owner, dataset_id, change)
    return show_dataset(await service.reading.run(owner, lambda: afresh(apply)))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, service: Shared, owner: Owner) -> None:
    """409 while an unfinished job needs it. Models that were trained on it stay."""
    service.store.datasets.delete(service.store.datasets.get(owner, dataset_id))


@router.get("/{dataset_id}/preview")
def preview_dataset(
    dataset_id: str,
    service: Shared,
    owner: Owner,
    limit: Annotated[int, Query(ge=1, le=5000, description="A very wide table gives fewer rows.")] = 20,
    spread: Annotated[
        bool, Query(description="Rows evenly spaced through the table, not the first.")
    ] = False,
) -> Preview:
    def preview() -> Preview:
        reading = service.store.datasets.get(owner, dataset_id).reading
        columns = [column.name for column in reading.description.columns]
        return Preview(columns=columns, rows=list(sample(service.store, reading, limit, spread)))

    return afresh(preview)


def _add(store: Store, owner: int, upload: Upload) -> records.Dataset:
    method = ReadRequest(options=upload.options)
    if upload.model_id is not None:
        with blaming("/model_id"):
            model = store.models.get(owner, upload.model_id)
        method = ReadRequest.following(model.description, set(model.columns), upload.options)
    filename = "".join(filter(str.isprintable, upload.file.filename or ""))[-200:]
    with store.blobs.scratch() as scratch:
        with (scratch / "upload").open("wb") as copy, upload.file.file as spooled:
            shutil.copyfileobj(spooled, copy)
        return store.datasets.add(
            owner,
            scratch / "upload",
            name=upload.name or filename or "table",
            filename=filename,
            method=method,
        )


def _change(store: Store, owner: int, id: str, change: DatasetChange) -> records.Dataset:
    dataset = store.datasets.get(owner, id)
    method = dataset.reading.method
    method = method.model_copy(update={"options": change.applied_to(method.options)})
    return store.datasets.change(dataset, name=change.name, method=method)
