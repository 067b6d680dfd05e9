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

from tests.harness import Service, run, succeeded, until
from tests.service.gates import Gates
from tests.service.receiver import Receiver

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


def reviews(rows, seed=2):
    """A text, and a category of names of which half have one row each."""
    random = np.random.default_rng(seed)
    liked = random.random(rows) < 0.5
    praise, blame = ["lovely", "superb", "très bon"], ["awful", "stale", "überteuert"]
    words = np.where(liked, random.choice(praise, rows), random.choice(blame, rows))
    guests = [f"Guest {row}" if row < 20 else f"Regular {row % 20}" for row in range(rows)]
    return pd.DataFrame(
        {
            "review": [f"On visit {row} the food here was {word}, I say" for row, word in enumerate(words)],
            "guest": guests,
            "bill": random.gamma(4, 10, rows).round(2),
            "liked": np.where(liked, "yes", "no"),
        }
    )


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


def upload_tables(api):
    random, few = np.random.default_rng(1), shop(30, seed=1)
    pixels, x = random.integers(256, size=(60, 8, 8), dtype=np.uint8), random.normal(size=(200, 2))
    wave = np.tile(x, (100, 1))
    useless = pd.DataFrame(random.normal(size=(3000, 12)).round(2)).add_prefix("x")
    useless = useless.assign(y=np.sin(2 * useless["x0"]).round(2))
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
        "reviews.csv": reviews(240).to_csv(index=False),
        "useless.csv": useless.to_csv(index=False),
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
        tabular | {"dataset_id": tables["reviews.csv"], "target": "liked"},
        price | {"network": {"hidden": [4]}, "epochs": 8, "validation": {"order_by": "day"}},
    ]
    models = {api.train(**spec)["model_id"]: spec["dataset_id"] for spec in specs}
    models[train_blend(api, price)] = tables["shop.csv"]
    child = api.train(**price, init_from=next(iter(models)), epochs=2)
    orphan = api.train(**price | SHORT | {"dataset_id": tables["doomed.csv"], "network": SMALL})
    api.wait(api.submit(**price, optimizer={"type": "sgd", "learning_rate": 1e9}, callbacks=[])["id"])
    api.http.delete(f"/v1/datasets/{tables['doomed.csv']}")
    return models | {job["model_id"]: tables["book.xlsx"] for job in (child, orphan)}


def start_budget(api, spec, rounds):
    """A job with far more time than it will get, once it has reached a round."""
    small = {"network": {"hidden": [4]}, "validation": {"folds": 2}, "epochs": 5, "time_budget": 3600}
    job_id = api.submit(**spec | small, vary=["epochs", "optimizer.learning_rate", "network.hidden"])["id"]
    until(lambda: any(entry["round"] >= rounds for entry in api.history(job_id)), 300)
    return job_id


def train_blend(api, spec):
    job = api.wait(api.post(f"/v1/jobs/{start_budget(api, spec, rounds=6)}/stop")["id"])
    assert len(job["result"]["candidates"]) > 1, job
    return job["model_id"]


def promote(api, models):
    """One alias has a history of promotions and a rollback, and the other a single model."""
    first, second, third = [model["id"] for model in models if model["spec"]["target"] == "price"][-3:]
    for model_id in (first, second, third):
        api.put("/v1/aliases/price", {"model_id": model_id})
    api.post("/v1/aliases/price/rollback")
    api.put("/v1/aliases/spare", {"model_id": first})


def sweep_of(tables):
    base = {"dataset_id": tables["shop.csv"], "target": "band", "ignore": ["price"], "network": SMALL}
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.003, 0.03]}}
    return {"base": base | SHORT, "search": search}


def long_jobs(tables):
    """Specs of many steps, each with the epoch after which to pause it."""
    wave = {"dataset_id": tables["wave.npz"], "target": "y", "batch_size": 1, "epochs": 400}
    useless = {"dataset_id": tables["useless.csv"], "target": "y", "batch_size": 1, "epochs": 12}
    steady = {"optimizer": {"type": "sgd", "learning_rate": 0.002}, "callbacks": []}
    tabular = {"type": "tabular", "hidden": [4], "bins": 4}
    return [
        (wave | steady | {"network": SMALL}, 0),
        (wave | steady | {"network": tabular, "validation": {"folds": 2}}, 0),
        # These two are paused in their second stage: after the twins, and in the refit.
        (useless | steady | {"network": tabular, "validation": {"folds": 2}}, 12),
        (wave | steady | {"network": SMALL, "validation": {"refit": True}, "epochs": 12}, 12),
    ]


def pause(api, job_id):
    api.post(f"/v1/jobs/{job_id}/pause")
    paused = api.wait(job_id)
    assert paused["status"] == "paused" and paused["checkpoint_epoch"], paused
    return job_id


def pause_after(api, gates, spec, epoch):
    """Behind the gate, each attempt trains for only a moment. So the job cannot run past its pause."""
    gates.hold("train")
    job_id, reached = api.submit(**spec)["id"], 0
    while True:
        until(lambda reached=reached: api.job(job_id)["progress"]["epoch"] > reached)
        reached = api.job(pause(api, job_id))["checkpoint_epoch"]
        if reached > epoch:
            gates.open()
            return job_id
        api.post(f"/v1/jobs/{job_id}/resume")


def long_sweep(tables):
    (base, _), *_ = long_jobs(tables)
    return {"base": base, "search": {"type": "grid", "space": {"optimizer.learning_rate": [0.001, 0.003]}}}


