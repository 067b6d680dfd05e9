"""Many jobs, time budgets and sweeps from many clients, while processes are killed at random.

python -m benchmarks.soak [--jobs 1000] [--clients 20] [--kill-every 20]

Each has a webhook, at a receiver that sometimes fails or hangs, and some of their models are promoted.
The soak exits with 1 unless all of this holds at the end:

- No work was lost, stuck or posted twice, and each ended once, with one model if it succeeded.
- Jobs with the same spec have the same weights, however often they were interrupted.
- Every webhook arrived, rightly signed, and told of the end that its work had.
- The alias's history has exactly the promotions that were accepted, and none that breaks its callers.

With `--kill-every 0` nothing is killed, which shows what one worker's memory does over hundreds of jobs.
"""

import argparse
import hashlib
import itertools
import json
import random
import statistics
import sys
import tempfile
import threading
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from typing import NamedTuple

import httpx
import psutil
from standardwebhooks import Webhook

from tests.harness import PENGUINS, Api, Command, Service, refused, succeeded, until
from tests.service.receiver import Receiver

SEEDS = 10
EPOCHS = 300
BUDGET_SECONDS = 2
STUCK_SECONDS = 600
ALIAS = "species"
INPUTS = ["island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm"]
ROW = dict(zip(INPUTS, ["Biscoe", 46.1, 13.2, 211], strict=True))

# The kinds of work, which repeat in this order. A "wider job" needs an input that the alias's callers lack.
MIX = ["job", "sweep", "job", "wider job", "job", "budget", "job", "cancelled job", "job", "sweep"]
MIX += ["job"] * 15
# What the receiver answers before it accepts a call. These lengths share no factor with that of `MIX`,
# so every kind of work meets every kind of receiver, and is sometimes promoted.
TROUBLES = [[], [500], [], [(429, "1")], [], [None], [], [], [], [], []]
PROMOTE_EVERY = 4


class Ended(NamedTuple):
    """One job or sweep, as its client saw it end."""

    number: int
    kind: str
    work: dict
    is_promoted: bool


class Cluster:
    """An API and two workers, each a command of its own. All of them send webhooks."""

    def __init__(self, folder, stack, **settings):
        self._stack = stack
        self._settings = {"data_dir": folder, **settings}
        self.api = self._start_api(port=0)
        self.workers = [self._start_worker() for _ in range(2)]
        self.kills = Counter()

    def keep_killing(self, seconds, done):
        """Kills something every `seconds`, however long the last victim took to start again."""
        dice, began = random.Random(0), time.monotonic()
        for number in itertools.count(1):
            if done.wait(max(0, began + number * seconds - time.monotonic())):
                return
            self._kill_something(dice)

    def _kill_something(self, dice):
        victim = dice.choice(["training process", "training process", "whole worker", "API"])
        position = dice.randrange(len(self.workers))
        self.kills[victim] += 1
        if victim == "API":
            self.api.kill()
            self.api = self._start_api(self.api.port)
        elif victim == "whole worker":
            self.workers[position].kill()
            self.workers[position] = self._start_worker()
        else:
            for process in self.workers[position].family()[1:]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def _start_api(self, port):
        return self._stack.enter_context(Service(workers=0, port=port, **self._settings))

    def _start_worker(self):
        return self._stack.enter_context(Command("worker", **self._settings))


def persistently(request):
    """Makes the request, and repeats it for as long as the API takes to start again."""
    for _ in range(240):
        with suppress(httpx.TransportError):
            return request()
        time.sleep(0.5)
    raise TimeoutError("The API stayed away")


def request_for(kind, dataset, number):
    """Gives the collection to post this kind of work to, and the body."""
    common = {"dataset_id": dataset, "target": "species", "inputs": INPUTS, "seed": number % SEEDS}
    job = common | {"network": {"type": "mlp", "hidden": [8]}, "callbacks": [], "epochs": EPOCHS}
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.001, 0.003, 0.01, 0.03]}}
    return {
        "job": ("jobs", job),
        "wider job": ("jobs", job | {"inputs": [*INPUTS, "body_mass_g"]}),
        "cancelled job": ("jobs", job | {"epochs": 5_000_000}),
        "budget": ("jobs", common | {"time_budget": BUDGET_SECONDS}),
        "sweep": ("sweeps", {"base": job, "search": search}),
    }[kind]


