"""Whatever dies, a job ends once, with the history and the weights of a run that nothing disturbed."""

import os
import signal
import sqlite3
import time
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
import pytest
import redis

from bolddriver_store.broker import Broker
from bolddriver_store.settings import Settings
from tests.harness import is_alive, refused, until
from tests.service.gates import Gates
from tests.service.servers import small_disk
from tests.service.workloads import ENDLESS, SMALL, reach, training, wave

QUICK_RECOVERY = {"lease_seconds": 4, "checkpoint_seconds": 0.3}

# Each has state beyond its weights, and steps enough to be held at the gate three times.
SPECS = {
    "mlp": {
        "network": {"type": "mlp", "hidden": [8, 8]},
        "optimizer": {"type": "adam"},
        "regularization": {"dropout": 0.1},
        "callbacks": [{"type": "early_stopping", "patience": 10_000}],
        "batch_size": 16,
        "epochs": 100,
    },
    "cascade": {"network": {"type": "cascade", "max_units": 2}, "validation": None},
    "ensemble": {
        "network": {"type": "tabular", "hidden": [8]},
        "validation": {"folds": 3},
        "callbacks": [],
        "batch_size": 16,
        "epochs": 40,
    },
}
TABLE = wave(3000)

pytestmark = pytest.mark.slow


def outcome(api, job):
    history = [entry | {"seconds": None} for entry in api.history(job["id"])]
    return job["result"], history, api.weights(job["model_id"])


@pytest.fixture(scope="session")
def undisturbed(service):
    dataset = service.upload(TABLE)["id"]
    return cache(lambda name: outcome(service, service.train(dataset_id=dataset, target="y", **SPECS[name])))


class Cluster:
    """An API and a worker, as two commands."""

    def __init__(self, setup, undisturbed):
        self.setup = setup
        self._undisturbed = undisturbed
        self._stack = ExitStack()
        self.gates = Gates(Path(self._stack.enter_context(TemporaryDirectory())))
        self.api = self.worker = None

    def __enter__(self):
        self.revive()
        self.dataset = self.api.upload(TABLE)["id"]
        return self

    def __exit__(self, *error):
        self._stack.__exit__(*error)

    def revive(self):
        if not (self.worker and self.worker.family()):
            self.worker = self.start_worker()
        if not (self.api and self.api.family()):
            self.api = self._stack.enter_context(self.setup.serve(workers=0, **QUICK_RECOVERY))

    def start_worker(self, **settings):
        env = self.gates.env | (self.setup.s3.env if self.setup.s3 else {})
        return self._stack.enter_context(self.setup.start("worker", env=env, **QUICK_RECOVERY | settings))

    def trainer(self):
        """The process that trains, below the command that supervises it."""
        return self.worker.family()[1]

    def submit(self, name="mlp"):
        self._undisturbed(name)
        return self.api.submit(dataset_id=self.dataset, target="y", **SPECS[name])["id"]

    def midway(self, name="mlp"):
        self.gates.hold("train")
        return reach(self.api, self.submit(name), lambda job: job["checkpoint_epoch"])["id"]

    def exporting(self):
        self.gates.hold("export")
        return reach(self.api, self.submit(), lambda job: job["phase"] == "export")["id"]

    def check(self, job_id, name="mlp"):
        self.gates.open()
        job = self.api.wait(job_id)
        assert job["status"] == "succeeded", job["error"]
        result, history, weights = outcome(self.api, job)
        expected_result, expected_history, expected_weights = self._undisturbed(name)
        assert [entry["epoch"] for entry in history] == list(range(1, result["epochs_run"] + 1))
        assert (result, history) == (expected_result, expected_history)
        np.testing.assert_equal(weights, expected_weights)
        assert [model["job_id"] for model in self.api.all("/v1/models")].count(job_id) == 1
        return job

    def resumed_at(self, job_id):
        """The epoch at which the latest attempt began."""
        starts = (entry for entry in self.worker.log if entry.get("job_id") == job_id)
        return [
            int(entry["message"].split()[-1]) for entry in starts if entry["message"].startswith("Started")
        ][-1]


