"""Large tables through HTTP, with the defaults, beside CatBoost's in the same run.

    python -m benchmarks.speed [--scale SHARE] [PART ...]

train    1,000,000 rows of 20 numbers: the seconds from the POST to `succeeded`, the memory and the test error
predict  those rows to CSV, against CatBoost's `predict` and pandas' `to_csv`; and single rows meanwhile
rows     10,000,000 rows of 10 numbers and 10 categories, against a tenth of them
columns  10,000 columns against 2,000, and the seconds for the first download in each format

Each job has a service of its own. It fails unless every aim is met. `--scale 0.01` only tries it out.
"""

import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd
import polars as pl
import psutil
from catboost import CatBoostRegressor

from benchmarks.common import arguments, header, row, timed, warm_service
from bolddriver_answers.models import Format
from tests.harness import succeeded

GIB = 2**30
TEST_ROWS = 100_000
WIDE_ROWS = 1000
REPEATS = 3
CATEGORY_SIZES = (2, 3, 5, 8, 12, 20, 40, 100, 1000, 10_000)


def table(rows, numbers, categories=0, seed=0):
    """Jerome Friedman's first function of five of the numbers, an effect for each category, and noise."""
    random = np.random.default_rng(seed)
    x = random.random((numbers, rows)).round(4)
    y = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    columns = {f"x{place}": values for place, values in enumerate(x)}
    for place, size in enumerate(CATEGORY_SIZES[:categories]):
        codes = random.integers(size, size=rows)
        columns[f"c{place}"] = pl.Series([f"v{code}" for code in range(size)]).gather(codes)
        y += np.random.default_rng([1, place]).normal(size=size)[codes]
    return pl.DataFrame(columns | {"y": y + random.normal(size=rows)})


def upload(service, frame):
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(path := Path(folder) / "table.parquet")
        return service.upload(path)["id"]


class Job(NamedTuple):
    dataset_id: str
    model_id: str
    seconds: float
    timings: dict
    peak_gib: float
    """Of the worker."""
    error: float

    def show(self, name):
        phases = ", ".join(f"{phase} {seconds:.1f}" for phase, seconds in self.timings.items())
        row(name, self.seconds, f"{self.peak_gib:.2f}", self.error, phases)


def job_header(name):
    header(name, "s", "worker's peak, GiB", "test RMSE", "phases, s")


def worker_bytes(service):
    for process in service.family():
        with suppress(psutil.Error):
            if "bolddriver_worker" in process.cmdline():
                return process.memory_info().rss
    return 0


def train(service, frame, test):
    dataset_id = upload(service, frame)
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(timed, service.train, seconds=7200, dataset_id=dataset_id, target="y")
        while not wait([running], timeout=0.1).done:
            peak = max(peak, worker_bytes(service))
    job, seconds = running.result()
    error = service.evaluate(job["model_id"], upload(service, test))["rmse"]
    return Job(dataset_id, job["model_id"], seconds, job["timings"], peak / GIB, error)


def verdict(**aims):
    print("\n" + "; ".join(f"{name}: {'met' if met else 'MISSED'}" for name, met in aims.items()))
    return all(aims.values())


class Million(NamedTuple):
    service: object
    job: Job
    inputs: pd.DataFrame
    peer: CatBoostRegressor
    peer_seconds: float
    peer_error: float


@cache
def million(scale, services):
    frame, test = table(int(1_000_000 * scale), 20), table(int(TEST_ROWS * scale), 20, seed=1)
    service = services.enter_context(warm_service())
    job = train(service, frame, test)
    inputs = frame.drop("y").to_pandas()
    peer = CatBoostRegressor(random_seed=0, verbose=False, allow_writing_files=False)
    _, seconds = timed(peer.fit, inputs, frame["y"].to_numpy())
    misses = peer.predict(test.drop("y").to_pandas()) - test["y"].to_numpy()
    return Million(service, job, inputs, peer, seconds, float(np.sqrt(np.mean(misses**2))))


