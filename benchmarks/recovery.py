"""What history and checkpoints cost, and how soon a job answers a crash, a pause or a cancel.

python -m benchmarks.recovery

All settings are at their defaults.
"""

import tempfile
import time
from datetime import datetime

from benchmarks.load import seconds_until_settled
from tests.harness import PENGUINS, Command, Service
from tests.service.workloads import SMALL, reach, wave


def report_overhead(what, job):
    """The time that the job's own timings do not account for goes to history, checkpoints and publishing."""
    started, finished = (datetime.fromisoformat(job[moment]) for moment in ("started_at", "finished_at"))
    timings = job["timings"]
    rest = (finished - started).total_seconds() - (sum(timings.values()) - timings["queued"])
    epochs = job["result"]["epochs_run"]
    print(f"{what}: {epochs:,} epochs in {timings['train']:.1f} s, and {rest:.2f} s outside the engine")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Service(folder, workers=0) as api,
        Command("worker", data_dir=folder) as worker,
    ):
        tiny = SMALL | {"optimizer": {"type": "sgd", "learning_rate": 1e-3}, "epochs": 100_000}
        report_overhead("History", api.train(dataset_id=api.upload(PENGUINS)["id"], target="species", **tiny))

        wide = {
            "dataset_id": api.upload(wave(20_000))["id"],
            "target": "y",
            "network": {"type": "mlp", "hidden": [1000, 1000]},
            "epochs": 10_000,
        }
        timed = {"callbacks": [{"type": "time_limit", "seconds": 32}]}
        report_overhead("Checkpoints of 1,000,000 weights", api.train(**wide, **timed))

        job_id = api.submit(**wide, callbacks=[])["id"]
        reach(api, job_id, lambda job: job["checkpoint_epoch"] is not None)
        worker.kill()
        killed = time.perf_counter()
        with Command("worker", data_dir=folder):
            reach(api, job_id, lambda job: (job["attempt"], job["phase"]) == (2, "train"))
            print(f"Training again {time.perf_counter() - killed:.1f} s after its whole worker was killed")
            api.post(f"/v1/jobs/{job_id}/cancel")

            slow = {"network": {"type": "mlp", "hidden": [1500] * 3}, "batch_size": "full"}
            job_id = api.submit(dataset_id=api.upload(wave(150_000))["id"], target="y", **slow)["id"]
            for action in ("pause", "cancel"):
                reach(api, job_id, lambda job: job["phase"] == "train")
                seconds = seconds_until_settled(api, job_id, action)
                print(f"A {action} inside a step of over 3 TFLOP took {seconds:.2f} s")
                api.http.post(f"/v1/jobs/{job_id}/resume")


if __name__ == "__main__":
    main()