@pytest.fixture(scope="module")
def spare_clusters(new_setup):
    clusters = []
    yield clusters
    for cluster in clusters:
        cluster.__exit__(None, None, None)


@pytest.fixture
def cluster(request, spare_clusters, new_setup, undisturbed):
    """Only a test that has passed hands its processes on to the next."""
    cluster = spare_clusters.pop() if spare_clusters else Cluster(new_setup(), undisturbed).__enter__()
    cluster.revive()
    failures = request.session.testsfailed
    yield cluster
    cluster.gates.open()
    if request.session.testsfailed == failures:
        spare_clusters.append(cluster)
    else:
        print(cluster.api.output[-5000:], cluster.worker.output[-10_000:])
        cluster.__exit__(None, None, None)


def only_scaled_out(test):
    return pytest.mark.parametrize("new_setup", ["scaled_out"], indirect=True)(test)


def only_embedded(test):
    return pytest.mark.parametrize("new_setup", ["embedded"], indirect=True)(test)


def test_a_worker_is_killed_mid_epoch_and_again_mid_export(cluster):
    job_id = cluster.midway()
    cluster.trainer().kill()
    cluster.gates.hold("export")
    reach(cluster.api, job_id, lambda job: (job["attempt"], job["phase"]) == (2, "export"))
    assert cluster.resumed_at(job_id) > 0
    cluster.trainer().kill()
    assert cluster.check(job_id)["attempt"] == 3


def test_everything_is_killed_mid_epoch_and_again_mid_export(cluster):
    job_id = cluster.midway()
    for then in (
        lambda job: (job["attempt"], job["phase"]) == (2, "export"),
        lambda job: job["attempt"] == 3,
    ):
        cluster.worker.kill()
        cluster.api.kill()
        cluster.gates.hold("export")
        cluster.revive()
        reach(cluster.api, job_id, then)
    cluster.check(job_id)
    assert cluster.resumed_at(job_id) > 0


def test_the_api_is_killed_mid_epoch_and_again_mid_export(cluster):
    for job_id in (start() for start in (cluster.midway, cluster.exporting)):
        cluster.api.kill()
        cluster.revive()
        cluster.check(job_id)


def freeze(cluster):
    """SQLite has one write lock, and a process frozen with it would hold up all others until it woke."""
    with ExitStack() as stack:
        if not cluster.setup.urls:
            database = stack.enter_context(
                closing(sqlite3.connect(cluster.setup.data_dir / "bolddriver.db", 60))
            )
            broker = stack.enter_context(closing(sqlite3.connect(cluster.setup.data_dir / "broker.db", 60)))
            database.execute("BEGIN IMMEDIATE")
            broker.execute("BEGIN IMMEDIATE")
        os.killpg(cluster.worker.process.pid, signal.SIGSTOP)
        until(lambda: all(each.status() == psutil.STATUS_STOPPED for each in cluster.worker.family()))


def test_a_worker_frozen_past_its_lease_changes_nothing_when_it_wakes(cluster):
    job_id, frozen = cluster.midway(), cluster.worker
    freeze(cluster)
    try:
        cluster.worker = cluster.start_worker()
        reach(cluster.api, job_id, lambda job: job["attempt"] == 2)
    finally:
        os.killpg(frozen.process.pid, signal.SIGCONT)
    until(lambda: "This attempt is over" in frozen.output)
    cluster.check(job_id)
    frozen.interrupt()