def run_one(api, receiver, dataset, number):
    """Posts one piece of work and waits for its end, as a careful client would. Then it may promote it."""
    kind = MIX[number % len(MIX)]
    collection, body = request_for(kind, dataset, number)
    body = body | {"webhook_url": receiver.url(f"/{number}", *TROUBLES[number % len(TROUBLES)])}
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    posted = succeeded(persistently(lambda: api.http.post(f"/v1/{collection}", json=body, headers=headers)))
    if kind == "cancelled job":
        # A 409 means that an earlier try got through, though its answer did not.
        answer = persistently(lambda: api.http.post(f"{posted.headers['location']}/cancel"))
        assert answer.status_code in (200, 409), answer.text
    work = persistently(lambda: api.wait(posted.json()["id"], STUCK_SECONDS))
    is_promoted = False
    # The first of all is promoted before the others begin, and so sets what the callers send.
    if work["model_id"] and (number % PROMOTE_EVERY == 0 or kind == "wider job"):
        is_promoted = promote(api, work["model_id"], breaks_callers=kind == "wider job")
    return Ended(number, kind, work, is_promoted)


def promote(api, model_id, breaks_callers):
    """Asks for a promotion, and then calls the alias as its app would. Returns whether it was accepted."""
    answer = persistently(lambda: api.http.put(f"/v1/aliases/{ALIAS}", json={"model_id": model_id}))
    if breaks_callers:
        refused(answer, 409, "breaks_callers")
    else:
        succeeded(answer)
    persistently(lambda: api.predict(ALIAS, rows=[ROW]))
    return answer.is_success


def faults_of_work(api, ended):
    stored = api.all("/v1/jobs") + api.all("/v1/sweeps")
    if sorted(work["id"] for work in stored) != sorted(each.work["id"] for each in ended):
        yield "Some work was lost, or posted twice."
    stored = {work["id"]: work for work in stored}
    models = defaultdict(list)
    for model in api.all("/v1/models"):
        models[model["job_id"]].append(model["id"])
    for _, kind, work, _ in ended:
        id = work["id"]
        if work["status"] != ("cancelled" if kind == "cancelled job" else "succeeded"):
            yield f"{id}, a {kind}, ended as {work['status']}: {work['error']}"
        if any(stored.get(id, {}).get(field) != work[field] for field in ("status", "finished_at")):
            yield f"{id} ended a second time."
        if models[id] != ([work["model_id"]] if work["status"] == "succeeded" else []):
            yield f"{id} has the models {models[id]}, and names {work['model_id']}."


def faults_of_training(api, ended):
    """Compares the plain jobs that have one seed, and the sweeps likewise. A budget goes by the clock."""
    twins = defaultdict(set)
    for number, kind, work, _ in ended:
        if kind == "budget" or work["status"] != "succeeded":
            continue
        if kind != "sweep" and [each["epoch"] for each in api.history(work["id"])] != [*range(1, EPOCHS + 1)]:
            yield f"The history of {work['id']} lacks an epoch, or repeats one."
        weights = b"".join(array.tobytes() for array in api.weights(work["model_id"]).values())
        twins[kind, number % SEEDS].add(hashlib.sha256(weights).digest())
    for (kind, seed), digests in twins.items():
        if len(digests) > 1:
            yield f"The {kind}s with the seed {seed} ended with different weights."


def faults_of_webhooks(api, receiver, secret, ended):
    with suppress(TimeoutError):
        until(lambda: all(each["status"] != "pending" for each in api.all("/v1/webhooks")), STUCK_SECONDS, 1)
    stored = defaultdict(list)
    for webhook in api.all("/v1/webhooks"):
        stored[webhook["work_id"]].append((webhook["id"], webhook["status"]))
    for number, _, work, _ in ended:
        calls, id = receiver.calls_to(f"/{number}"), work["id"]
        if len(calls) <= len(TROUBLES[number % len(TROUBLES)]):
            yield f"The receiver never accepted the webhook of {id}."
        if stored[id] != [(sent, "delivered") for sent in {call.headers["webhook-id"] for call in calls}]:
            yield f"{id} has not just one webhook, delivered under its own id: {stored[id]}."
        data = {field: work[field] for field in ("id", "status", "model_id", "error")}
        for call in calls:
            message = json.loads(call.body)
            if (message["data"], message["timestamp"]) != (data, work["finished_at"]):
                yield f"A webhook told of another end than {id} had: {message}."
            if not is_signed(call, secret):
                yield f"A webhook of {id} was not signed with the secret."