def start_sweep(api, gates, request):
    """A sweep whose group has written a checkpoint."""
    gates.hold("train")
    checkpoints = api.data_dir / "blobs" / "checkpoints"
    before = set(checkpoints.iterdir())
    sweep_id = api.post("/v1/sweeps", request)["id"]
    until(lambda: set(checkpoints.iterdir()) - before, every=0.01)
    return sweep_id


def leave_webhook(api, spec, receiver):
    """A job whose webhook has been refused once."""
    job_id = api.submit(**spec, webhook_url=receiver.url("/ended", *[500] * 20))["id"]
    api.post(f"/v1/jobs/{job_id}/cancel")
    until(lambda: api.all("/v1/webhooks", work_id=job_id)[0]["last_result"])
    return {"work_id": job_id, "host": receiver.host, "secret": api.get("/v1/webhooks/secret")["secret"]}


def fetch(api, path):
    return succeeded(api.http.get(path)).json()


def answers_of(api, models):
    """By method, path and body."""
    paths = [
        f"/v1/{kind}/{each['id']}"
        for kind in ("datasets", "jobs", "sweeps", "models")
        for each in api.all(f"/v1/{kind}")
    ]
    below = {"datasets": "preview", "jobs": "history", "sweeps": "trials", "models": "surfaces"}
    paths += [f"{path}/{below[path.split('/')[2]]}" for path in paths]
    paths += ["/v1/aliases/price", "/v1/aliases/spare"]
    for model in api.all("/v1/models"):
        if model["metrics"]["validation"]:
            paths.append(f"/v1/models/{model['id']}/held_out?sample=50")
        if model["metrics"]["validation"] and model["classes"]:
            paths.append(f"/v1/models/{model['id']}/curves")
    answers = [{"method": "GET", "path": path, "body": None, "answer": fetch(api, path)} for path in paths]
    for model_id, dataset_id in models.items():
        rows = api.get(f"/v1/datasets/{dataset_id}/preview", limit=5)["rows"]
        requests = [
            ("predict", {"rows": rows}),
            ("predict", {"rows": rows[:1], "explain": True}),
            *((route, {"dataset_id": dataset_id}) for route in ("predict", "evaluate", "drift")),
        ]
        model = api.get(f"/v1/models/{model_id}")
        if model["task"] == "regression" and model["metrics"]["validation"]:
            requests.append(("predict", {"rows": rows, "interval": 0.7}))
        for route, body in requests:
            path = f"/v1/models/{model_id}/{route}"
            answers.append({"method": "POST", "path": path, "body": body, "answer": api.post(path, body)})
    return answers


def record(data_dir, gates):
    key = run("keys", "create", "ada", data_dir=data_dir).stdout.strip()
    settings = {"checkpoint_seconds": 0.5, "worker_restart_bytes": 8 * 2**30}
    with Service(data_dir, key=key, env=gates.env, **settings) as api:
        tables = upload_tables(api)
        models = train_models(api, tables)
        sweep = api.wait(api.post("/v1/sweeps", sweep_of(tables))["id"])
        models[sweep["model_id"]] = tables["shop.csv"]
        surfaces = f"/v1/models/{next(iter(models))}/surfaces"
        api.get(f"{surfaces}/{api.post(surfaces, {'points': 3})['id']}", wait=60)
        promote(api, api.all("/v1/models"))
        paused = {}
        for spec, epoch in long_jobs(tables):
            unbroken = api.train(**spec)["result"]
            paused[pause_after(api, gates, spec, epoch)] = unbroken
        price = {"dataset_id": tables["shop.csv"], "target": "price", "ignore": ["band"]}
        paused_budget = pause(api, start_budget(api, price, rounds=4))
        first = api.all("/v1/jobs")[-1]
        unbroken = api.wait(api.post("/v1/sweeps", long_sweep(tables))["id"])
        interrupted_sweep = {start_sweep(api, gates, long_sweep(tables)): unbroken["best"]}
        api.interrupt()

    with (
        Receiver() as receiver,
        Service(data_dir, key=key, workers=0, webhook_hosts=receiver.host) as api,
    ):
        # The other models' files are first asked for by a later release, which must then make them.
        downloads = {
            model["id"]: {
                format: hashlib.sha256(api.download(model["id"], format)).hexdigest()
                for format in model["downloads"]
            }
            for model in api.all("/v1/models")
            if model["spec"]["target"] in ("liked", "band")
        }
        webhook = leave_webhook(api, first["spec"], receiver)
        answers = answers_of(api, models)
        answers = [each for each in answers if not any(id in each["path"] for id in interrupted_sweep)]
        queued = {api.submit(**first["spec"])["id"]: first["result"]}
        queued_sweep = {api.post("/v1/sweeps", sweep_of(tables))["id"]: sweep["best"]}
        api.interrupt()
    return {
        "key": key,
        "answers": answers,
        "downloads": downloads,
        "predictable": models,
        "paused": paused,
        "paused_budget": paused_budget,
        "queued": queued,
        "queued_sweep": queued_sweep,
        "interrupted_sweep": interrupted_sweep,
        "webhook": webhook,
    }


def main(archive):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "expected.json").write_text(json.dumps(record(folder / "data", Gates(folder))))
        for disposable in ("scratch", "programs"):
            shutil.rmtree(folder / "data" / disposable)
        with tarfile.open(archive, "w:xz") as packed:
            packed.add(folder, ".")


if __name__ == "__main__":
    main(sys.argv[1])
