"""Adds, changes and previews data sets.

A data set is an uploaded file, which is kept as it came. A "reading" is that file parsed in one way, into
typed columns, and a `ReadRequest` says in which way. Changing an option makes a new reading from the same
file.

Functions marked `afresh` start again if another request changes the data set under them.
"""

from bolddriver_answers.datasets import Preview
from bolddriver_store.records import Dataset, ReadRequest
from bolddriver_store.store import Store
from bolddriver_tables.errors import TableError

from ..schemas.datasets import DatasetChange, Upload
from .expected_reading import current_reading
from .refusals import blaming
from .retrying import afresh
from .sources import find_model, sample


def add(store: Store, owner: int, upload: Upload, key_id: str | None = None) -> Dataset:
    """Reads an upload and stores it as a data set. Nothing is stored if the file cannot be read.

    With a `model_id`, that model's columns are read with the types and notations of its training file.
    `key_id` names the `read` or `predict` key that uploads it for its own use.
    """
    request = ReadRequest(options=upload.options)
    if upload.model_id is not None:
        with blaming("/model_id"):
            model = find_model(store, owner, upload.model_id)
        request = ReadRequest.following(model.description, set(model.columns), upload.options)
    name = upload.name or upload.filename or "table"
    return store.datasets.add(
        owner, upload.path, name=name, filename=upload.filename, request=request, key_id=key_id
    )


@afresh
def change(
    store: Store, owner: int, id: str, changes: DatasetChange, expected_reading: str | None
) -> Dataset:
    """Renames the data set, and reads its file again if the options have changed."""
    dataset = store.datasets.get(owner, id)
    current_reading(dataset, expected_reading)
    request = dataset.reading.request
    request = request.model_copy(update={"options": changes.applied_to(request.options)})
    try:
        return store.datasets.change(dataset, name=changes.name, request=request)
    except TableError as error:
        earlier = request.options.types.keys() - changes.types.keys()
        if error.option != "types" or not earlier or changes.model_fields_set <= {"name", "types"}:
            raise
    # Another sheet or header may have other columns. Types that were set for those that are gone go too.
    columns = store.datasets.read(dataset, _without_types(request, earlier)).description.columns
    gone = earlier - {column.name for column in columns}
    return store.datasets.change(dataset, name=changes.name, request=_without_types(request, gone))


def _without_types(request: ReadRequest, columns: set[str]) -> ReadRequest:
    types = {name: type for name, type in request.options.types.items() if name not in columns}
    return request.model_copy(update={"options": request.options.model_copy(update={"types": types})})


@afresh
def preview(store: Store, owner: int, id: str, limit: int, spread: bool, model_id: str | None) -> Preview:
    """Gives up to `limit` rows: the first ones, or with `spread` rows from all through the table.

    With a `model_id`, the cells are shown as that model would read them.
    """
    dataset = store.datasets.get(owner, id)
    reading = dataset.reading
    if model_id is not None:
        with blaming("/model_id"):
            model = find_model(store, owner, model_id)
            reading = store.datasets.read_like(dataset, model.description, model.columns)
    columns = [column.name for column in reading.description.columns]
    return Preview(columns=columns, rows=list(sample(store, reading, limit, spread)))
