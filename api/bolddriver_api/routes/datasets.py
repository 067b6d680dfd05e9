from functools import partial
from typing import Annotated

from fastapi import File, Query, Response

from bolddriver_answers.datasets import Dataset, Preview

from ..schemas.base import Page, Paging, page_of
from ..schemas.datasets import DatasetChange, Upload, show_dataset
from ..service import Owner, Shared
from ..use_cases import datasets
from ..web.routing import RouteRules, router_for

router = router_for("data sets", "/v1/datasets")


@router.post("", status_code=201)
@RouteRules(body_limit="max_upload_bytes")
async def upload_dataset(
    upload: Annotated[Upload, File()], service: Shared, owner: Owner, response: Response
) -> Dataset:
    """Reads a table. What was decided about it is in `findings`."""
    dataset = await service.reading.run(owner, lambda: datasets.add(service.store, owner, upload))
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
    apply = partial(datasets.change, service.store, owner, dataset_id, change)
    return show_dataset(await service.reading.run(owner, apply))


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
    model_id: Annotated[str | None, Query(description="Read the columns by this model's types.")] = None,
) -> Preview:
    return datasets.preview(service.store, owner, dataset_id, limit, spread, model_id)
