"""Uploads and predictions beside their peers, and how they grow with a table, through HTTP.

    python -m benchmarks.reading [peers] [json] [rows] [columns]

`peers` times the client against pandas and CatBoost, in turns, and takes about a minute. It fails unless each
median meets its goal. `json` fails if an upload takes over 3 times as long as pandas does. The others fail if
ten times the rows or the columns cost over 12 times the time or the memory.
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
from benchmarks.features.project import TARGET, customers
from bolddriver import Client
from tests.harness import succeeded

REPEATS = 3
MOST_OVER_PANDAS = 3
MOST_GROWTH = 12
TURNS = 5
SMALL_TURNS = 100
TRAINING_ROWS = 10_000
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


def cost_of_upload(service, path):
    """A file that is still stored would not be parsed again, so each upload is deleted before the next."""

    def delete(dataset):
        succeeded(service.http.delete(f"/v1/datasets/{dataset['id']}"))

    return cost(service, partial(service.upload, path), undo=delete)


def cost(service, action, undo=lambda result: None):
    """The last result, the median seconds, and the peak MiB. `undo` is given each earlier result."""
    seconds = []
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        for repeat in reversed(range(REPEATS)):
            running = pool.submit(timed, action)
            while not wait([running], timeout=0.1).done:
                peak = max(peak, resident_bytes(service))
            result, taken = running.result()
            seconds.append(taken)
            if repeat:
                undo(result)
    return result, float(np.median(seconds)), max(peak, resident_bytes(service)) / 2**20


def in_turns(name, ours, theirs, most_ratio, undo=lambda result: None):
    """Prints one row of the table, and tells whether it meets its goal. The first turn only warms up."""

    def turn():
        result, seconds = timed(ours)
        undo(result)
        return seconds, timed(theirs)[1]

    turns = [turn() for _ in range(TURNS + 1)][1:]
    (median, peer), (worst, _) = np.median(turns, axis=0), np.max(turns, axis=0)
    row(name, median, worst, peer, f"{median / peer:.2f}×", f"{most_ratio}×")
    return median <= most_ratio * peer


def against_peers(folder):
    """Both models are the defaults, trained on the same rows without the id and the text."""
    from catboost import CatBoostClassifier

    from benchmarks.features.peers import CATEGORIES, UNUSED

    def inputs(frame):
        return frame.drop(columns=UNUSED).astype({"joined": "int64"})

    numbers(1_000_000, 20).write_csv(only_numbers := folder / "numbers.csv")
    customers(200_000, seed=1).to_csv(mixed := folder / "customers.csv", index=False)
    read_mixed = partial(pd.read_csv, mixed, parse_dates=["joined"])
    frame = read_mixed()
    training = customers(TRAINING_ROWS, seed=0).astype({"joined": frame["joined"].dtype})
    peer = CatBoostClassifier(random_seed=0, verbose=False, allow_writing_files=False)
    peer.fit(inputs(training), training[TARGET], cat_features=CATEGORIES)

    header("", "median, s", "worst, s", "peer's median, s", "ratio", "goal")
    with warm_service() as service, Client(service.url) as client:
        model = client.train(training, TARGET, ignore=["remark"], progress=False).model_id
        holds = [
            in_turns(
                "Upload 1,000,000 × 20 numbers",
                lambda: client.datasets.upload(only_numbers),
                lambda: pd.read_csv(only_numbers),
                2.5,
                undo=client.datasets.delete,
            ),
            in_turns(
                "Upload 200,000 rows with a text and a date",
                lambda: client.datasets.upload(mixed),
                read_mixed,
                4,
                undo=client.datasets.delete,
            ),
            in_turns(
                "Predict a frame of those rows",
                lambda: client.predict(model, frame),
                lambda: peer.predict_proba(inputs(frame)),
                2,
            ),
        ]
        small = frame.head(1000)
        seconds = [timed(client.predict, model, small)[1] for _ in range(SMALL_TURNS)]
        theirs = [timed(lambda: peer.predict_proba(inputs(small)))[1] for _ in range(SMALL_TURNS)]
    row("Predict a frame of 1,000 rows", np.median(seconds), max(seconds), np.median(theirs), "", "0.02 s")
    return all(holds) and np.median(seconds) <= 0.02


def json_against_pandas(folder):
    frame = numbers(1_000_000, 20)
    frame.write_ndjson(path := folder / "table.jsonl")
    header("1,000,000 × 20", "MiB", "upload, s", "pandas, s", "ratio", "peak MiB")
    with warm_service() as service:
        dataset, ours, peak = cost_of_upload(service, path)
    assert dataset["rows"] == len(frame)
    assert {column["type"] for column in dataset["columns"]} == {"number"}
    theirs = float(np.median([timed(pd.read_json, path, lines=True)[1] for _ in range(REPEATS)]))
    row(path.name, path.stat().st_size // 2**20, ours, theirs, ours / theirs, round(peak))
    return ours <= MOST_OVER_PANDAS * theirs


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
        dataset, *upload = cost_of_upload(service, path)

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
    parts = {"peers": against_peers, "json": json_against_pandas} | {
        axis: partial(growth, axis=axis) for axis in SHAPES
    }
    chosen = arguments(__doc__, parts=parts).only
    with tempfile.TemporaryDirectory() as folder:
        holds = [parts[name](Path(folder)) for name in chosen]
    return all(holds)


if __name__ == "__main__":
    sys.exit(not main())
