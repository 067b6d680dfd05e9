import csv
import io
import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace
from typing import get_args

import numpy as np
import onnx
import pytest

from bolddriver_answers.models import Format
from bolddriver_api.use_cases.downloads import find_or_make
from bolddriver_models.export import make_download
from bolddriver_store.keys import LOCAL_USER
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.harness import PENGUINS, refused, succeeded
from tests.service.workloads import SMALL, wave

PRICES = {"1.50": 10, "2.00": 30, "other": 20}


def prices(codes):
    return "code,size,price\n" + "".join(
        f"{code},{row % 7},{PRICES[code]}\n" for row, code in enumerate(codes * 20)
    )


@pytest.fixture(scope="module")
def model(penguin_job):
    return penguin_job["model_id"]


@pytest.fixture(scope="module")
def rows(service, penguins):
    return service.get(f"/v1/datasets/{penguins}/preview", limit=1000)["rows"]


@pytest.fixture(scope="module")
def price_spec(service):
    """Its `code` is a category, which a file without the word `other` would be read as a number."""
    dataset = service.upload(prices(["1.50", "2.00", "other"]), types={"code": "category"})
    return {"dataset_id": dataset["id"], "target": "price", "task": "regression", **SMALL, "epochs": 200}


def as_csv(service, model, **request):
    response = service.http.post(f"/v1/models/{model}/predict", json=request, headers={"Accept": "text/csv"})
    assert succeeded(response).headers["content-type"].startswith("text/csv")
    return list(csv.DictReader(io.StringIO(response.text, newline="")))


def test_a_model_says_what_it_takes(service, model):
    card = service.get(f"/v1/models/{model}")
    assert card["classes"] == ["Adelie", "Chinstrap", "Gentoo"]
    islands = ["biscoe", "dream", "torgersen"]
    assert {"column": "island", "name": "island", "type": "category", "categories": islands} in card["inputs"]
    assert card in service.all("/v1/models")


def test_downloads_have_an_etag_and_ranges(service, model):
    path = f"/v1/models/{model}/download"
    sizes = {format: len(service.download(model, format)) for format in get_args(Format)}
    assert service.get(f"/v1/models/{model}")["downloads"] == sizes
    assert "saved_model.pb" in "".join(
        zipfile.ZipFile(io.BytesIO(service.download(model, "saved_model"))).namelist()
    )

    whole = service.http.get(path)
    assert whole.headers["content-disposition"] == f'attachment; filename="{model}.keras"'
    part = service.http.get(path, headers={"Range": "bytes=10-99", "If-Range": whole.headers["etag"]})
    assert (part.status_code, part.content) == (206, whole.content[10:100])
    assert service.http.get(path, headers={"If-None-Match": whole.headers["etag"]}).status_code == 304
    refused(service.http.get(path, params={"format": "weights"}), 422)


def test_a_download_is_made_once_when_it_is_asked_for_and_goes_with_its_model(service, price_spec):
    model = service.train(**price_spec)["model_id"]
    blobs = service.data_dir / "blobs" / "models"
    before = set(blobs.iterdir())
    assert set(service.get(f"/v1/models/{model}")["downloads"].values()) == {0}

    with ThreadPoolExecutor() as pool:
        (content,) = set(pool.map(service.download, [model] * 3, ["npz"] * 3))
    (added,) = set(blobs.iterdir()) - before
    assert (added / "npz").read_bytes() == content
    assert service.get(f"/v1/models/{model}")["downloads"]["npz"] == len(content)

    succeeded(service.http.delete(f"/v1/models/{model}"))
    assert not added.exists()


def test_the_first_file_to_be_stored_stays_and_a_full_disk_stops_no_download(
    service, price_spec, monkeypatch
):
    model_id = service.train(**price_spec)["model_id"]
    with closing(Store(Settings(data_dir=service.data_dir))) as store:
        with monkeypatch.context() as patch:
            patch.setattr("bolddriver_store.blobs.is_full", lambda _: True)
            in_process = SimpleNamespace(make=make_download)
            unstored = find_or_make(store, in_process, LOCAL_USER, model_id, "onnx")
        model = store.models.needed(model_id)
        assert "onnx" not in model.sizes

        store.models.add_file(model, "onnx", unstored)
        assert store.models.add_file(model, "onnx", b"a later one").sizes["onnx"] == len(unstored)
    assert service.download(model_id, "onnx") == unstored
    onnx.checker.check_model(unstored)


