"""Uploads against pandas' readers, and how uploads, previews and predictions grow with a table, through HTTP.

    python -m benchmarks.reading [pandas] [rows] [columns]

Fails unless an upload takes at most 3 times as long as pandas does, and ten times the rows or the columns
cost at most 12 times the time and the memory.
"""

import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil

from benchmarks.common import arguments, header, row, timed, warm_service
from tests.harness import succeeded

REPEATS = 3
MOST_OVER_PANDAS = 3
MOST_GROWTH = 12
SHAPES = {"rows": [(100_000, 20), (1_000_000, 20)], "columns": [(1000, 200), (1000, 2000)]}


def numbers(rows, columns):
    values = np.random.default_rng(0).normal(0, 10.0 ** (np.arange(columns) % 4), (rows, columns))
    return pl.DataFrame(values.round(4), schema=[f"x{at}" for at in range(columns)])


def resident_bytes(service):
    """Of the API and the processes that parse for it."""
    total = 0
    for position, process in enumerate(service.family()):
        with suppress(psutil.Error):
            if position == 0 or "bolddriver_tables.child" in process.cmdline():
                total += process.memory_info().rss
    return total


def cost(service, action):
    """The last result, the median seconds, and the peak MiB."""
    seconds = []
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        for _ in range(REPEATS):
            running = pool.submit(timed, action)
            while not wait([running], timeout=0.1).done:
                peak = max(peak, resident_bytes(service))
            result, taken = running.result()
            seconds.append(taken)
    return result, float(np.median(seconds)), max(peak, resident_bytes(service)) / 2**20


def against_pandas(folder):
    frame = numbers(1_000_000, 20)
    frame.write_csv(folder / "table.csv")
    frame.write_ndjson(folder / "table.jsonl")
    readers = {"table.csv": pd.read_csv, "table.jsonl": partial(pd.read_json, lines=True)}
    header("1,000,000 × 20", "MiB", "upload, s", "pandas, s", "ratio", "peak MiB")
    ratios = []
    with warm_service() as service:
        for name, read in readers.items():
            path = folder / name
            dataset, ours, peak = cost(service, partial(service.upload, path))
            assert dataset["rows"] == len(frame)
            assert {column["type"] for column in dataset["columns"]} == {"number"}
            theirs = float(np.median([timed(read, path)[1] for _ in range(REPEATS)]))
            ratios.append(ours / theirs)
            row(name, path.stat().st_size // 2**20, ours, theirs, ratios[-1], round(peak))
    return max(ratios) <= MOST_OVER_PANDAS


def costs_of_shape(folder, rows, columns):
    """The seconds and peak MiB of each action, each shape on a service of its own."""
    frame = numbers(rows, columns)
    frame.write_csv(path := folder / "table.csv")
    with warm_service() as service:
        training = service.upload(frame.head(100).write_csv())
        network = {"type": "mlp", "hidden": [8]}
        job = service.train(dataset_id=training["id"], target="x0", network=network, epochs=1, seconds=3600)
        model_id = job["model_id"]
        service.predict(model_id, rows=frame.head(1).to_dicts())
        dataset, *upload = cost(service, partial(service.upload, path))

        def preview():
            return service.get(f"/v1/datasets/{dataset['id']}/preview", spread=True)

        def predict():
            answer = service.http.post(
                f"/v1/models/{model_id}/predict",
                json={"dataset_id": dataset["id"]},
                headers={"Accept": "text/csv"},
            )
            assert succeeded(answer).text.count("\n") == rows + 1

        return {
            "upload": upload,
            "preview": cost(service, preview)[1:],
            "predict": cost(service, predict)[1:],
        }


def growth(folder, axis):
    small, large = (costs_of_shape(folder, *shape) for shape in SHAPES[axis])
    shapes = [f"{rows:,} × {columns:,}" for rows, columns in SHAPES[axis]]
    header(f"ten times the {axis}", *(f"{shape}, s" for shape in shapes), "time", "peak MiB", "memory")
    ratios = []
    for action, (seconds, peak) in large.items():
        slower, larger = np.divide(large[action], small[action])
        ratios += [slower, larger]
        row(action, small[action][0], seconds, f"{slower:.1f}×", round(peak), f"{larger:.1f}×")
    return max(ratios) <= MOST_GROWTH


def main():
    parts = {"pandas": against_pandas} | {axis: partial(growth, axis=axis) for axis in SHAPES}
    chosen = arguments(__doc__, parts=parts).only
    with tempfile.TemporaryDirectory() as folder:
        holds = [parts[name](Path(folder)) for name in chosen]
    return all(holds)


if __name__ == "__main__":
    sys.exit(not main())
