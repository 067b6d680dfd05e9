"""The routes that upload, change, preview and delete data sets.

Parsing a file can take minutes. So an upload or a change waits for one of the threads in `service.reading`,
and leaves the threads of quick requests free.
"""

from functools import partial
from typing import Annotated

from fastapi import File, Query, Response

from bolddriver_answers.datasets import Dataset, Preview
from bolddriver_answers.rankings import Rankings
from bolddriver_store.rankings import rank

from ..schemas.base import Page, Paging, page_of
from ..schemas.datasets import DatasetChange, Upload, show_dataset
from ..service import Owner, Shared
from ..use_cases import datasets
from ..use_cases.expected_reading import ExpectedReading
from ..web.routing import RouteRules, router_for

router = router_for("data sets", "/v1/datasets")


@router.post("", status_code=201)
@RouteRules(needs="full", body_limit="max_upload_bytes")
async def upload_dataset(
    upload: Annotated[Upload, File()], service: Shared, owner: Owner, response: Response
) -> Dataset:
    """Reads a file into a table of typed columns. The answer's `findings` say what was decided about it."""
    dataset = await service.reading.run(owner, lambda: datasets.add(service.store, owner, upload))
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return show_dataset(dataset)


@router.get("")
@RouteRules(needs="read")
def list_datasets(service: Shared, owner: Owner, window: Paging) -> Page[Dataset]:
    """Lists your data sets, newest first."""
    return page_of(service.store.datasets.page(owner, window), show_dataset)


@router.get("/{dataset_id}")
@RouteRules(needs="read")
def get_dataset(dataset_id: str, service: Shared, owner: Owner) -> Dataset:
    """Describes the data set's columns, and says how its file was read."""
    return show_dataset(service.store.datasets.get(owner, dataset_id))


@router.patch("/{dataset_id}")
@RouteRules(needs="full")
async def change_dataset(
    dataset_id: str,
    change: DatasetChange,
    service: Shared,
    owner: Owner,
    expected_reading: ExpectedReading = None,
) -> Dataset:
    """Renames the data set, or reads its file again with other options.

    Jobs that were posted before keep the table that they had.
    """
    apply = partial(datasets.change, service.store, owner, dataset_id, change, expected_reading)
    return show_dataset(await service.reading.run(owner, apply))


@router.delete("/{dataset_id}", status_code=204)
@RouteRules(needs="full")
def delete_dataset(dataset_id: str, service: Shared, owner: Owner) -> None:
    """Deletes the data set and its file. Models that were trained on it stay.

    The answer is a 409 while unfinished work needs it.
    """
    service.store.datasets.delete(service.store.datasets.get(owner, dataset_id))


@router.get("/{dataset_id}/rankings")
@RouteRules(needs="read")
def rank_jobs(
    dataset_id: str,
    service: Shared,
    owner: Owner,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most entries of each ranking.")] = 50,
) -> Rankings:
    """Ranks the data set's jobs and sweeps by target, among those that the same rows judged.

    Those on other uploads of the same file are ranked with them.
    """
    dataset = service.store.datasets.get(owner, dataset_id)
    return rank(service.store.database, owner, dataset.id, limit)


@router.get("/{dataset_id}/preview")
@RouteRules(needs="read")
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
    """Shows some of the data set's rows, with each cell as it was understood."""
    return datasets.preview(service.store, owner, dataset_id, limit, spread, model_id)
