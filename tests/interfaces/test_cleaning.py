"""Pruning and erasing, through HTTP, the client and the command line."""

import io
import json
import time
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bolddriver.client import ApiError, Client
from bolddriver.client.tables import as_file
from tests.harness import Service, files_in, refused, run, said, succeeded, until

QUICK = {"target": "amount", "ignore": ["note"], "epochs": 3, "network": {"type": "mlp", "hidden": [4]}}
# A cell that the reader quotes in a finding, one that nothing reads, a category's spelling, and a number.
QUOTED, UNREAD, SPELLING, NUMBER = "plantedword", "planted-note", "PlAnTeDtOwN", 0.123456791
ROW = {"size": 1.5, "town": "bern"}


def table(seed, planted=False):
    """Makes a CSV file, with the markers among its cells if it is `planted`."""
    dice = np.random.default_rng(seed)
    size = dice.normal(size=200)
    towns = dice.choice(["bern", SPELLING if planted else "oslo"], 200)
    frame = pd.DataFrame({"size": size, "town": towns, "note": dice.normal(size=200).astype(str)})
    frame["amount"] = size + dice.normal(size=200)
    if planted:
        frame.loc[[3, 50], "note"] = QUOTED, UNREAD
        frame.loc[17, "size"] = NUMBER
    return frame.to_csv(index=False)