def is_signed(call, secret):
    """The library's own `verify` would refuse the calls that came more than five minutes ago."""
    sent_at = datetime.fromtimestamp(int(call.headers["webhook-timestamp"]), UTC)
    signature = Webhook(secret).sign(call.headers["webhook-id"], sent_at, call.body.decode())
    return signature in call.headers["webhook-signature"].split()


def faults_of_promotions(api, ended):
    alias = api.get(f"/v1/aliases/{ALIAS}")
    moved_to = {move["model_id"] for move in alias["history"]}
    accepted = {each.work["model_id"] for each in ended if each.is_promoted}
    if moved_to - accepted or (accepted - moved_to and not alias["abridged"]):
        yield f"The alias's history and the accepted promotions differ in {sorted(moved_to ^ accepted)}."


def sample_memory(api, done):
    """Gives the MiB that each worker process held, every two seconds until `done`."""
    memory = defaultdict(list)
    while not done.wait(2):
        for worker in persistently(lambda: api.all("/v1/workers")):
            memory[worker["id"]].append(worker["memory_bytes"] / 2**20)
    return memory


def print_figures(ended, calls, memory):
    print(f"Kinds: {dict(Counter(each.kind for each in ended))}.")
    print(f"Attempts at jobs: {dict(Counter(each.work['attempt'] for each in ended if each.kind == 'job'))}.")
    print(f"Calls of webhooks: {len(calls)}. Promotions: {sum(each.is_promoted for each in ended)}.")
    print(f"Worker processes: {len(memory)}. MiB held by the two oldest, in each quarter of their life:")
    for samples in sorted(memory.values(), key=len)[-2:]:
        quarters = (samples[len(samples) * n // 4 : len(samples) * (n + 1) // 4] for n in range(4))
        print(" ", *(f"{statistics.median(quarter):.0f}" for quarter in quarters if quarter))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--jobs", type=int, default=1000, help="jobs, budgets and sweeps together")
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--kill-every", type=float, default=20, metavar="SECONDS")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, Receiver() as receiver, ExitStack() as stack:
        cluster = Cluster(folder, stack, webhook_hosts=receiver.host)
        api = Api(cluster.api.url)
        dataset = api.upload(PENGUINS)["id"]
        # The receiver knows only the secret from before a change, as it would until its next deployment.
        secret = api.get("/v1/webhooks/secret")["secret"]
        api.post("/v1/webhooks/secret")

        began, done = time.perf_counter(), threading.Event()
        ended = [run_one(api, receiver, dataset, 0)]
        with ThreadPoolExecutor(2) as background, ThreadPoolExecutor(options.clients) as clients:
            sampling = background.submit(sample_memory, api, done)
            killing = options.kill_every and background.submit(cluster.keep_killing, options.kill_every, done)
            try:
                ended += clients.map(lambda n: run_one(api, receiver, dataset, n), range(1, options.jobs))
            finally:
                done.set()
        if killing:
            killing.result()
        seconds = time.perf_counter() - began
        print(
            f"{len(ended)} from {options.clients} clients in {seconds:.0f} s. Killed: {dict(cluster.kills)}."
        )
        faults = [
            *faults_of_work(api, ended),
            *faults_of_training(api, ended),
            *faults_of_promotions(api, ended),
            *faults_of_webhooks(api, receiver, secret, ended),
        ]

    print_figures(ended, receiver.calls, sampling.result())
    if faults:
        sys.exit("\n".join(faults))
    print("Each ended once, as its twins did, and no webhook was lost.")


if __name__ == "__main__":
    main()
