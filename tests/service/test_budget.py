"""A `time_budget` through HTTP. Each budget is far longer than its test, or far too short."""

import io
import os
import signal

import numpy as np
import onnxruntime
import pytest

from tests.harness import Service, refused, succeeded, until
from tests.service.workloads import SMALL, reach, wave

TABLE = wave(300)
QUICK = {
    "target": "y",
    "network": {"hidden": [8]},
    "epochs": 5,
    "validation": {"folds": 2},
    "time_budget": 3600,
}


def reach_round(service, job_id, number):
    def has_reached(job):
        after = max(job["progress"]["epoch"] - 1, 0)
        return any(
            each["round"] >= number for each in service.all(f"/v1/jobs/{job_id}/history", cursor=after)
        )

    return reach(service, job_id, has_reached)


def busy(service):
    return sum(worker["busy"] for worker in service.get("/v1/workers")["data"])


def test_a_budget_that_is_too_short_gives_a_model_and_a_warning(service, penguins):
    job = service.train(
        dataset_id=penguins, target="body_mass_g", **SMALL | {"epochs": 10**6}, time_budget=0.001
    )
    assert (job["stop_reason"], job["result"]["candidates_tried"]) == ("time_budget", 1)
    assert "short_budget" in [finding["code"] for finding in job["findings"]]
    assert job["result"]["best_epoch"] > 0
    assert job["progress"]["seconds"] > job["timings"]["train"] > 0


def test_a_budget_is_refused_where_it_has_no_meaning(service, penguins):
    spec = {"dataset_id": penguins, "target": "species", "time_budget": 5}
    sweep = {"base": spec, "search": {"type": "grid", "space": {"seed": [0, 1]}}}
    for path, body, pointer in (
        ("jobs", spec | {"time_budget": 0}, "/time_budget"),
        ("jobs", spec | {"validation": None}, "/time_budget"),
        ("jobs", spec | {"vary": ["target"]}, "/vary/0"),
        ("sweeps", sweep, "/base/time_budget"),
    ):
        assert refused(service.http.post(f"/v1/{path}", json=body), 422)["errors"][0]["pointer"] == pointer


@pytest.mark.slow
def test_a_stopped_search_on_rows_in_time_is_still_refitted(service):
    dataset = service.upload(TABLE | {"day": np.arange(300)})["id"]
    spec = QUICK | {"dataset_id": dataset, "validation": {"order_by": "day"}, "vary": []}
    job_id = reach_round(service, service.submit(**spec)["id"], 1)["id"]
    job = service.wait(service.post(f"/v1/jobs/{job_id}/stop")["id"])
    assert (job["stop_reason"], job["result"]["metrics"]["train"]["rows"]) == ("stopped", 300)


@pytest.mark.slow
def test_a_budget_outlasts_a_pause_and_a_crash(tmp_path):
    with Service(tmp_path, checkpoint_seconds=0.5) as service:
        dataset = service.upload(TABLE)["id"]
        job_id = service.submit(dataset_id=dataset, **QUICK, vary=["epochs", "optimizer.learning_rate"])["id"]
        reach_round(service, job_id, 3)

        service.post(f"/v1/jobs/{job_id}/pause")
        paused = service.wait(job_id)
        until(lambda: not busy(service), 120)
        assert service.job(job_id)["progress"] == paused["progress"]
        service.post(f"/v1/jobs/{job_id}/resume")
        used = reach(service, job_id, lambda job: job["progress"]["epoch"] > paused["progress"]["epoch"])
        assert used["progress"]["seconds"] > paused["progress"]["seconds"]

        for worker in service.get("/v1/workers")["data"]:
            os.kill(worker["pid"], signal.SIGKILL)
        again = reach(
            service, job_id, lambda job: job["attempt"] > used["attempt"] and job["phase"] == "train"
        )
        assert again["progress"]["seconds"] > used["progress"]["seconds"]

        job = service.wait(service.post(f"/v1/jobs/{job_id}/stop")["id"])
        assert (job["status"], job["stop_reason"]) == ("succeeded", "stopped")
        history = service.history(job_id)
        assert [entry["epoch"] for entry in history] == list(range(1, job["result"]["epochs_run"] + 1))
        first = next(entry["blend_score"] for entry in history if "blend_score" in entry)
        assert job["result"]["metrics"]["validation"]["rmse"] < first
        assert len(job["result"]["candidates"]) > 1

        model = job["model_id"]
        served = [each["value"] for each in service.predict(model, dataset_id=dataset)]
        session = onnxruntime.InferenceSession(service.download(model, "onnx"))
        np.testing.assert_allclose(session.run(None, {"x": TABLE["x"]})[0][:, 0], served, atol=1e-4)
        assert len(service.get(f"/v1/models/{model}/held_out")["predictions"]) == 300
        assert len(np.load(io.BytesIO(service.download(model, "npz")))["kernel_0"]) == 40

        succeeded(service.http.delete(f"/v1/jobs/{job_id}"))
        until(lambda: not busy(service) and not [*service.data_dir.glob("blobs/checkpoints/*")], 120)