def test_rows_a_data_set_csv_and_evaluate_all_agree(service, model, penguins, rows):
    by_rows = service.predict(model, rows=rows, keep=["species"])
    assert service.predict(model, dataset_id=penguins, keep=["species"]) == by_rows
    table = as_csv(service, model, dataset_id=penguins, keep=["species"])
    assert [float(row["probability_Gentoo"]) for row in table] == [
        row["probabilities"]["Gentoo"] for row in by_rows
    ]
    accuracy = np.mean([row["label"] == row["species"] for row in table])
    assert service.evaluate(model, penguins)["accuracy"] == pytest.approx(accuracy)
    assert accuracy > 0.95


def test_a_large_data_set_is_streamed_whole_and_in_order(service):
    table = wave(45_000) | {"value": np.arange(45_000)}
    dataset = service.upload(table)["id"]
    model = service.train(dataset_id=dataset, target="y", ignore=["value"], **SMALL)["model_id"]
    predictions = service.predict(model, dataset_id=dataset, keep=["value"])
    assert [row["kept_value"] for row in predictions] == list(range(45_000))
    spread = service.get(f"/v1/datasets/{dataset}/preview", limit=9, spread=True)["rows"]
    assert [row["value"] for row in spread] == list(range(0, 45_000, 5000))
    streamed = as_csv(service, model, dataset_id=dataset, keep=["value"])
    assert [float(row["value"]) for row in streamed] == [row["value"] for row in predictions]
    rmse = np.sqrt(np.mean((table["y"] - [row["value"] for row in predictions]) ** 2))
    assert service.evaluate(model, dataset)["rmse"] == pytest.approx(rmse)


def test_kept_ids_come_back_as_they_were_written(service, price_spec):
    model = service.train(**price_spec)["model_id"]
    ids = {
        "tag": [f"{row:03}" for row in range(30)],
        "account": [str(2**63 + row) for row in range(30)],
        "invoice": ["C536", *map(str, range(537, 566))],
    }
    lines = ["code,size,tag,account,invoice", *map(",".join, zip(*ids.values(), strict=True))]
    table = "\n2.00,3,".join(lines)
    for dataset in (service.upload(table), service.upload(table, model_id=model)):
        answer = as_csv(service, model, dataset_id=dataset["id"], keep=list(ids))
        assert {name: [row[name] for row in answer] for name in ids} == ids
        assert [float(row["value"]) for row in answer] == pytest.approx([30] * 30, abs=1)


def test_text_in_a_csv_answer_cannot_run_as_a_formula(service, model, rows):
    harmful = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1"]
    harmless = ["-12", "+1.5", "a=b", 'say "hi",\nthen go', "007"]
    table = as_csv(
        service, model, rows=[rows[0] | {"=id": text} for text in harmful + harmless], keep=["=id"]
    )
    assert [row["'=id"] for row in table] == [f"'{text}" for text in harmful] + harmless


def test_findings_come_in_the_body_or_with_csv_in_a_header(service, model, rows):
    path, request = f"/v1/models/{model}/predict", {"rows": [rows[0] | {"island": "Île\r\nNeuve\x7f"}]}
    (finding,) = service.post(path, request)["findings"]
    assert finding["code"] == "unseen_categories"
    assert "Île" in finding["detail"]
    response = service.http.post(path, json=request, headers={"Accept": "text/csv"})
    assert json.loads(response.headers["bolddriver-findings"]) == [finding]


def test_a_csv_answers_findings_cover_its_last_rows(service, model):
    header, *lines = PENGUINS.read_text().splitlines(keepends=True)
    usual = "".join(lines * 40)
    dataset_id = service.upload(header + usual + usual.replace("Dream", "Atlantis"))["id"]
    path = f"/v1/models/{model}/predict"
    response = service.http.post(path, json={"dataset_id": dataset_id}, headers={"Accept": "text/csv"})
    (finding,) = json.loads(response.headers["bolddriver-findings"])
    assert (finding["code"], finding["column"]) == ("many_unseen_categories", "island")


