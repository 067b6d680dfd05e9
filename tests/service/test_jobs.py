import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.harness import PENGUINS, refused, said, succeeded
from tests.service.workloads import ENDLESS, SMALL, reach, training


@pytest.fixture
def small(penguins):
    return {"dataset_id": penguins, "target": "species", **SMALL}


@pytest.fixture
def endless(service, penguins):
    """A job that keeps the only worker busy."""
    job_id = service.submit(dataset_id=penguins, target="species", **ENDLESS)["id"]
    try:
        yield reach(service, job_id, training)["id"]
    finally:
        service.http.post(f"/v1/jobs/{job_id}/cancel")


def events(service, job_id, headers=None):
    text = succeeded(service.http.get(f"/v1/jobs/{job_id}/events", headers=headers)).text
    blocks = (block for block in text.split("\n\n") if block.startswith("event"))
    return [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]


def test_a_job_runs_from_its_202_to_a_model(service, small):
    response = service.http.post("/v1/jobs", json=small)
    assert (response.status_code, response.json()["status"]) == (202, "queued")
    job = service.get(response.headers["location"], wait=60)
    assert (job["status"], job["stop_reason"], job["attempt"]) == ("succeeded", "max_epochs", 1)
    assert job["progress"] == {"epoch": 20, "epochs": 20}
    assert job["result"]["metrics"]["validation"]["accuracy"] > 0.9
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["timings"].keys() == {"queued", "prepare", "compile", "train", "export"}
    assert min(job["timings"]["prepare"], job["timings"]["train"], job["timings"]["export"]) > 0
    assert job["device"]
    assert service.get(f"/v1/models/{job['model_id']}")["job_id"] == job["id"]
    assert any(entry.get("job_id") == job["id"] for entry in service.log)


def test_posting_the_resolved_spec_gives_the_same_weights(service, penguin_job):
    again = service.train(**penguin_job["spec"])
    assert again["spec"] == penguin_job["spec"]
    np.testing.assert_equal(service.weights(again["model_id"]), service.weights(penguin_job["model_id"]))


def test_validate_only_resolves_and_queues_nothing(service, small):
    before = service.get("/v1/jobs")
    response = service.http.post("/v1/jobs?validate_only=true", json=small)
    assert response.status_code == 200
    assert response.json()["spec"]["task"] == "classification"
    assert response.json().keys() == {"spec", "findings"}
    assert service.get("/v1/jobs") == before


@pytest.mark.parametrize(
    ("change", "pointer"),
    [
        ({"optimizer": {"type": "sgd", "momentum": 2}}, "/optimizer/momentum"),
        ({"optimizer": {"type": "sgd", "learning_rate": float("nan")}}, "/optimizer/learning_rate"),
        ({"optimizer": {"type": "magic"}}, "/optimizer/type"),
        ({"callbacks": [{"type": "bold_driver"}, {"type": "time_limit"}]}, "/callbacks/1/seconds"),
        ({"network": {"hidden": [4, 0]}}, "/network/hidden/1"),
        ({"batch_size": "half"}, "/batch_size"),
        ({"epoch/s": 3}, "/epoch~1s"),
        ({"target": "speceis"}, "/target"),
        ({"name": "\ud800"}, ""),
    ],
)
def test_a_wrong_spec_is_refused_at_its_field_before_it_is_queued(service, small, change, pointer):
    before = service.get("/v1/jobs")
    body, headers = json.dumps(small | change), {"Content-Type": "application/json"}
    problem = refused(service.http.post("/v1/jobs", content=body, headers=headers), 422)
    assert [fault["pointer"] for fault in problem["errors"]] == [pointer]
    assert service.get("/v1/jobs") == before


