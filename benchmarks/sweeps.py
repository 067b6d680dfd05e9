"""Sweeps through the HTTP API.

python -m benchmarks.sweeps --data DIR [PART ...]

DIR/splits holds the tables that `benchmarks.tabular` uses.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import scale

from benchmarks.common import arguments, timed, warm_service
from benchmarks.methods import largest_process
from tests.harness import ENDED, until

RATES, PENALTIES = np.geomspace(1e-4, 0.1, 8).tolist(), np.geomspace(1e-3, 10, 8).tolist()


def sweep(service, base, search, **options):
    started = service.post("/v1/sweeps", {"base": base, "search": search, **options})
    path = f"/v1/sweeps/{started['id']}"
    ended = until(lambda: (now := service.get(path, wait=30))["status"] in ENDED and now, 3600, every=0)
    assert ended["status"] == "succeeded", ended["error"]
    return ended


def trials(service, ended):
    return service.all(f"/v1/sweeps/{ended['id']}/trials")


def phoneme(service, data):
    return {
        "dataset_id": service.upload(data / "splits" / "phoneme" / "train.csv.gz")["id"],
        "target": "class",
        "scaling": {"inputs": "standard"},
        "network": {"type": "mlp", "hidden": [16], "activation": "tanh"},
        "callbacks": [],
        "batch_size": 32,
        "epochs": 100,
    }


def grid(service, data):
    base, space = phoneme(service, data), {"optimizer.learning_rate": RATES, "regularization.l2": PENALTIES}
    ended, seconds = timed(sweep, service, base, {"type": "grid", "space": space})
    job = service.train(**ended["best"]["spec"])

    frame = pd.read_csv(data / "splits" / "phoneme" / "train.csv.gz")
    y, steps = frame.pop("class"), 0.8 * len(frame) / 32
    warnings.simplefilter("ignore")
    peer = GridSearchCV(
        MLPClassifier((16,), "tanh", batch_size=32, max_iter=100, n_iter_no_change=100, random_state=0),
        # Its `alpha` is divided by the batch's rows, and `l2` by all rows.
        {"learning_rate_init": RATES, "alpha": [l2 / steps for l2 in PENALTIES]},
        scoring="neg_log_loss",
        cv=StratifiedShuffleSplit(1, test_size=0.2, random_state=0),
        n_jobs=-1,
        refit=False,
    )
    theirs = timed(peer.fit, scale(frame), y)[1]
    print(
        f"64 trials: {seconds:.1f} s, and scikit-learn {theirs:.1f} s, or {theirs / seconds:.1f}×. "
        f"{ended['timings']}"
    )
    own = job["result"]["metrics"]["validation"]["log_loss"]
    print(
        f"Best log loss {ended['best']['score']:.4f}, as a job {own:.4f}, "
        f"and scikit-learn's {-peer.best_score_:.4f}."
    )


def decades(service, data):
    base = phoneme(service, data) | {"optimizer": {"type": "sgd"}, "epochs": 30}
    fine = sweep(
        service,
        base,
        {"type": "grid", "space": {"optimizer.learning_rate": np.geomspace(1e-3, 10, 81).tolist()}},
    )
    rate, loss = fine["best"]["params"]["optimizer.learning_rate"], fine["best"]["score"]
    for factor in (1e-3, 1e3):
        found = sweep(
            service, base, {"type": "decades", "space": {"optimizer.learning_rate": 1.3 * rate * factor}}
        )
        count = len(trials(service, found))
        print(
            f"Decades from {factor:g}× the best rate: "
            f"{found['best']['score'] / loss:.3f}× the best loss of 81, in {count} trials."
        )


def capacity(service, data):
    base = {key: phoneme(service, data)[key] for key in ("dataset_id", "target")} | {
        "network": {"type": "mlp", "activation": "tanh"}
    }
    ended = sweep(service, base, {"type": "capacity"}, repeats=3)
    full = {
        each["params"]["network.hidden"][0]: each["score"]
        for each in trials(service, ended)
        if each["params"]["subset"] == 1
    }
    fit = ended["capacity"]
    print(
        f"Capacity: {fit['hidden_units']} units, "
        f"{full[fit['hidden_units']] / min(full.values()):.3f}× the best measured; R² {fit['r2']:.2f}."
    )


def growth(service, data):
    for rows, count in ((5000, 20), (50_000, 20), (5000, 200)):
        x = np.random.default_rng(0).normal(size=(rows, 8))
        base = {
            "dataset_id": service.upload({"x": x, "y": np.sin(x[:, 0])})["id"],
            "target": "y",
            "callbacks": [],
        }
        base |= {"network": {"type": "mlp", "hidden": [32]}, "batch_size": 32, "epochs": 30}
        search = {
            "type": "random",
            "space": {"optimizer.learning_rate": {"min": 1e-4, "max": 0.1, "log": True}},
        }
        with largest_process(service) as peak:
            ended, seconds = timed(sweep, service, base, search | {"trials": count})
        print(
            f"{rows:,} rows, {count} trials: {seconds:.1f} s "
            f"({ended['timings']['train']:.1f} s training), {peak[0]:,.0f} MiB."
        )


def main():
    parts = {part.__name__: part for part in (grid, decades, capacity, growth)}
    options = arguments(__doc__, data=True, parts=parts)
    with warm_service() as service:
        for name in options.only:
            parts[name](service, options.data)


if __name__ == "__main__":
    main()
