"""Fills a data directory with one of everything, and packs it with what the API said about it.

Run it once for each released format, with that release installed:

    python -m tests.released.record tests/released/format_N.tar.xz
"""

import gzip
import hashlib
import io
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from tests.harness import Service, run, until

SMALL = {"type": "mlp", "hidden": [3]}
SHORT = {"epochs": 8, "validation": {"fraction": 0.25}}


def shop(rows, seed=0):
    random = np.random.default_rng(seed)
    size, share = random.normal(50, 9, rows).round(2), random.integers(1, 60, rows)
    town, day = random.integers(60, size=rows), random.integers(900, size=rows)
    price = 3 * size + share + 5 * (town % 7) + 20 * np.sin(day / 58) + random.normal(0, 4, rows)
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "size": np.where(random.random(rows) < 0.1, np.nan, size),
            "share": [f"{each}%" for each in share],
            "rooms": random.integers(1, 5, rows),
            "town": [f"Town {each}" for each in town],
            "new": random.choice(["Yes", "yes", "No"], rows),
            "day": (pd.Timestamp("2021-01-01") + pd.to_timedelta(day, "D")).strftime("%d/%m/%Y"),
            "remark": [f"Remark number {row} is about nothing in particular" for row in range(rows)],
            "price": price.round(1),
            "band": np.array(["low", "middle", "high"])[np.digitize(price, [180, 210])],
        }
    )


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def upload_tables(api):
    random, few = np.random.default_rng(1), shop(30, seed=1)
    pixels, x = random.integers(256, size=(60, 8, 8), dtype=np.uint8), random.normal(size=(200, 2))
    wave = np.tile(x, (100, 1))
    files = {
        "shop.csv": shop(400).to_csv(index=False),
        "german.csv": few.to_csv(index=False, sep=";", decimal=","),
        "packed.tsv.gz": gzip.compress(few.to_csv(index=False, sep="\t").encode()),
        "book.xlsx": saved(lambda file: few.to_excel(file, index=False)),
        "shop.parquet": saved(pl.DataFrame(few.to_dict("list"), strict=False).write_parquet),
        "records.json": few.to_json(orient="records"),
        "lines.jsonl": few.to_json(orient="records", lines=True),
        "images.npz": {"x": pixels, "y": pixels[:, :4].mean(axis=(1, 2)) > 127},
        "curves.npz": {"x": x[:60], "y": np.column_stack([np.sin(x[:60, 0]), x[:60].prod(axis=1)])},
        "wave.npz": {"x": wave, "y": np.sin(2 * wave[:, 0])},
        "doomed.csv": few.to_csv(index=False),
    }
    ids = {name: api.upload(table, name)["id"] for name, table in files.items()}
    api.http.patch(f"/v1/datasets/{ids['german.csv']}", json={"types": {"rooms": "category"}})
    return ids


def train_models(api, tables):
    """Each model, with a data set that it can predict."""
    price = {"dataset_id": tables["shop.csv"], "target": "price", "ignore": ["band"]}
    band = {"dataset_id": tables["shop.csv"], "target": "band", "ignore": ["price"]}
    tabular = {"network": {"type": "tabular", "hidden": [4]}, "validation": {"folds": 2}, "epochs": 8}
    numbers = {"ignore": ["band", "town", "day"]}
    specs = [
        price | tabular,
        band | tabular | {"class_weights": "balanced"},
        band
        | SHORT
        | {"network": SMALL, "optimizer": {"type": "sgd"}, "callbacks": [{"type": "bold_driver"}]},
        price | numbers | {"network": {"type": "cascade", "max_units": 2}, "epochs": 300},
        price | numbers | {"network": SMALL, "regularization": {"bayesian": True}, "epochs": 40},
        SHORT | {"dataset_id": tables["curves.npz"], "target": "y", "network": SMALL},
        SHORT
        | {"dataset_id": tables["images.npz"], "target": "y", "network": SMALL}
        | {"regularization": {"augment": {"shift": 1}}},
    ]
    models = {api.train(**spec)["model_id"]: spec["dataset_id"] for spec in specs}
    child = api.train(**price, init_from=next(iter(models)), epochs=2)
    orphan = api.train(**price | SHORT | {"dataset_id": tables["doomed.csv"], "network": SMALL})
    api.wait(api.submit(**price, optimizer={"type": "sgd", "learning_rate": 1e9}, callbacks=[])["id"])
    api.http.delete(f"/v1/datasets/{tables['doomed.csv']}")
    return models | {job["model_id"]: tables["book.xlsx"] for job in (child, orphan)}