def test_an_id_that_names_nothing_is_a_404_at_its_field(service, small):
    post = service.http.post
    sweep = {"base": small | {"dataset_id": "ds_0"}, "search": {"type": "grid", "space": {"seed": [0]}}}
    answers = {
        "/dataset_id": post("/v1/jobs", json=small | {"dataset_id": "ds_\x00"}),
        "/validation/dataset_id": post("/v1/jobs", json=small | {"validation": {"dataset_id": "ds_0"}}),
        "/init_from": post("/v1/jobs", json=small | {"init_from": "mdl_0"}),
        "/base/dataset_id": post("/v1/sweeps", json=sweep),
        "/model_id": service.try_upload("a,b\n1,2\n", model_id="mdl_0"),
    }
    for pointer, answer in answers.items():
        assert [fault["pointer"] for fault in refused(answer, 404, "unknown_id")["errors"]] == [pointer]


def test_a_misspelt_parameter_or_media_type_is_refused(service, small):
    assert "validate_only" in refused(service.http.post("/v1/jobs?validate=1", json=small), 422)["detail"]
    assert "application/json" in refused(service.http.post("/v1/jobs", data=small), 415)["detail"]
    refused(service.http.get("/v1/jobs/job_0?wait=61"), 422)
    refused(service.http.get("/v1/job"), 404)
    refused(service.http.put("/v1/jobs"), 405)


def test_a_run_that_blows_up_fails_and_the_worker_takes_the_next(service, small):
    wild = small | {"target": "body_mass_g", "optimizer": {"type": "sgd", "learning_rate": 1e6}}
    job = service.wait(service.submit(**wild)["id"])
    assert (job["status"], job["error"]["code"], job["model_id"]) == ("failed", "diverged", None)
    assert job["id"] in [each["id"] for each in service.get("/v1/jobs", status="failed")["data"]]
    assert job["id"] not in [each["id"] for each in service.get("/v1/jobs", status="succeeded")["data"]]
    assert "NaN" not in service.http.get(f"/v1/jobs/{job['id']}/history").text
    service.train(**small)


@pytest.mark.slow
def test_a_long_history_is_whole_by_pages_and_by_events(service, small):
    steady = {"optimizer": {"type": "sgd", "learning_rate": 1e-3}, "epochs": 25_000}
    job_id = service.submit(**small | steady)["id"]
    *before, last = events(service, job_id)
    history = service.history(job_id)
    assert [entry["epoch"] for entry in history] == list(range(1, 25_001))
    assert service.all(f"/v1/jobs/{job_id}/history", limit=777) == history

    streamed = [event for event in before if event["event"] == "epoch"]
    assert [json.loads(event["data"]) for event in streamed] == history
    assert [int(event["id"]) for event in streamed] == list(range(1, 25_001))
    assert (last["event"], json.loads(last["data"])) == ("status", service.job(job_id))
    resumed = events(service, job_id, {"Last-Event-ID": "24998"})
    assert [event.get("id") for event in resumed] == ["24999", "25000", None]


def test_wait_gives_up_and_cancel_ends_a_running_job(service, endless, small):
    assert service.get(f"/v1/jobs/{endless}", wait=0.2)["status"] == "running"
    assert [worker["busy"] for worker in service.get("/v1/workers")["data"]] == [True]
    refused(service.http.delete(f"/v1/jobs/{endless}"), 409, "conflict")
    refused(service.http.post(f"/v1/jobs/{endless}/resume"), 409)

    assert service.post(f"/v1/jobs/{endless}/cancel")["status"] == "cancelling"
    job = service.wait(endless)
    assert (job["status"], job["model_id"]) == ("cancelled", None)
    for action in ("cancel", "stop", "pause", "resume"):
        refused(service.http.post(f"/v1/jobs/{endless}/{action}"), 409)
    service.train(**small)


@pytest.mark.parametrize("paused", [False, True])
def test_stop_keeps_the_model_so_far(service, endless, paused):
    if paused:
        reach(service, endless, lambda job: job["checkpoint_epoch"])
        service.post(f"/v1/jobs/{endless}/pause")
        assert service.wait(endless)["status"] == "paused"
    service.post(f"/v1/jobs/{endless}/stop")
    job = service.wait(endless)
    assert (job["status"], job["stop_reason"]) == ("succeeded", "stopped")
    assert job["result"]["epochs_run"] == job["progress"]["epoch"] == len(service.history(endless)) > 0