def test_a_wrong_prediction_request_names_the_place(service, model, penguins, rows):
    def pointer(**request):
        return refused(service.http.post(f"/v1/models/{model}/predict", json=request), 422)["errors"][0][
            "pointer"
        ]

    without_island = {name: value for name, value in rows[0].items() if name != "island"}
    assert pointer(rows=[rows[0], without_island]) == "/rows/1/island"
    assert pointer(rows=[rows[0] | {"body_mass_g": "heavy"}]) == "/rows/0/body_mass_g"
    assert pointer(rows=rows[:1], keep=["id"]) == "/keep/0"
    assert pointer(dataset_id=penguins, keep=["year", "id"]) == "/keep/1"
    assert pointer(dataset_id=service.upload("a,b\n1,2\n3,4\n")["id"]) == "/dataset_id"
    assert pointer(rows=rows[:1], dataset_id=penguins) == pointer() == ""


def test_other_files_are_read_by_the_column_types_of_the_training_table(service, price_spec):
    later = service.upload(prices(["1.50", "2.00"]))
    assert later["columns"][0]["type"] == "number"

    job = service.train(**price_spec, validation={"dataset_id": later["id"]})
    model = job["model_id"]
    assert job["result"]["metrics"]["validation"]["rmse"] < 1
    assert service.evaluate(model, later["id"])["rmse"] < 1
    first, second = service.predict(model, dataset_id=later["id"])[:2]
    assert (first["value"], second["value"]) == pytest.approx((10, 30), abs=1)
    assert service.upload(prices(["1.50", "2.00"]), model_id=model)["columns"][0]["type"] == "category"

    child = service.train(dataset_id=later["id"], target="price", init_from=model, epochs=0)
    assert child["result"]["metrics"]["train"]["rmse"] < 1
    assert service.get(f"/v1/datasets/{later['id']}") == later


def test_a_model_outlives_its_job_and_data_and_then_frees_its_files(service, price_spec):
    before = set(service.data_dir.glob("blobs/models/*"))
    dataset = service.upload(prices(["1.50", "2.00", "other"]), types={"code": "category"})["id"]
    job = service.train(**price_spec | {"dataset_id": dataset})
    succeeded(service.http.delete(f"/v1/jobs/{job['id']}"))
    succeeded(service.http.delete(f"/v1/datasets/{dataset}"))
    path, row = f"/v1/models/{job['model_id']}", {"code": "other", "size": 3}
    assert service.predict(job["model_id"], rows=[row])[0]["value"] == pytest.approx(20, abs=1)
    assert (
        refused(service.http.post(f"{path}/surfaces", json={}), 404)["errors"][0]["pointer"] == "/dataset_id"
    )

    succeeded(service.http.delete(path))
    refused(service.http.post(f"{path}/predict", json={"rows": [row]}), 404)
    assert set(service.data_dir.glob("blobs/models/*")) == before


def test_a_worker_computes_an_error_surface(service, price_spec):
    job = service.train(**price_spec)
    path = f"/v1/models/{job['model_id']}"
    refused(service.http.post(f"{path}/surfaces", json={"weights": [0, 10**6]}), 422)
    request = {"json": {"points": 5}, "headers": {"Idempotency-Key": "once"}}
    response, repeat = (service.http.post(f"{path}/surfaces", **request) for _ in range(2))
    assert (response.status_code, response.json()["id"]) == (202, repeat.json()["id"])
    surface = service.get(response.headers["location"], wait=60)
    assert surface["status"] == "succeeded", surface["error"]
    grid = np.array(surface["result"]["objective"])
    assert grid.shape == (5, 5)
    assert grid.argmin() == 12
    assert service.all(f"{path}/surfaces") == [surface]
    refused(service.http.get(f"/v1/jobs/{surface['id']}"), 404)

    succeeded(service.http.delete(path))
    refused(service.http.get(response.headers["location"]), 404)
    assert service.job(job["id"])["model_id"] is None
