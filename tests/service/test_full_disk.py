"""The whole data directory is on a disk that fills up, the database included."""

import json
import os
import shutil
from contextlib import closing, suppress

import pytest
from pydantic import BaseModel

from bolddriver_store.errors import NotFound, StorageFull
from bolddriver_store.records import Order, Progress, Worker
from bolddriver_store.schema import work
from bolddriver_store.settings import MiB, Settings
from bolddriver_store.store import Store
from tests.harness import Api, Command, Service, refused, succeeded, until
from tests.service.servers import free_ports, small_disk
from tests.service.workloads import ENDLESS, SMALL, reach, training, wave

pytestmark = pytest.mark.slow


class Nothing(BaseModel):
    pass


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path, megabytes=120) as mounted:
        yield mounted


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(MiB))


def free(disk):
    return shutil.disk_usage(disk).free


def test_deleting_works_again_and_again_and_readyz_says_when_the_disk_is_full(disk):
    with Service(disk, workers=0) as service:
        datasets = [service.upload(wave(50_000, seed))["id"] for seed in range(3)]
        queued = service.submit(dataset_id=datasets[0], target="y", **SMALL)["id"]
        fill(disk)
        assert service.post(f"/v1/jobs/{queued}/cancel")["status"] == "cancelled"
        succeeded(service.http.delete(f"/v1/jobs/{queued}"))
        for dataset in datasets[:2]:
            fill(disk)
            refused(service.http.get("/readyz"), 503, "storage_full")
            refused(service.try_upload(wave(50_000)), 507, "storage_full")
            succeeded(service.http.delete(f"/v1/datasets/{dataset}"))
            assert free(disk) > 2 * MiB
            service.get("/readyz")
        service.upload(wave(100))
        service.interrupt()

    fill(disk)
    (port,) = free_ports(1)
    with Command("serve", "--port", port, "--workers", 0, data_dir=disk) as restarted:
        until(lambda: "Serving at" in restarted.output or not restarted.family())
        api = Api(f"http://127.0.0.1:{port}")
        succeeded(api.http.delete(f"/v1/datasets/{datasets[2]}"))
        api.get("/readyz")


def test_a_running_job_can_be_cancelled_and_a_model_deleted(disk):
    with Service(disk, lease_seconds=4) as service:
        spec = {"dataset_id": service.upload(wave(300))["id"], "target": "y"}
        model = service.train(**spec, **SMALL)["model_id"]
        running = reach(service, service.submit(**spec, **ENDLESS)["id"], training)["id"]
        fill(disk)
        until(lambda: fill(disk) or service.job(running)["status"] != "running" or is_stuck(service, running))
        service.post(f"/v1/jobs/{running}/cancel")
        assert until(lambda: fill(disk) or service.job(running)["status"] == "cancelled")
        for path in (f"/v1/models/{model}", f"/v1/jobs/{running}", f"/v1/datasets/{spec['dataset_id']}"):
            fill(disk)
            succeeded(service.http.delete(path))
        until(lambda: not list(disk.glob("blobs/*/*")))


def is_stuck(service, job_id):
    """Whether its worker can no longer report."""
    epoch = service.job(job_id)["progress"]["epoch"]
    return service.get(f"/v1/jobs/{job_id}", wait=1)["progress"]["epoch"] == epoch


def test_a_job_is_cancelled_and_deleted_after_another_program_has_taken_the_room_that_was_lent(disk):
    with closing(Store(Settings(data_dir=disk))) as store:
        store.set_up()
        job = store.lifecycle.submit(1, Order(kind="job", request=Nothing()))
        fill(disk)
        for _ in range(3):
            with pytest.raises(StorageFull), store.database.write(frees_room=True) as connection:
                fill(disk)
                connection.execute(work.update().values(status="cancelled"))
        store.lifecycle.delete(store.lifecycle.cancel(job))
        with pytest.raises(NotFound):
            store.work.get(1, "job", job.id)


def test_a_history_far_larger_than_the_reserve_is_deleted_and_its_room_comes_back(disk):
    with closing(Store(Settings(data_dir=disk))) as store:
        store.set_up()
        store.lifecycle.submit(1, Order(kind="job", request=Nothing()))
        claim = store.lifecycle.claim(Worker("a", "here", 1, "cpu", "cpu", None, None, 0))
        entry = json.dumps({"noise": os.urandom(150).hex()}).encode()
        for epoch in range(0, 100_000, 50):
            store.lifecycle.report(claim, Progress("train", {}, [], epoch, [entry] * 50))
        store.lifecycle.succeed(claim, Nothing())
        fill(disk)
        store.lifecycle.delete(store.work.get(1, "job", claim.id))
        assert store.work.history(claim.id, 0, 10) == []
        store.check_writable()
