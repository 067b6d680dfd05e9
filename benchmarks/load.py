"""How fast the API answers while a job trains, while hundreds of clients wait, and with a large database.

python -m benchmarks.load                      # all of it
python -m benchmarks.load sqlite postgresql    # only the lists of 100,000 jobs. The other part is `busy`.
"""

import asyncio
import sys
import tempfile
import time
from contextlib import closing
from functools import partial

import numpy as np
import psutil
from sqlalchemy import BigInteger, Text, case, cast, literal, select, true

from bolddriver_store.database import Database
from bolddriver_store.schema import catalog, work
from bolddriver_store.settings import Settings
from tests.harness import PENGUINS, Service, is_alive, succeeded
from tests.service.servers import Postgres
from tests.service.workloads import SMALL, reach, training, wave

SECONDS = 5
JOBS = 100_000
PAGES = 7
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


def report(what, durations, rate=False, remark=""):
    median, tail = np.percentile(durations, [50, 99]) * 1000
    each_second = f"{len(durations) / SECONDS:6.0f} a second" if rate else ""
    print(f"{what:66} median {median:6.1f} ms   99% {tail:6.1f} ms {each_second}{remark}")


def seconds_until_settled(service, job_id, action):
    start = time.perf_counter()
    service.post(f"/v1/jobs/{job_id}/{action}")
    service.wait(job_id)
    return time.perf_counter() - start


def copy_jobs(settings, job_ids):
    """Copies these jobs in turn until there are `JOBS`, a second apart. Training them would take days."""
    counted = select(cast(literal(0), BigInteger).label("number")).cte(recursive=True)
    counted = counted.union_all(select(counted.c.number + 1).where(counted.c.number < JOBS - 1))
    number = counted.c.number
    id = literal("job_0") + cast(number + 10**18, Text)
    database = Database(settings)
    with database.write() as connection:
        for table, link in ((work, work.c.id), (catalog, catalog.c.work_id)):
            changed = {link.name: id, "seq": number + 1000, "created_at": table.c.created_at + number}
            turn = case({each: place for place, each in enumerate(job_ids)}, value=link)
            copies = select(*(changed.get(column.name, column) for column in table.c))
            copies = copies.join_from(counted, table, true()).where(
                link.in_(job_ids), number % len(job_ids) == turn
            )
            # Real jobs lie on the disk in the order in which they were posted.
            connection.execute(table.insert().from_select(table.c.keys(), copies.order_by(number)))
    if database.engine.name == "postgresql":
        # Autovacuum would have done this long before so many jobs had been posted.
        with database.read() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
    database.engine.dispose()


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes if is_alive(process))


def long_lists(title, database_server=None, **urls):
    """Times a page of 50 for filters that match all, a third, one or none of the jobs, alone and together."""
    with tempfile.TemporaryDirectory() as folder, Service(folder, **urls) as service:
        first, second, rare = (service.upload(PENGUINS)["id"] for _ in range(3))

        def spec(table, target, name, team):
            tags = {"project": "retention", "ticket": "4711", "team": team}
            return {"dataset_id": table, "target": target, "name": f"Model of {name}", "tags": tags, **SMALL}

        service.train(**spec(rare, "island", "the needle in a haystack", "audit"))
        churn = service.train(**spec(first, "species", "churn in the Île-de-France", "risk"))
        price = service.train(**spec(second, "body_mass_g", "prices with seasonal lags", "sales"))
        dropped = service.submit(
            **spec(second, "sex", "an idea that was dropped", "sales") | {"device": "gpu"}
        )
        service.post(f"/v1/jobs/{dropped['id']}/cancel")
        copy_jobs(Settings(data_dir=folder, **urls), [churn["id"], price["id"], dropped["id"]])

        everything = {
            "search": "model",
            "tag": ["project:retention", "ticket:4711"],
            "created_after": "2020-01-01",
        }
        queries = {
            "no filter": ({}, 50),
            "a deep page": ({"cursor": 2000}, 50),
            "a deep page of a search": ({"cursor": 2000, "search": "churn"}, 50),
            "status, a third": ({"status": "cancelled"}, 50),
            "status, none": ({"status": "failed"}, 0),
            "table, a third": ({"dataset_id": first}, 50),
            "table, one": ({"dataset_id": rare}, 1),
            "target, a third": ({"target": "species"}, 50),
            "target, one": ({"target": "island"}, 1),
            "target, none": ({"target": "year"}, 0),
            "search, all": ({"search": "MODEL"}, 50),
            "search, a third": ({"search": "ÎLE"}, 50),
            "search, one": ({"search": "needle"}, 1),
            "search, none": ({"search": "e%"}, 0),
            "tag, all": ({"tag": "project:retention"}, 50),
            "tag, one": ({"tag": "team:audit"}, 1),
            "tag, none": ({"tag": "team:nobody"}, 0),
            "created after, all": ({"created_after": "2020-01-01"}, 50),
            "created after, none": ({"created_after": "2200-01-01"}, 0),
            "created before, one": ({"created_before": churn["created_at"]}, 1),
            "four that match all": (everything, 50),
            "those four and a rare target": (everything | {"target": "island"}, 1),
            "two thirds that never meet": ({"dataset_id": first, "tag": "team:sales"}, 0),
            "a status and a search that never meet": ({"status": "succeeded", "search": "dropped"}, 0),
            "all but the last of five match all": (everything | {"tag": [*everything["tag"], "team:x"]}, 0),
        }
        for name, (query, expected) in queries.items():
            page = partial(service.http.get, "/v1/jobs", params=query)
            assert len(succeeded(page()).json()["data"]) == expected, name
            # On a machine with other work, the servers' CPU time says more than the clock.
            servers = [psutil.Process(service.process.pid)]
            servers += psutil.Process(database_server.pid).children() if database_server else []
            before = cpu_seconds(servers)
            durations = timed(page, PAGES)
            remark = f"CPU {(cpu_seconds(servers) - before) / PAGES * 1000:4.0f} ms"
            report(f"{JOBS:,} jobs in {title}: {name}", durations, remark=remark)


def on_postgresql():
    with Postgres() as server:
        long_lists("PostgreSQL", server.process, database_url=server.new_database())


def explain_one_row(service):
    """With the default model of 5,000 rows, whose 20 columns are all numbers: the dearest kind."""
    x = np.random.default_rng(0).normal(size=(5000, 20))
    columns = {f"x{place}": values for place, values in enumerate(x.T)}
    dataset = service.upload(columns | {"y": np.tanh(x).sum(axis=1) + x[:, 0] * x[:, 1]})["id"]
    model_id = service.train(dataset_id=dataset, target="y")["model_id"]
    rows = service.get(f"/v1/datasets/{dataset}/preview", limit=1)["rows"]
    return timed(lambda: service.predict(model_id, rows=rows, explain=True), 30)


def while_busy():
    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        penguins = service.upload(PENGUINS)["id"]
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
        print(f"The API holds {psutil.Process(service.process.pid).memory_info().rss / 2**20:.0f} MiB")


PARTS = {"busy": while_busy, "sqlite": partial(long_lists, "SQLite"), "postgresql": on_postgresql}

if __name__ == "__main__":
    for part in [PARTS[name] for name in sys.argv[1:] or PARTS]:
        part()
