"""However a job is stopped, paused, resumed and killed, its model is a trained one."""

import random
import time
from contextlib import suppress

import psutil
import pytest

from tests.harness import ENDED, Service, until
from tests.service.gates import PHASES, Gates
from tests.service.workloads import ENDLESS, reach, wave


@pytest.fixture(scope="module")
def gated(tmp_path_factory):
    """It checkpoints only when it must, and forgives any number of crashes."""
    gates = Gates(tmp_path_factory.mktemp("gates"))
    settings = {"checkpoint_seconds": 600, "max_crashes": 100}
    with Service(tmp_path_factory.mktemp("stopping"), env=gates.env, **settings) as service:
        spec = {"dataset_id": service.upload(wave(200))["id"], "target": "y", **ENDLESS}
        yield service, gates, spec


def held_in(phase, gated):
    service, gates, spec = gated
    gates.hold(phase, "train")
    return reach(
        service,
        service.submit(**spec)["id"],
        lambda job: job["phase"] == phase and (phase != "train" or job["progress"]["epoch"]),
    )


@pytest.mark.parametrize("phase", ["prepare", "compile"])
@pytest.mark.slow
def test_a_stop_before_training_waits_for_the_first_epoch(gated, phase):
    service, gates, _ = gated
    job_id = held_in(phase, gated)["id"]
    service.post(f"/v1/jobs/{job_id}/stop")
    gates.open()
    job = service.wait(job_id)
    assert (job["status"], job["stop_reason"]) == ("succeeded", "stopped")
    assert job["result"]["best_epoch"] > 0


@pytest.mark.slow
def test_a_stopped_job_that_falls_back_on_no_checkpoint_trains_up_to_its_stop(gated):
    service, gates, spec = gated
    gates.hold("export")
    job_id = reach(service, service.submit(**spec)["id"], lambda job: job["progress"]["epoch"] > 500)["id"]
    stopped_at = service.post(f"/v1/jobs/{job_id}/stop")["progress"]["epoch"]
    reach(service, job_id, lambda job: job["phase"] == "export")
    service.post(f"/v1/jobs/{job_id}/pause")
    assert service.wait(job_id)["status"] == "paused"
    gates.open()
    service.post(f"/v1/jobs/{job_id}/resume")
    assert service.wait(job_id)["result"]["epochs_run"] >= stopped_at


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_no_order_of_requests_and_kills_gives_an_untrained_model_or_a_500(gated, seed):
    service, gates, _ = gated
    dice = random.Random(seed)
    phase = PHASES[seed % len(PHASES)]
    job_id = held_in("train" if phase == "export" else phase, gated)["id"]
    stopped_at = 1
    if phase == "export":
        gates.hold("export")
        stopped_at = service.post(f"/v1/jobs/{job_id}/stop")["progress"]["epoch"]
        reach(service, job_id, lambda job: job["phase"] == "export")

    def ask(action):
        response = service.http.post(f"/v1/jobs/{job_id}/{action}")
        assert response.status_code in (200, 409), response.text
        return response.json()

    for action in dice.choices(
        ["stop", "pause", "resume", "move", "kill", "cancel"], [6, 6, 8, 8, 1, 0.5], k=10
    ):
        if action == "move":
            gates.hold(dice.choice(PHASES), "train")
        elif action == "kill":
            for worker in service.running("bolddriver_worker"):
                with suppress(psutil.NoSuchProcess):  # An earlier kill may only now take effect.
                    worker.kill()
        elif "progress" in (answer := ask(action)) and action == "stop":
            stopped_at = max(1, answer["progress"]["epoch"])
        time.sleep(dice.choice([0, 0.1, 0.5]))

    def ended():
        job = service.job(job_id)
        if job["status"] == "paused":
            ask("resume")
        elif job["progress"]["epoch"] >= stopped_at:
            ask("stop")
        return job["status"] in ENDED and job

    gates.open()
    job = until(ended)
    assert job["status"] in ("succeeded", "cancelled"), job["error"]
    if job["status"] == "succeeded":
        assert job["result"]["best_epoch"] > 0
        assert job["result"]["epochs_run"] >= stopped_at
