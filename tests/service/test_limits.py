import gzip

import psutil
import pytest

from tests.harness import PENGUINS, Service, refused, said, succeeded
from tests.service.workloads import SMALL

LIMITS = {
    "max_upload_bytes": 100_000,
    "max_unpacked_bytes": 200_000,
    "max_rows": 1000,
    "max_columns": 20,
    "max_weights": 100_000,
    "max_epochs": 500,
    "max_job_memory_bytes": 2**31,
    "max_queued_jobs": 2,
    "max_json_bytes": 50_000,
}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("limited"), workers=0, **LIMITS) as service:
        yield service


@pytest.mark.parametrize(
    ("table", "filename"),
    [
        (b"a,b\n" + b"1,2\n" * 30_000, "bytes.csv"),
        (gzip.compress(b"a,b\n" + (b"1," + b"x" * 1000 + b"\n") * 900), "unpacked.csv.gz"),
        (b"a,b\n" + b"1,2\n" * 1001, "rows.csv"),
        (b",".join(b"c%d" % n for n in range(21)) + b"\n" + b",".join([b"1"] * 21), "columns.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_past_a_limit_is_a_413_and_leaves_nothing(limited, table, filename):
    before = set(limited.data_dir.glob("blobs/*/*"))
    refused(limited.try_upload(table, filename), 413, "too_large")
    assert set(limited.data_dir.glob("blobs/*/*")) == before
    assert not any(limited.data_dir.glob("scratch/*"))


def test_a_body_of_undeclared_length_is_cut_off_at_the_limit(limited):
    chunks = (b" " * 10_000 for _ in range(10))
    response = limited.http.post("/v1/jobs", content=chunks, headers={"Content-Type": "application/json"})
    assert "BOLDDRIVER_MAX_JSON_BYTES" in refused(response, 413)["detail"]


def test_a_small_body_cannot_swell_in_memory(service, penguin_job):
    path, headers = f"/v1/models/{penguin_job['model_id']}/predict", {"Content-Type": "application/json"}
    empty_rows = b'{"rows": [' + b"{}," * 5_000_000 + b"{}]}"
    refused(service.http.post(path, content=empty_rows, headers=headers), 413)
    refused(service.http.post(path, json=dict.fromkeys(map(str, range(1_000_000)), 0)), 422)
    refused(service.http.post("/v1/datasets", files=[("file", b"a\n1\n")] * 2), 400)


def test_jobs_past_a_limit_are_refused_until_there_is_room(limited):
    spec = {"dataset_id": limited.upload(PENGUINS)["id"], "target": "species", **SMALL}
    refused(limited.http.post("/v1/jobs", json=spec | {"epochs": 501}), 422)
    refused(limited.http.post("/v1/jobs", json=spec | {"network": {"hidden": [400, 400]}}), 422)

    first, _ = (limited.submit(**spec)["id"] for _ in range(2))
    assert "none is ready" in said(limited.job(first), "no_worker")
    response = limited.http.post("/v1/jobs", json=spec)
    refused(response, 429, "queue_full")
    assert response.headers["retry-after"]
    limited.post(f"/v1/jobs/{first}/cancel")
    limited.submit(**spec)
    assert 'bolddriver_jobs{kind="job",status="queued"} 2.0' in succeeded(limited.http.get("/metrics")).text


def test_estimated_memory_and_rows_in_a_prediction_are_limited(service, penguins, penguin_job):
    rows = service.get(f"/v1/datasets/{penguins}/preview", limit=4)["rows"]
    with Service(service.data_dir, workers=0, max_prediction_rows=3, max_job_memory_bytes=1000) as second:
        assert "memory" in refused(second.http.post("/v1/jobs", json=penguin_job["spec"]), 422)["detail"]
        assert len(second.predict(penguin_job["model_id"], rows=rows[:3])) == 3
        refused(second.http.post(f"/v1/models/{penguin_job['model_id']}/predict", json={"rows": rows}), 413)


@pytest.mark.slow
@pytest.mark.skipif(not psutil.LINUX, reason="It reads the peak from /proc.")
def test_the_api_stays_small_and_never_loads_tensorflow(service, penguins, penguin_job, tmp_path):
    """It has a process of its own, since the shared one's peak depends on which tests came before."""
    with Service(service.data_dir, workers=0) as fresh:
        fresh.predict(penguin_job["model_id"], dataset_id=penguins)
        succeeded(fresh.http.get(f"/v1/models/{penguin_job['model_id']}/download"))
        # Larger than the API may ever be. It is no table, so it is refused, but only once it has all arrived.
        with (tmp_path / "zeros.parquet").open("wb") as file:
            file.truncate(450 * 2**20)
        refused(fresh.try_upload(tmp_path / "zeros.parquet"), 422)

        api = psutil.Process(fresh.process.pid)
        assert not any("tensorflow" in library.path for library in api.memory_maps())
        with open(f"/proc/{api.pid}/status") as status:  # noqa: PTH123
            peak_kib = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    assert peak_kib < 400 * 1024