def sweep_of(tables):
    base = {"dataset_id": tables["shop.csv"], "target": "band", "ignore": ["price"], "network": SMALL}
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.003, 0.03]}}
    return {"base": base | SHORT, "search": search}


def long_jobs(tables):
    """They last long enough to be paused."""
    wave = {"dataset_id": tables["wave.npz"], "target": "y", "batch_size": 1, "epochs": 400}
    steady = {"optimizer": {"type": "sgd", "learning_rate": 0.002}, "callbacks": []}
    tabular = {"type": "tabular", "hidden": [4], "bins": 4}
    return [
        wave | steady | {"network": SMALL},
        wave | steady | {"network": tabular, "validation": {"folds": 2}},
    ]


def pause_midway(api, spec):
    job_id = api.submit(**spec)["id"]
    until(lambda: api.job(job_id)["progress"]["epoch"], every=0.01)
    api.post(f"/v1/jobs/{job_id}/pause")
    paused = api.wait(job_id)
    assert paused["status"] == "paused" and paused["checkpoint_epoch"], paused
    return job_id


def answers_of(api, models):
    """By method, path and body."""
    paths = [
        f"/v1/{kind}/{each['id']}"
        for kind in ("datasets", "jobs", "sweeps", "models")
        for each in api.all(f"/v1/{kind}")
    ]
    below = {"datasets": "preview", "jobs": "history", "sweeps": "trials", "models": "surfaces"}
    paths += [f"{path}/{below[path.split('/')[2]]}" for path in paths]
    answers = [{"method": "GET", "path": path, "body": None, "answer": api.get(path)} for path in paths]
    for model_id, dataset_id in models.items():
        rows = api.get(f"/v1/datasets/{dataset_id}/preview", limit=5)["rows"]
        requests = [
            ("predict", {"rows": rows}),
            *((route, {"dataset_id": dataset_id}) for route in ("predict", "evaluate")),
        ]
        for route, body in requests:
            path = f"/v1/models/{model_id}/{route}"
            answers.append({"method": "POST", "path": path, "body": body, "answer": api.post(path, body)})
    return answers


def record(data_dir):
    key = run("keys", "create", "ada", data_dir=data_dir).stdout.strip()
    with Service(data_dir, key=key) as api:
        tables = upload_tables(api)
        models = train_models(api, tables)
        sweep = api.wait(api.post("/v1/sweeps", sweep_of(tables))["id"])
        models[sweep["model_id"]] = tables["shop.csv"]
        surfaces = f"/v1/models/{next(iter(models))}/surfaces"
        api.get(f"{surfaces}/{api.post(surfaces, {'points': 3})['id']}", wait=60)
        specs = long_jobs(tables)
        results = [api.train(**spec)["result"] for spec in specs]
        paused = {pause_midway(api, spec): result for spec, result in zip(specs, results, strict=True)}
        first = api.all("/v1/jobs")[-1]
        api.interrupt()

    with Service(data_dir, key=key, workers=0) as api:
        api.post(f"/v1/jobs/{api.submit(**specs[0])['id']}/cancel")
        answers = answers_of(api, models)
        downloads = {
            model["id"]: {
                format: hashlib.sha256(api.download(model["id"], format)).hexdigest()
                for format in model["downloads"]
            }
            for model in api.all("/v1/models")
        }
        queued = {api.submit(**first["spec"])["id"]: first["result"]}
        queued_sweep = {api.post("/v1/sweeps", sweep_of(tables))["id"]: sweep["best"]}
        api.interrupt()
    return {
        "key": key,
        "answers": answers,
        "downloads": downloads,
        "predictable": models,
        "paused": paused,
        "queued": queued,
        "queued_sweep": queued_sweep,
    }


def main(archive):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "expected.json").write_text(json.dumps(record(folder / "data")))
        shutil.rmtree(folder / "data" / "scratch")
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(folder, ".")


if __name__ == "__main__":
    main(sys.argv[1])