def test_sigterm_and_pause_hand_a_job_back_with_a_checkpoint(cluster):
    job_id = cluster.midway()
    family = cluster.worker.family()
    cluster.worker.process.terminate()
    assert cluster.worker.process.wait(30) == 0
    assert not any(map(is_alive, family))
    job = cluster.api.job(job_id)
    assert job["status"] == "queued"
    assert cluster.api.all("/v1/workers") == []

    cluster.revive()
    reach(cluster.api, job_id, lambda later: later["progress"]["epoch"] > job["checkpoint_epoch"])
    assert cluster.resumed_at(job_id) == job["checkpoint_epoch"]
    assert cluster.api.post(f"/v1/jobs/{job_id}/pause")["status"] == "pausing"
    paused = cluster.api.wait(job_id)
    assert paused["status"] == "paused"
    assert paused["progress"]["epoch"] == paused["checkpoint_epoch"] == len(cluster.api.history(job_id))
    cluster.api.post(f"/v1/jobs/{job_id}/resume")
    cluster.check(job_id)


def test_messages_delivered_many_times_start_a_job_once(cluster):
    with cluster.start_worker():
        until(lambda: len(cluster.api.all("/v1/workers")) == 2)
        broker = Broker(Settings(data_dir=cluster.setup.data_dir, **cluster.setup.urls))
        job_id = cluster.midway()
        for _ in range(10):
            broker.wake("auto")
            time.sleep(0.1)
        broker.close()
        assert cluster.check(job_id)["attempt"] == 1


@only_scaled_out
def test_redis_is_stopped_emptied_and_restarted(cluster):
    running = cluster.midway()
    cluster.setup.redis.crash()
    cluster.check(running)
    assert cluster.check(cluster.submit())["attempt"] == 1

    cluster.setup.redis.start()
    with closing(Broker(Settings(broker_url=cluster.setup.redis.url))) as broker:
        broker.wake("auto")
        client = redis.Redis.from_url(cluster.setup.redis.url)
        until(lambda: "cmdstat_lpush" in client.info("commandstats") and not client.llen("bolddriver.auto"))


@only_scaled_out
def test_postgresql_is_restarted(cluster):
    job_id = cluster.midway()
    cluster.setup.postgres.crash()
    try:
        for path in (f"/v1/jobs/{job_id}", "/readyz"):
            response = cluster.api.http.get(path)
            refused(response, 503, "unavailable")
            assert response.headers["retry-after"]
        cluster.api.get("/healthz")
        time.sleep(QUICK_RECOVERY["lease_seconds"] + 1)
    finally:
        cluster.setup.postgres.start()
    cluster.check(job_id)


@only_scaled_out
def test_s3_is_restarted(cluster):
    job_id = cluster.midway()
    cluster.setup.s3.crash()
    try:
        reach(cluster.api, job_id, lambda job: job["phase"] == "waiting_for_storage")
        refused(cluster.api.try_upload("a,b\n1,2\n3,4\n"), 503, "unavailable")
    finally:
        cluster.setup.s3.start()
    cluster.check(job_id)


def test_the_storage_fills_up(new_setup, undisturbed):
    """Embedded, the database and the broker are on the full disk too."""
    setup = new_setup()
    if setup.urls:
        setup.urls |= {
            "storage_url": setup.data_dir / "blobs",
            "broker_url": setup.redis.url.replace("/0", "/1"),
        }
    with small_disk(setup.data_dir) as disk, Cluster(setup, undisturbed) as cluster:
        job_id = cluster.midway()
        with (disk / "filler").open("wb", buffering=0) as filler:

            def full_and_noticed():
                with pytest.raises(OSError, match="No space"):
                    while True:
                        filler.write(bytes(2**20))
                return "storage is full" in cluster.worker.output

            until(full_and_noticed)
            refused(cluster.api.try_upload(wave(100_000)), 507, "storage_full")
        assert not cluster.api.job(job_id)["finished_at"]
        (disk / "filler").unlink()
        cluster.check(job_id)
        assert len(cluster.api.all("/v1/datasets")) == 1


@only_embedded
@pytest.mark.parametrize("name", ["cascade", "ensemble"])
def test_other_networks_resume_too(cluster, name):
    job_id = cluster.midway(name)
    cluster.trainer().kill()
    assert cluster.check(job_id, name)["attempt"] == 2
    assert cluster.resumed_at(job_id) > 0


