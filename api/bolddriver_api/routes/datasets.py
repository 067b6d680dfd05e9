"""The routes that upload, change, preview and delete data sets.

Parsing a file can take minutes. So an upload or a change waits for one of the threads in `service.reading`,
and leaves the threads of quick requests free.

Any key may call these for a table that it has uploaded itself. `use_cases/callers.py` has the rule.
"""

from functools import partial
from typing import Annotated

from anyio import to_thread
from fastapi import File, Query, Response

from bolddriver_answers.cleaning import Erasure
from bolddriver_answers.datasets import Dataset, Preview
from bolddriver_answers.rankings import Rankings
from bolddriver_store.datasets import NOUN
from bolddriver_store.ids import checked
from bolddriver_store.rankings import rank

from ..schemas.base import Page, Paging, page_of
from ..schemas.cleaning import show_erasure
from ..schemas.datasets import DatasetChange, ExpectedReading, Upload, show_dataset
from ..service import Calling, Owner, Shared
from ..use_cases import datasets
from ..use_cases.refusals import invalid
from ..web.routing import RouteRules, router_for

router = router_for("data sets", "/v1/datasets")

KeyId = Annotated[
    str | None, Query(pattern=r"^key_[0-9a-f]+$", description="Only this `read` or `predict` key's uploads.")
]
Checksum = Annotated[
    str | None, Query(pattern=r"^[0-9a-f]{64}$", description="Only uploads of the file with this checksum.")
]


@router.post("", status_code=201)
@RouteRules(needs="predict", body_limit="max_upload_bytes")
async def upload_dataset(
    upload: Annotated[Upload, File()], service: Shared, caller: Calling, response: Response
) -> Dataset:
    """Reads a file into a table of typed columns. The answer's `findings` say what was decided about it.

    A `read` or `predict` key's upload is that key's own, and stays out of the team's list.
    """
    add = partial(datasets.add, service.store, caller.owner, upload, caller.limited_key_id)
    dataset = await service.reading.run(caller.owner, add)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return show_dataset(dataset)


@router.get("")
@RouteRules(needs="predict")
def list_datasets(
    service: Shared, caller: Calling, window: Paging, key_id: KeyId = None, sha256: Checksum = None
) -> Page[Dataset]:
    """Lists the team's data sets and this key's own uploads, newest first.

    A `predict` key gets only its own.
    """
    own = caller.limited_key_id
    if key_id not in (None, own):
        caller.require("full", "Listing another key's uploads")
    key_ids = [key_id] if key_id else [own, None] if caller.has("read") else [own]
    return page_of(service.store.datasets.page(caller.owner, window, key_ids, sha256), show_dataset)


@router.get("/{dataset_id}")
@RouteRules(needs="predict")
def get_dataset(dataset_id: str, service: Shared, caller: Calling) -> Dataset:
    """Describes the data set's columns, and says how its file was read.

    Unless the key has uploaded it itself, this needs `read`.
    """
    caller.require_for_dataset("read", service.store, dataset_id)
    return show_dataset(service.store.datasets.get(caller.owner, dataset_id))


@router.patch("/{dataset_id}")
@RouteRules(needs="predict")
async def change_dataset(
    dataset_id: str,
    change: DatasetChange,
    service: Shared,
    caller: Calling,
    expected_reading: ExpectedReading = None,
) -> Dataset:
    """Renames the data set, or reads its file again with other options.

    Jobs that were posted before keep the table that they had. Unless the key has uploaded it itself, this
    needs `full`.
    """
    await to_thread.run_sync(caller.require_for_dataset, "full", service.store, dataset_id)
    apply = partial(datasets.change, service.store, caller.owner, dataset_id, change, expected_reading)
    return show_dataset(await service.reading.run(caller.owner, apply))


@router.delete(
    "/{dataset_id}",
    response_model=Erasure,
    responses={200: {"description": "With `erase`, what was erased."}, 204: {"description": "Deleted."}},
)
@RouteRules(needs="predict")
def delete_dataset(
    dataset_id: str,
    service: Shared,
    caller: Calling,
    erase: Annotated[bool, Query(description="Also erase what its models keep of its rows.")] = False,
    with_copies: Annotated[
        bool, Query(description="With `erase`, delete other uploads of its bytes.")
    ] = False,
    token: Annotated[str | None, Query(description="With `erase`, the `token` of its `erasure`.")] = None,
) -> Erasure | Response:
    """Deletes the data set and its file. Models that were trained on it stay.

    The answer is a 409 while unfinished work needs it. Unless the key has uploaded it itself, this needs
    `full`. So does `erase`, which also works for a data set that was deleted before.
    """
    store, owner = service.store, caller.owner
    if not erase:
        if with_copies or token is not None:
            raise invalid("/erase", "`with_copies` and `token` apply only with `erase`.")
        caller.require_for_dataset("full", store, dataset_id)
        store.datasets.delete(store.datasets.get(owner, dataset_id))
        return Response(status_code=204)
    caller.require("full", "Erasing")
    erasure = store.erasing.erase(owner, dataset_id, with_copies=with_copies, digest=token)
    for model_id in erasure.models:
        service.predictors.forget(model_id)
    return show_erasure(erasure, erased=True)


@router.get("/{dataset_id}/erasure")
@RouteRules(needs="full")
def preview_erasure(dataset_id: str, service: Shared, owner: Owner) -> Erasure:
    """Lists what deleting the data set with `erase` would touch, and says what would remain."""
    return show_erasure(service.store.erasing.plan(owner, dataset_id), erased=False)


@router.get("/{dataset_id}/rankings")
@RouteRules(needs="read")
def rank_jobs(
    dataset_id: str,
    service: Shared,
    owner: Owner,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most entries of each ranking.")] = 50,
) -> Rankings:
    """Ranks the data set's jobs and sweeps by target, among those that the same rows judged.

    Those on other uploads of the same file are ranked with them. A deleted data set still has its rankings.
    """
    answer = rank(service.store.database, owner, checked(dataset_id, NOUN), limit)
    if not (answer.rankings or answer.unranked):
        service.store.datasets.get(owner, dataset_id)  # An unknown id is a 404, and not an empty answer.
    return answer


@router.get("/{dataset_id}/preview")
@RouteRules(needs="predict")
def preview_dataset(
    dataset_id: str,
    service: Shared,
    caller: Calling,
    limit: Annotated[int, Query(ge=1, le=5000, description="A very wide table gives fewer rows.")] = 20,
    spread: Annotated[
        bool, Query(description="Rows evenly spaced through the table, not the first.")
    ] = False,
    model_id: Annotated[str | None, Query(description="Read the columns by this model's types.")] = None,
) -> Preview:
    """Shows some of the data set's rows, with each cell as it was understood.

    Unless the key has uploaded it itself, this needs `read`.
    """
    caller.require_for_dataset("read", service.store, dataset_id)
    return datasets.preview(service.store, caller.owner, dataset_id, limit, spread, model_id)
