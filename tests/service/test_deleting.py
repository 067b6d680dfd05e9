"""A request for something that is deleted while it is being read gets a 404, as if it had come later."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest

from bolddriver_api.web.files import OpenFileResponse
from bolddriver_store.errors import Changed, NotFound
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.harness import Api, refused, succeeded
from tests.service.workloads import SMALL


@pytest.fixture
def store(service):
    with closing(Store(Settings(data_dir=service.data_dir))) as store:
        yield store


@pytest.fixture
def model(service, penguins, store):
    """A model that no request has loaded yet."""
    return store.models.needed(service.train(dataset_id=penguins, target="species", **SMALL)["model_id"])


@pytest.mark.parametrize("route", ["predict", "evaluate", "drift", "curves", "held_out", "download"])
def test_a_model_that_is_deleted_between_two_of_its_files(service, penguins, model, route):
    """A pipe in place of the first file holds the request until the model has gone."""
    first = service.data_dir / "blobs" / model.folder / ("held_out" if route == "curves" else "encoding")
    content = first.read_bytes()
    first.unlink()
    os.mkfifo(first)
    other, path = Api(service.url), f"/v1/models/{model.id}/{route}"
    with ThreadPoolExecutor() as pool:
        if route in ("predict", "evaluate", "drift"):
            answer = pool.submit(other.http.post, path, json={"dataset_id": penguins})
        else:
            answer = pool.submit(other.http.get, path)
        with first.open("wb") as pipe:  # This waits until the request has opened it.
            succeeded(service.http.delete(f"/v1/models/{model.id}"))
            pipe.write(content)
    refused(answer.result(), 404, "not_found")


def test_a_file_that_is_lost_while_its_model_remains_is_the_storages_fault(service, penguins, model):
    (service.data_dir / "blobs" / model.folder / "graph").unlink()
    answer = service.http.post(f"/v1/models/{model.id}/predict", json={"dataset_id": penguins})
    refused(answer, 503, "missing_file")
    succeeded(service.http.delete(f"/v1/models/{model.id}"))


def test_a_download_that_has_begun_is_sent_whole(service, store, model):
    model = store.models.add_file(model, "onnx", b"the whole file")
    response = OpenFileResponse(store.models.open(model, "onnx"), headers={}, media_type="a/b", filename="a")
    succeeded(service.http.delete(f"/v1/models/{model.id}"))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(response))
    assert asyncio.run(client.get("http://localhost/")).content == b"the whole file"
    with pytest.raises(NotFound):
        store.models.open(model, "onnx")


def test_every_way_of_reading_a_deleted_data_set_starts_the_request_again(service, store):
    # Equal uploads share their files, so this table must be unlike any other test's.
    dataset = store.datasets.get(1, service.upload("species,soon_deleted\nAdelie,1\nGentoo,2\n")["id"])
    succeeded(service.http.delete(f"/v1/datasets/{dataset.id}"))
    readers = [
        lambda: store.datasets.column(dataset.reading, "species"),
        lambda: next(store.datasets.batches(dataset.reading, ["species"], 10)),
        lambda: store.datasets.read(dataset, dataset.reading.request),
    ]
    for read in readers:
        with pytest.raises(Changed):
            read()