def test_a_queued_job_can_be_paused_or_cancelled_and_protects_its_data(service, endless, small):
    dataset = service.upload(PENGUINS)["id"]
    job_id = service.submit(**small | {"dataset_id": dataset})["id"]
    refused(service.http.post(f"/v1/jobs/{job_id}/stop"), 409)
    assert service.post(f"/v1/jobs/{job_id}/pause")["status"] == "paused"
    assert job_id in refused(service.http.delete(f"/v1/datasets/{dataset}"), 409)["detail"]
    assert service.post(f"/v1/jobs/{job_id}/resume")["status"] == "queued"
    assert service.post(f"/v1/jobs/{job_id}/cancel")["status"] == "cancelled"
    succeeded(service.http.delete(f"/v1/datasets/{dataset}"))
    succeeded(service.http.delete(f"/v1/jobs/{job_id}"))
    refused(service.http.get(f"/v1/jobs/{job_id}"), 404)


def test_a_queued_job_keeps_the_column_types_that_it_was_posted_with(service, endless, small):
    dataset = service.upload(PENGUINS)["id"]
    job_id = service.submit(**small | {"dataset_id": dataset})["id"]
    succeeded(service.http.patch(f"/v1/datasets/{dataset}", json={"types": {"year": "category"}}))
    service.post(f"/v1/jobs/{endless}/cancel")
    inputs = service.get(f"/v1/models/{service.wait(job_id)['model_id']}")["inputs"]
    assert {entry["column"]: entry["type"] for entry in inputs}["year"] == "number"


def test_a_job_for_another_device_says_what_it_waits_for(service, small):
    other = {"cpu": "gpu", "gpu": "cpu"}[service.get("/v1/workers")["data"][0]["device"]]
    job_id = service.submit(**small, device=other)["id"]
    service.train(**small)
    job = service.job(job_id)
    assert job["status"] == "queued"
    assert f"{other.upper()} worker" in said(job, "no_worker")
    service.post(f"/v1/jobs/{job_id}/cancel")


def test_an_idempotency_key_makes_one_job_however_it_is_raced(service, small):
    spec = small | {"dataset_id": service.upload(PENGUINS)["id"]}
    headers = {"Idempotency-Key": str(uuid.uuid4())}

    def post(body):
        return service.http.post("/v1/jobs", json=body, headers=headers)

    with ThreadPoolExecutor(8) as pool:
        (job_id,) = {succeeded(response).json()["id"] for response in pool.map(post, [spec] * 8)}
    refused(post(spec | {"seed": 1}), 422, "idempotency_key_reused")
    service.wait(job_id)
    succeeded(service.http.delete(f"/v1/datasets/{spec['dataset_id']}"))
    assert post(dict(reversed(spec.items()))).json()["id"] == job_id


def test_a_queued_job_protects_the_model_that_it_goes_on_from(service, small):
    parent = service.train(**small)["model_id"]
    job_id = service.submit(**small | {"init_from": parent} | ENDLESS)["id"]
    try:
        assert job_id in refused(service.http.delete(f"/v1/models/{parent}"), 409)["detail"]
        reach(service, job_id, training)
    finally:
        service.post(f"/v1/jobs/{job_id}/stop")
    child = service.wait(job_id)["model_id"]
    succeeded(service.http.delete(f"/v1/models/{parent}"))
    assert service.evaluate(child, small["dataset_id"])["accuracy"] > 0.9


def test_a_job_keeps_its_request_as_it_was_posted(penguins, penguin_job):
    posted = {"dataset_id": penguins, "target": "species", "network": {"type": "mlp", "hidden": [8]}}
    assert penguin_job["request"] == posted
    assert not penguin_job["stopping"]
