import gzip
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.harness import PENGUINS, refused, succeeded, until

CODES = "code,amount\n" + "".join(f"{10 + row % 3},{row / 2}\n" for row in range(30))


def unshared():
    """Gives a table whose files no other upload shares."""
    return f"{CODES}10,0.{time.time_ns()}\n"


def types_of(dataset):
    return {column["name"]: column["type"] for column in dataset["columns"]}


def test_an_upload_is_described_and_can_be_fetched_again(service):
    response = service.try_upload(PENGUINS, name="Pingüinos")
    dataset = response.json()
    assert response.status_code == 201
    assert dataset["id"].startswith("ds_")
    assert (dataset["name"], dataset["rows"], dataset["size"]) == ("Pingüinos", 344, PENGUINS.stat().st_size)
    assert types_of(dataset)["species"] == "category"
    assert dataset["created_at"].endswith("Z")
    assert service.get(response.headers["location"]) == dataset


def test_the_files_name_tells_its_format_and_names_the_data_set(service):
    dataset = service.upload(gzip.compress(CODES.encode()), "codes.csv.gz")
    assert (dataset["name"], dataset["rows"]) == ("codes.csv.gz", 30)
    arrays = service.upload({"x": np.zeros((5, 2, 3)), "y": np.arange(5)})
    assert arrays["columns"][0]["shape"] == [2, 3]


def test_reading_options_reach_the_reader(service):
    dataset = service.upload(
        "1;2,5\n3;4,5\n", header=False, delimiter=";", decimal=",", types={"column_1": "category"}
    )
    assert types_of(dataset) == {"column_1": "category", "column_2": "number"}
    assert service.get(f"/v1/datasets/{dataset['id']}/preview")["rows"][1] == {
        "column_1": "3",
        "column_2": 4.5,
    }


@pytest.mark.parametrize(
    ("table", "options", "pointer"),
    [
        ("", {}, "/file"),
        ("a,a\n1,2\n3,4\n", {}, "/file"),
        (CODES, {"types": "code=category"}, "/types"),
        (CODES, {"types": {"code": "integer"}}, "/types"),
        (CODES, {"types": {"cod": "category"}}, "/types"),
        (CODES, {"encoding": "klingon"}, "/encoding"),
        (CODES, {"delimeter": ","}, "/delimeter"),
    ],
)
def test_a_bad_upload_names_its_cause_and_leaves_nothing(service, table, options, pointer):
    before = set(service.data_dir.glob("blobs/datasets/*"))
    problem = refused(service.try_upload(table, **options), 422)
    assert problem["errors"][0]["pointer"] == pointer
    assert set(service.data_dir.glob("blobs/datasets/*")) == before
    assert not any(service.data_dir.glob("scratch/*/upload"))


def test_a_preview_shows_the_first_rows_with_gaps_as_null(service, penguins):
    preview = service.get(f"/v1/datasets/{penguins}/preview", limit=4)
    assert preview["columns"][:2] == ["species", "island"]
    assert [row["bill_length_mm"] for row in preview["rows"]] == [39.1, 39.5, 40.3, None]


def test_a_type_can_be_overridden_from_the_uploaded_bytes_and_taken_back(service):
    path = service.try_upload("dose,y\n1.50,1\n2.00,2\n3.25,3\n").headers["location"]
    changed = succeeded(
        service.http.patch(path, json={"name": "doses", "types": {"dose": "category"}})
    ).json()
    assert (changed["name"], types_of(changed)["dose"]) == ("doses", "category")
    assert service.get(path) == changed
    assert service.get(f"{path}/preview")["rows"][0]["dose"] == "1.50"

    refused(service.http.patch(path, json={"types": {"dosage": "number"}}), 422)
    assert service.get(path) == changed
    assert types_of(service.http.patch(path, json={"types": {"dose": None}}).json())["dose"] == "number"


def test_reading_options_can_be_changed_and_taken_back(service):
    path = service.try_upload(CODES).headers["location"]
    assert succeeded(service.http.patch(path, json={"header": False})).json()["rows"] == 31
    assert succeeded(service.http.patch(path, json={"name": "codes"})).json()["rows"] == 31
    assert succeeded(service.http.patch(path, json={"header": None})).json()["rows"] == 30
    refused(service.http.patch(path, json={"encoding": "klingon"}), 422)


def test_changes_at_the_same_time_all_take_effect_and_leave_one_table(service):
    def tables():
        return set(service.data_dir.glob("blobs/datasets/*/table"))

    others = tables()
    path = service.try_upload(unshared()).headers["location"]
    changes = [{"types": {"code": "category"}}, {"types": {"amount": "category"}}, {"name": "codes"}]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda change: succeeded(service.http.patch(path, json=change)), changes))
    dataset = service.get(path)
    assert (dataset["name"], set(types_of(dataset).values())) == ("codes", {"category"})
    until(lambda: len(tables() - others) == 1, 10)


@pytest.mark.parametrize("delay", [0, 0.005, 0.02, 0.1])
def test_a_delete_during_a_change_leaves_nothing_and_is_no_fault(service, delay):
    before = set(service.data_dir.glob("blobs/datasets/*"))
    path = service.try_upload(CODES + "10,1\n" * 50_000).headers["location"]
    with ThreadPoolExecutor() as pool:
        change = pool.submit(service.http.patch, path, json={"types": {"code": "category"}})
        time.sleep(delay)
        assert service.http.delete(path).status_code == 204
    assert change.result().status_code in (200, 404)
    until(lambda: set(service.data_dir.glob("blobs/datasets/*")) <= before, 10)


def test_a_table_that_a_job_needs_outlasts_a_change_until_the_job_ends(service):
    dataset_id = service.upload(unshared())["id"]
    waiting = service.submit(dataset_id=dataset_id, target="amount", device="gpu")["id"]
    before = set(service.data_dir.glob("blobs/datasets/*/table"))
    succeeded(service.http.patch(f"/v1/datasets/{dataset_id}", json={"types": {"code": "category"}}))
    assert before < set(service.data_dir.glob("blobs/datasets/*/table"))
    service.post(f"/v1/jobs/{waiting}/cancel")
    until(lambda: len(set(service.data_dir.glob("blobs/datasets/*/table"))) == len(before), 10)


def test_deleting_frees_every_reading(service):
    before = set(service.data_dir.glob("blobs/datasets/*"))
    path = f"/v1/datasets/{service.upload(unshared())['id']}"
    succeeded(service.http.patch(path, json={"types": {"code": "category"}}))
    assert service.http.delete(path).status_code == 204
    refused(service.http.get(path), 404, "not_found")
    assert set(service.data_dir.glob("blobs/datasets/*")) == before


def test_a_list_pages_newest_first(service):
    ids = [service.upload(CODES)["id"] for _ in range(3)]
    first = service.get("/v1/datasets", limit=2)
    second = service.get("/v1/datasets", limit=2, cursor=first["next_cursor"])
    assert first["has_more"]
    assert [dataset["id"] for dataset in first["data"] + second["data"]][:3] == ids[::-1]
    assert service.all("/v1/datasets", limit=2) == service.get("/v1/datasets", limit=1000)["data"]