def markers_in(folder):
    markers = {text: text.encode() for text in (QUOTED, UNREAD, SPELLING)}
    markers |= {"float32": np.float32(NUMBER).tobytes(), "digits": str(NUMBER).encode()}
    found = set()
    for file in (each for each in files_in(folder) if each.is_file() and "programs" not in each.parts):
        try:
            content = file.read_bytes()
        except FileNotFoundError:  # The service has just swept it away.
            continue
        if zipfile.is_zipfile(io.BytesIO(content)):
            archive = zipfile.ZipFile(io.BytesIO(content))
            content += b"".join(map(archive.read, archive.namelist()))
        found |= {(name, file.name) for name, marker in markers.items() if marker in content}
    return found


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A service whose every stored thing these tests may delete."""
    with Service(tmp_path_factory.mktemp("cleaning")) as service:
        yield service
        assert [entry for entry in service.log if entry["level"] != "info"] == []


def command(service, *arguments):
    ran = run(*arguments, "--url", service.url, data_dir=service.data_dir / "unused")
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.parametrize(
    "make",
    [pd.DataFrame, pl.DataFrame, pa.table, dict, lambda columns: pd.DataFrame(columns).to_dict("records")],
)
def test_an_equal_table_is_sent_as_the_same_bytes_at_any_time(make, monkeypatch):
    def sent():
        columns = {
            "x": [1.5, None, 3.0] * 50,
            "town": ["a", None, "ccc"] * 50,
            "flag": [True, False, None] * 50,
        }
        with as_file(make(columns)) as (_, file):
            file.seek(0)
            return file.read()

    first, later = sent(), time.time() + 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert sent() == first


@pytest.mark.parametrize("age", ["30", "1m", "-1d", "d", "1e9d", "٣d", ""])
def test_an_age_needs_a_plain_unit(service, age):
    refused(service.http.get("/v1/prune", params={"older_than": age}), 422)
    refused(service.http.post("/v1/prune", json={"older_than": age}), 422)


def test_a_request_must_say_what_to_delete(service, penguins):
    refused(service.http.post("/v1/prune", json={}), 422)
    refused(service.http.post("/v1/prune", json={"token": "nan-0"}), 422)
    refused(service.http.delete(f"/v1/datasets/{penguins}?with_copies=true"), 422)
    refused(service.http.delete(f"/v1/datasets/ds_{'0' * 20}?erase=true"), 404)
    assert service.get("/v1/prune", older_than="999999999999w")["things"] == []


@pytest.mark.slow
def test_erased_rows_leave_the_store_and_predictions_go_on(own):
    content = table(0, planted=True)
    long_gone, dataset, copy = (own.upload(content)["id"] for _ in range(3))
    fresh = own.upload(table(1))["id"]
    model, of_gone, unrelated = (
        own.train(dataset_id=id, **QUICK)["model_id"] for id in (dataset, long_gone, fresh)
    )
    validated = own.train(dataset_id=fresh, validation={"dataset_id": dataset}, **QUICK)["model_id"]
    child = own.train(dataset_id=fresh, target="amount", init_from=model, epochs=1)["model_id"]
    grandchild = own.train(dataset_id=fresh, target="amount", init_from=child, epochs=1)["model_id"]
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.01, 0.1]}}
    sweep = own.wait(own.post("/v1/sweeps", {"base": QUICK | {"dataset_id": copy}, "search": search})["id"])
    for path in (f"models/{child}", f"datasets/{long_gone}"):
        succeeded(own.http.delete(f"/v1/{path}"))
    own.put("/v1/aliases/erased", {"model_id": model})
    own.download(model, "keras")
    own.download(model, "bundle")
    found = markers_in(own.data_dir)
    assert {("float32", "seen_numbers"), (SPELLING, "histograms"), (UNREAD, "upload")} <= found
    assert any(name == QUOTED and file.startswith("bolddriver.db") for name, file in found)

    with Service(own.data_dir, workers=0) as other:
        before = other.predict(model, rows=[ROW], interval=0.8)
        other.predict(model, rows=[ROW], explain=True)
        path = f"/v1/datasets/{dataset}"
        assert copy in refused(own.http.delete(f"{path}?erase=true"), 409)["detail"]
        refused(own.http.delete(f"{path}?erase=true&with_copies=true&token=stale"), 409)
        waiting = own.submit(dataset_id=fresh, target="amount", init_from=grandchild, device="gpu")["id"]
        assert waiting in refused(own.http.delete(f"{path}?erase=true&with_copies=true"), 409)["detail"]
        own.post(f"/v1/jobs/{waiting}/cancel")
        listed = own.get(f"{path}/erasure")
        assert [each["id"] for each in listed["datasets"]] == [dataset, copy]
        assert [each["id"] for each in listed["models"]] == [
            model,
            of_gone,
            validated,
            grandchild,
            sweep["model_id"],
        ]
        assert listed["aliases"] == ["erased"]
        assert not own.get(f"/v1/models/{model}")["rows_erased"]

        assert grandchild in command(own, "datasets", "delete", dataset, copy, "--erase", "--with-copies")
        assert markers_in(own.data_dir) == set()
        for api in (own, other):
            at = "/v1/models/erased"
            assert api.predict("erased", rows=[ROW], interval=0.8) == before
            assert api.get(at)["rows_erased"]
            for answer in (
                api.http.post(f"{at}/predict", json={"rows": [ROW], "explain": True}),
                *(
                    api.http.get(f"{at}/{each}")
                    for each in ("held_out", "effects?column=size", "segments?by=town")
                ),
            ):
                assert "erased" in refused(answer, 409)["detail"]
            assert "erased" in said(api.post(f"{at}/drift", {"dataset_id": fresh}), "coarse_drift")
            assert api.evaluate(model, fresh)["rows"] == 200
    assert b"erased" in own.download(model, "report")
    own.download(model, "keras")
    moved = succeeded(own.http.post("/v1/models", files={"file": own.download(model, "bundle")})).json()
    assert moved["rows_erased"]
    assert own.predict(moved["id"], rows=[ROW], interval=0.8) == before
    own.predict(unrelated, rows=[ROW], explain=True)
    mended = own.train(dataset_id=fresh, target="amount", init_from=model, epochs=0)["model_id"]
    own.predict(mended, rows=[ROW], explain=True)
    assert markers_in(own.data_dir) == set()
    succeeded(own.http.delete("/v1/aliases/erased"))


@pytest.mark.slow
def test_a_data_set_that_was_deleted_before_can_still_be_erased(own):
    with Client(own.url) as client:
        dataset = own.upload(table(2))["id"]
        job = own.train(dataset_id=dataset, **QUICK | {"target": "town"})
        client.datasets.delete(dataset)
        client.jobs.delete(job["id"])
        assert [each.id for each in client.datasets.erase(dataset).models] == [job["model_id"]]
    for query in ("", "?recall=0.9"):
        assert "erased" in refused(own.http.get(f"/v1/models/{job['model_id']}/curves{query}"), 409)["detail"]


@pytest.mark.slow
def test_pruning_lists_and_then_deletes_just_that(own):
    dataset, unused = own.upload(table(3))["id"], own.upload(table(4), name="unused")["id"]
    kept, spare = (own.train(dataset_id=dataset, name=name, **QUICK) for name in ("kept", "spare"))
    with Client(own.url) as client:
        stale = client.prune("0s")
        client.aliases.promote("live", kept["model_id"])
        with pytest.raises(ApiError, match="has changed"):
            client.prune(stale, delete=True)
        assert client.prune("1h", delete=True).things == []
        assert client.prune("0s", limit=0).counts == client.prune("0s").counts

        listed = command(own, "prune", "--older-than", "0s")
        assert all(each in listed for each in (unused, spare["id"], spare["model_id"], "spare", "would free"))
        assert not any(each in listed for each in (dataset, kept["id"], kept["model_id"]))
        shown = client.prune("0s")
        newer = own.upload(table(5))["id"]
        assert client.prune(shown, delete=True).things == shown.things
    deleted = json.loads(command(own, "prune", "--older-than", "0s", "--yes", "--json"))
    assert [each["id"] for each in deleted["things"]] == [newer]
    left = [
        each["id"] for kind in ("datasets", "jobs", "sweeps", "models") for each in own.all(f"/v1/{kind}")
    ]
    assert left == [dataset, kept["id"], kept["model_id"]]
    assert own.get("/v1/models/live/segments", by="town")["segments"]
    until(lambda: len(list(own.data_dir.glob("blobs/*/*"))) == 2, 10)