def training(scale, services):
    done = million(scale, services)
    job_header(f"{len(done.inputs):,} × 20")
    done.job.show("bolddriver")
    row("CatBoost", done.peer_seconds, "", done.peer_error, "")
    speed = done.peer_seconds / done.job.seconds
    print(f"\n{speed:.2f}× CatBoost's speed, at {done.job.error / done.peer_error:.3f}× its error")
    return verdict(speed=speed >= 1.5, memory=done.job.peak_gib <= 2, error=done.job.error <= done.peer_error)


def predicting(scale, services):
    service, job, inputs, peer, *_ = million(scale, services)
    one_row = inputs.head(1).to_dict("records")

    def ours():
        path = f"/v1/models/{job.model_id}/predict"
        answer = service.http.post(path, json={"dataset_id": job.dataset_id}, headers={"Accept": "text/csv"})
        assert succeeded(answer).content.count(b"\n") == len(inputs) + 1

    def theirs():
        pd.DataFrame({"value": peer.predict(inputs)}).to_csv(index=False)

    def single_row_ms():
        time.sleep(0.01)
        return 1000 * timed(service.predict, job.model_id, rows=one_row)[1]

    own, peers = (float(np.median([timed(each)[1] for _ in range(REPEATS)])) for each in (ours, theirs))
    alone = [single_row_ms() for _ in range(50)]
    with ThreadPoolExecutor(1) as pool:
        bulk = pool.submit(ours)
        beside = [single_row_ms()]
        while not bulk.done():
            beside.append(single_row_ms())
    bulk.result()

    header(f"{len(inputs):,} rows to CSV, s", "CatBoost and pandas, s", "speed")
    row(own, peers, f"{peers / own:.2f}×")
    header("one row", "median, ms", "worst, ms")
    for name, times in (("alone", alone), ("beside those rows", beside)):
        row(name, float(np.median(times)), max(times))
    return verdict(speed=peers / own >= 0.5)


def many_rows(scale, services):
    test = table(int(TEST_ROWS * scale), 10, 10, seed=1)
    job_header("rows of 10 numbers and 10 categories")
    jobs = []
    for rows in (int(1_000_000 * scale), int(10_000_000 * scale)):
        with warm_service() as service:
            jobs.append(train(service, table(rows, 10, 10), test))
        jobs[-1].show(f"{rows:,}")
    tenth, whole = jobs
    print(f"\n{whole.seconds / tenth.seconds:.1f}× the time")
    return verdict(growth=whole.seconds <= 12 * tenth.seconds, memory=whole.peak_gib <= 8)


def many_columns(scale, services):
    job_header(f"columns of {WIDE_ROWS:,} rows")
    jobs = []
    downloads = {}
    for columns in (int(2000 * scale), int(10_000 * scale)):
        with warm_service() as service:
            job = train(service, table(WIDE_ROWS, columns), table(WIDE_ROWS, columns, seed=1))
            downloads[columns] = [timed(service.download, job.model_id, each)[1] for each in get_args(Format)]
        job.show(f"{columns:,}")
        jobs.append(job)
    header("first download, s", *get_args(Format))
    for columns, seconds in downloads.items():
        row(f"{columns:,} columns", *seconds)
    fifth, whole = jobs
    print(f"\n{whole.seconds / fifth.seconds:.1f}× the time")
    return verdict(growth=whole.seconds <= 6 * fifth.seconds, time=whole.seconds < 30)


def main():
    def scale(parser):
        parser.add_argument("--scale", type=float, default=1, help="a share of the rows, or of the columns")

    parts = {"train": training, "predict": predicting, "rows": many_rows, "columns": many_columns}
    chosen = arguments(__doc__, parts=parts, more=scale)
    with ExitStack() as services:
        holds = [parts[name](chosen.scale, services) for name in chosen.only]
    return all(holds)


if __name__ == "__main__":
    sys.exit(not main())
