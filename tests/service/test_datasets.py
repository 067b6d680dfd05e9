import gzip

import numpy as np
import pytest

from tests.harness import PENGUINS, refused, succeeded

CODES = "code,amount\n" + "".join(f"{10 + row % 3},{row / 2}\n" for row in range(30))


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


def test_deleting_frees_every_reading(service):
    before = set(service.data_dir.glob("blobs/datasets/*"))
    path = f"/v1/datasets/{service.upload(CODES)['id']}"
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
