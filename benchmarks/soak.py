"""Many small jobs from many clients, while processes are killed at random.

python -m benchmarks.soak [--jobs 300] [--clients 20] [--kill-every 20]

It fails if a job is lost, stuck, finished twice, or ends with other weights than its twins. With
`--kill-every 0` nothing is killed, which shows what one worker's memory does over hundreds of jobs.
"""

import argparse
import hashlib
import random
import statistics
import tempfile
import threading
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx

from tests.harness import PENGUINS, Api, Command, Service, succeeded

SEEDS = 10
EPOCHS = 300
STUCK_SECONDS = 600


class Cluster:
    """An API and two workers, each a command of its own."""

    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        self.api = stack.enter_context(Service(folder, workers=0))
        self.workers = [self._start_worker() for _ in range(2)]
        self.kills = Counter()

    def kill_something(self, dice):
        victim = dice.choice(["training process", "training process", "whole worker", "API"])
        position = dice.randrange(len(self.workers))
        self.kills[victim] += 1
        if victim == "API":
            self.api.kill()
            self.api = self._stack.enter_context(Service(self._folder, workers=0, port=self.api.port))
        elif victim == "whole worker":
            self.workers[position].kill()
            self.workers[position] = self._start_worker()
        else:
            for process in self.workers[position].family()[1:]:
                process.kill()

    def _start_worker(self):
        return self._stack.enter_context(Command("worker", data_dir=self._folder))


def persistently(request):
    """Sits out a restart of the API."""
    for _ in range(120):
        with suppress(httpx.TransportError):
            return request()
        time.sleep(0.5)
    raise TimeoutError("The API stayed away")


def run_job(api, dataset, number):
    spec = {
        "dataset_id": dataset,
        "target": "species",
        "network": {"type": "mlp", "hidden": [8]},
        "callbacks": [],
        "epochs": EPOCHS,
        "seed": number % SEEDS,
    }
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    job = succeeded(persistently(lambda: api.http.post("/v1/jobs", json=spec, headers=headers))).json()
    return persistently(lambda: api.wait(job["id"], STUCK_SECONDS))


def check(api, jobs):
    assert Counter(job["status"] for job in jobs) == {"succeeded": len(jobs)}
    ids = sorted(job["id"] for job in jobs)
    assert sorted(job["id"] for job in api.all("/v1/jobs")) == ids, "A job was lost, or posted twice"
    assert sorted(model["job_id"] for model in api.all("/v1/models")) == ids, "A job has not just one model"
    twins = defaultdict(set)
    for job in jobs:
        assert [entry["epoch"] for entry in api.history(job["id"])] == list(range(1, EPOCHS + 1))
        weights = b"".join(array.tobytes() for array in api.weights(job["model_id"]).values())
        twins[job["spec"]["seed"]].add(hashlib.sha256(weights).digest())
    assert all(len(digests) == 1 for digests in twins.values()), "One spec gave different weights"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=300)
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--kill-every", type=float, default=20, metavar="SECONDS")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        cluster = Cluster(folder, stack)
        api = Api(cluster.api.url)
        dataset = api.upload(PENGUINS)["id"]
        done, memory = threading.Event(), defaultdict(list)

        def kill():
            dice = random.Random(0)
            while options.kill_every and not done.wait(options.kill_every):
                cluster.kill_something(dice)

        def sample():
            while not done.wait(2):
                for worker in persistently(lambda: api.all("/v1/workers")):
                    memory[worker["id"]].append(worker["memory_bytes"] / 2**20)

        start = time.perf_counter()
        with ThreadPoolExecutor(2) as background, ThreadPoolExecutor(options.clients) as clients:
            chores = [background.submit(kill), background.submit(sample)]
            try:
                jobs = list(clients.map(lambda number: run_job(api, dataset, number), range(options.jobs)))
            finally:
                done.set()
        seconds = time.perf_counter() - start
        for chore in chores:
            chore.result()
        check(api, jobs)

    print(
        f"{len(jobs)} jobs from {options.clients} clients in {seconds:.0f} s. Killed: {dict(cluster.kills)}."
    )
    print(f"Each ended once, as its twins did. Attempts: {dict(Counter(job['attempt'] for job in jobs))}.")
    print(f"Worker processes: {len(memory)}. MiB held by the two oldest, in each quarter of their life:")
    for samples in sorted(memory.values(), key=len)[-2:]:
        quarters = (samples[len(samples) * n // 4 : len(samples) * (n + 1) // 4] for n in range(4))
        print(" ", *(f"{statistics.median(quarter):.0f}" for quarter in quarters if quarter))


if __name__ == "__main__":
    main()
