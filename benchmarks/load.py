"""How fast the API answers while a job trains, while hundreds of clients wait, and with a large database.

python -m benchmarks.load
"""

import asyncio
import sqlite3
import tempfile
import time
from contextlib import closing

import numpy as np
import psutil

from tests.harness import PENGUINS, Service
from tests.service.workloads import SMALL, reach, training, wave

SECONDS = 5
LONG_JOB = {
    "target": "y",
    "network": {"type": "mlp", "hidden": [64, 64]},
    "callbacks": [],
    "epochs": 1_000_000,
}


async def send(port, path, connection=None):
    """Plain sockets, because an HTTP client would take more of the machine than the server does."""
    reader, writer = connection or await asyncio.open_connection("127.0.0.1", port)
    writer.write(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return reader, writer


async def poll(port, path, clients):
    """The seconds that each request took, from clients that ask again as soon as they have an answer."""
    durations, deadline = [], time.perf_counter() + SECONDS

    async def client():
        connection = None
        while (start := time.perf_counter()) < deadline:
            reader, _ = connection = await send(port, path, connection)
            head = await reader.readuntil(b"\r\n\r\n")
            assert head.startswith(b"HTTP/1.1 200"), head
            await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            durations.append(time.perf_counter() - start)
        connection[1].close()

    await asyncio.gather(*(client() for _ in range(clients)))
    return durations


async def poll_beside(port, path, held_path):
    async def hold():
        reader, writer = await send(port, held_path)
        with closing(writer):
            while await reader.read(2**16):
                pass

    holders = [asyncio.create_task(hold()) for _ in range(200)]
    await asyncio.sleep(2)
    durations = await poll(port, path, 1)
    assert not any(holder.done() for holder in holders)
    return durations


def timed(request, count=200):
    durations = []
    for _ in range(count):
        start = time.perf_counter()
        request()
        durations.append(time.perf_counter() - start)
    return durations


def report(what, durations, rate=False):
    median, tail = np.percentile(durations, [50, 99]) * 1000
    each_second = f"{len(durations) / SECONDS:6.0f} a second" if rate else ""
    print(f"{what:52} median {median:6.1f} ms   99% {tail:6.1f} ms {each_second}")


def seconds_until_settled(service, job_id, action):
    start = time.perf_counter()
    service.post(f"/v1/jobs/{job_id}/{action}")
    service.wait(job_id)
    return time.perf_counter() - start


def copy_job(service, job_id, total):
    """Straight into the database, since training them would take days."""
    with closing(sqlite3.connect(service.data_dir / "bolddriver.db", 60)) as database, database:
        names = ", ".join(
            row[1] for row in database.execute("PRAGMA table_info(work)") if row[1] not in ("seq", "id")
        )
        (present,) = database.execute("SELECT count(*) FROM work").fetchone()
        copy = f"INSERT INTO work (id, {names}) SELECT ?, {names} FROM work WHERE id = ?"
        database.executemany(copy, ((f"job_{number:020x}", job_id) for number in range(present, total)))


def explain_one_row(service):
    """With the default model of 5,000 rows, whose 20 columns are all numbers: the dearest kind."""
    x = np.random.default_rng(0).normal(size=(5000, 20))
    columns = {f"x{place}": values for place, values in enumerate(x.T)}
    dataset = service.upload(columns | {"y": np.tanh(x).sum(axis=1) + x[:, 0] * x[:, 1]})["id"]
    model_id = service.train(dataset_id=dataset, target="y")["model_id"]
    rows = service.get(f"/v1/datasets/{dataset}/preview", limit=1)["rows"]
    return timed(lambda: service.predict(model_id, rows=rows, explain=True), 30)


def main():
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        penguins = service.upload(PENGUINS)["id"]
        small = service.train(dataset_id=penguins, target="species", **SMALL)
        default = service.train(dataset_id=penguins, target="species")
        rows = service.get(f"/v1/datasets/{penguins}/preview", limit=1)["rows"]
        report(
            "Predict one row, default model", timed(lambda: service.predict(default["model_id"], rows=rows))
        )
        service.put("/v1/aliases/penguins", {"model_id": default["model_id"]})
        report("The same, by alias", timed(lambda: service.predict("penguins", rows=rows)))
        report("Explain one row of 20 columns, default model", explain_one_row(service))

        job_id = service.submit(dataset_id=service.upload(wave(20_000))["id"], **LONG_JOB)["id"]
        reach(service, job_id, training)
        port, path = service.port, f"/v1/jobs/{job_id}"
        report("Status while a job trains, 1 client", asyncio.run(poll(port, path, 1)), rate=True)
        report("Status while a job trains, 20 clients", asyncio.run(poll(port, path, 20)), rate=True)
        report("Status beside 200 long polls", asyncio.run(poll_beside(port, path, f"{path}?wait=60")))
        report("Status beside 200 event streams", asyncio.run(poll_beside(port, path, f"{path}/events")))
        print(f"Pause took {seconds_until_settled(service, job_id, 'pause'):.2f} s")
        service.post(f"{path}/resume")
        reach(service, job_id, lambda job: job["phase"] == "train")
        print(f"Cancel took {seconds_until_settled(service, job_id, 'cancel'):.2f} s")

        for total in (1000, 100_000):
            copy_job(service, small["id"], total)
            pages = {
                "first page": {},
                "deep page": {"cursor": 100},
                "one rare status": {"status": "cancelled"},
            }
            for name, query in pages.items():
                durations = timed(lambda query=query: service.http.get("/v1/jobs", params=query), 50)
                report(f"List of {total:,} jobs, {name}", durations)
        print(f"The API holds {psutil.Process(service.process.pid).memory_info().rss / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