def checkpoints(cluster):
    return [blob for blob in cluster.setup.blobs() if "/checkpoints/" in blob]


def test_a_sweep_survives_a_crash_with_the_same_scores_and_model(cluster, service):
    def start(api, dataset):
        base = {"dataset_id": dataset, "target": "y", **SPECS["mlp"], "epochs": 100}
        search = {"type": "grid", "space": {"optimizer.learning_rate": [0.0003, 0.001, 0.003, 0.01]}}
        return api.post("/v1/sweeps", {"base": base, "search": search})["id"]

    def result(api, sweep_id):
        sweep = api.wait(sweep_id)
        scores = [(trial["params"], trial["score"]) for trial in api.all(f"/v1/sweeps/{sweep_id}/trials")]
        return sweep["status"], scores, api.weights(sweep["model_id"])

    expected = result(service, start(service, service.upload(TABLE)["id"]))
    cluster.gates.hold("train")
    sweep_id = start(cluster.api, cluster.dataset)
    until(lambda: cluster.api.get(f"/v1/sweeps/{sweep_id}")["timings"]["train"] and checkpoints(cluster))
    cluster.trainer().kill()
    cluster.gates.open()
    np.testing.assert_equal(result(cluster.api, sweep_id), expected)
    assert any(entry.get("parent_id") == sweep_id and entry["attempt"] == 2 for entry in cluster.worker.log)


@only_embedded
def test_pause_and_cancel_do_not_wait_for_a_long_step(cluster):
    cluster.gates.hold("compile")
    job_id = cluster.submit()
    for action, status in (("pause", "paused"), ("cancel", "cancelled")):
        reach(cluster.api, job_id, lambda job: job["phase"] == "compile")
        trainer = cluster.trainer()
        cluster.api.post(f"/v1/jobs/{job_id}/{action}")
        job = cluster.api.wait(job_id)
        assert (job["status"], job["progress"]["epoch"]) == (status, 0)
        # The step is still running, and only the end of its process stops it.
        assert is_alive(trainer)
        until(lambda process=trainer: not is_alive(process))
        cluster.api.http.post(f"/v1/jobs/{job_id}/resume")


@only_embedded
def test_serve_restarts_its_worker_and_gives_up_on_a_job_that_keeps_killing_it(new_setup):
    with new_setup().serve(max_crashes=2, checkpoint_seconds=600) as service:
        spec = {"dataset_id": service.upload(TABLE)["id"], "target": "y"}
        job_id = service.submit(**spec, **ENDLESS)["id"]
        for attempt in (1, 2):
            reach(service, job_id, lambda job, attempt=attempt: job["attempt"] == attempt and training(job))
            os.kill(service.all("/v1/workers")[0]["pid"], signal.SIGKILL)
        error = service.wait(job_id)["error"]
        assert error["code"] == "worker_lost"
        assert "memory" in error["detail"]
        service.train(**spec, **SMALL)


def test_deleting_everything_leaves_no_blob(new_setup):
    setup = new_setup()
    if setup.redis:
        setup.urls["broker_url"] = setup.redis.url.replace("/0", "/2")
    with setup.serve(**QUICK_RECOVERY) as service:
        dataset = service.upload(TABLE)["id"]
        job_id = service.submit(dataset_id=dataset, target="y", **ENDLESS)["id"]
        reach(service, job_id, lambda job: job["checkpoint_epoch"])
        service.post(f"/v1/jobs/{job_id}/stop")
        model = service.wait(job_id)["model_id"]
        assert service.evaluate(model, dataset)["rows"] == 3000
        assert setup.blobs()
        service.http.delete(f"/v1/models/{model}")
        service.http.delete(f"/v1/datasets/{dataset}")
        until(lambda: not setup.blobs(), 30)
