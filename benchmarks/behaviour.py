"""Check that a change to the code leaves every result as it was.

    python -m benchmarks.behaviour record FILE [CASE ...]     before the change
    python -m benchmarks.behaviour compare FILE [CASE ...]    after it

Training is deterministic on one machine. So this runs a spread of small jobs and sweeps through a real
service, and keeps all that a user could see of them: specs, histories, scores, weights, predictions and
comparisons. `compare` runs them again, prints each case's largest difference, and exits with 1 if any is
beyond rounding. A CASE may be a pattern, such as 'sweep_*'. Recording some cases keeps the file's others.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import defaultdict
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tests.harness import PENGUINS, Service

# float32 has seven digits, and a few hundred steps of training amplify an error in the last of them.
ROUNDING = 1e-4
DIFFERENCES_SHOWN = 8

# These differ from run to run, or are wording for people. Fields whose names end in `_id` or `_at` do too.
IGNORED_FIELDS = {"id", "init_from", "seconds", "timings", "checkpoint_epoch", "versions", "detail", "notes"}


# Tables. Each function draws so many rows, with the target in `y`.


def numbers(random, rows):
    a, b, c = random.normal(size=(3, rows))
    colour = random.choice(["red", "green", "blue"], rows)
    y = np.sin(2 * a) + b + (colour == "red") + 0.2 * random.normal(size=rows)
    c[random.random(rows) < 0.1] = np.nan
    return pd.DataFrame({"a": a, "b": b, "c": c + 0.5 * y, "colour": colour, "y": y})


def rare_class(random, rows):
    table = numbers(random, rows)
    return table.assign(y=np.where(table.y + random.normal(size=rows) > 2, "yes", "no"))


def weighted(random, rows, base=numbers):
    return base(random, rows).assign(weight=random.choice([0.0, 0.5, 1.0, 4.0], rows))


def two_targets(random, rows):
    table = numbers(random, rows)
    return table.assign(z=100 * (table.a * table.b + 0.3 * random.normal(size=rows)))


def counts(random, rows):
    table = numbers(random, rows)
    return table.assign(y=random.poisson(np.exp(0.6 * table.y)))


def repeated_rows(random, rows):
    return numbers(random, rows // 2).sample(rows, replace=True, random_state=random)


def reviews(random, rows):
    filler = [f"{first}{second}" for first in ("ta", "mo", "ri", "sen") for second in ("lin", "ko", "ver")]
    is_good = random.random(rows) < 0.5
    verdicts = np.where(is_good ^ (random.random(rows) < 0.1), "splendid", "dreadful")
    texts = [" ".join(random.permutation([verdict, *random.choice(filler, 7)])) for verdict in verdicts]
    return pd.DataFrame(
        {"review": texts, "a": random.normal(size=rows), "y": np.where(is_good, "up", "down")}
    )


def towns(random, rows):
    table = numbers(random, rows)
    town = random.integers(80, size=rows)
    return table.assign(town=[f"town{each}" for each in town], y=table.y + town % 4)


def among_noise(random, rows):
    """Two of 30 columns matter, and each shows it alone. So the screened networks win."""
    x = random.normal(size=(rows, 30))
    y = np.sin(2 * x[:, 0]) + x[:, 1] + 0.1 * random.normal(size=rows)
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def pair_among_noise(random, rows):
    """Two of the columns matter only together, which screening cannot see. So the screened networks lose."""
    x = random.normal(size=(rows, 12))
    return pd.DataFrame(x).add_prefix("x").assign(y=3 * x[:, 2] + x[:, 0] * x[:, 1])


def days(random, rows):
    table = numbers(random, rows)
    dates = pd.date_range("2020-01-01", periods=rows).strftime("%Y-%m-%d")
    return table.assign(day=dates, y=table.y + np.linspace(0, 2, rows))


def patients(random, rows):
    table = numbers(random, rows)
    patient = random.integers(40, size=rows)
    return table.assign(patient=[f"p{each}" for each in patient], y=table.y + patient % 3)


def upload(service, draw, rows):
    """Uploads a table to train on and another of later rows, and returns their ids."""
    table = draw(np.random.default_rng(0), rows + rows // 2).round(4)
    return [service.upload(part.to_csv(index=False))["id"] for part in (table[:rows], table[rows:])]


# What is kept of a model, a job and a sweep.


def answer_of(response):
    """A refusal is behaviour too, so it is kept like any other answer."""
    return {"http_status": response.status_code} | response.json()


def observe_model(service, model_id, dataset_id):
    path = f"/v1/models/{model_id}"
    model = service.get(path)
    del model["downloads"]
    arrays = service.weights(model_id)
    del arrays["metadata"]
    request = {"dataset_id": dataset_id}
    observed = {
        "model": model,
        "weights": {name: array.ravel().tolist() for name, array in arrays.items()},
        "predict": service.post(f"{path}/predict", request),
        "evaluate": answer_of(service.http.post(f"{path}/evaluate", json=request)),
        "held_out": answer_of(service.http.get(f"{path}/held_out")),
    }
    if model["task"] == "classification":
        observed["curves"] = answer_of(service.http.get(f"{path}/curves"))
    else:
        response = service.http.post(f"{path}/predict", json=request | {"interval": 0.9})
        observed["intervals"] = answer_of(response)
    return observed


def observe_job(service, fresh_id, **request):
    job = service.train(**request)
    return {"job": job, "history": service.history(job["id"])} | observe_model(
        service, job["model_id"], fresh_id
    )


def job(service, draw=numbers, rows=300, **request):
    dataset_id, fresh_id = upload(service, draw, rows)
    return observe_job(service, fresh_id, **{"dataset_id": dataset_id, "target": "y"} | request)


def penguins(service, target):
    dataset_id = service.upload(PENGUINS)["id"]
    return observe_job(service, dataset_id, dataset_id=dataset_id, target=target)


def validation_set(service):
    dataset_id, fresh_id = upload(service, rare_class, 300)
    request = {"dataset_id": dataset_id, "target": "y", "validation": {"dataset_id": fresh_id}, "epochs": 20}
    return observe_job(service, fresh_id, **request)


def init_from(service):
    dataset_id, fresh_id = upload(service, numbers, 300)
    parent = service.train(dataset_id=dataset_id, target="y", epochs=10)
    request = {"dataset_id": fresh_id, "target": "y", "init_from": parent["model_id"], "epochs": 10}
    return observe_job(service, dataset_id, **request)


def promotion(service, draw, alias, **request):
    """Tries to promote a better model and then a worse one."""
    dataset_id, fresh_id = upload(service, draw, 300)
    worse, better = (
        service.train(dataset_id=dataset_id, target="y", epochs=epochs, **request)["model_id"]
        for epochs in (1, 20)
    )
    path = f"/v1/aliases/{alias}"
    service.put(path, {"model_id": worse})
    observed = {}
    for name, model_id in {"better": better, "worse": worse}.items():
        response = service.http.put(path, json={"model_id": model_id, "if_better_on": fresh_id})
        observed[name] = answer_of(response)
        observed[name].pop("history", None)
    return observed


def budget(service):
    """How far a budget gets depends on the clock, so only its first round is kept."""
    dataset_id, _ = upload(service, numbers, 300)
    submitted = service.submit(dataset_id=dataset_id, target="y", time_budget=600)
    while not any(epoch["round"] for epoch in service.history(submitted["id"])):
        assert service.job(submitted["id"])["error"] is None
        time.sleep(0.2)
    history = service.history(submitted["id"])
    service.post(f"/v1/jobs/{submitted['id']}/cancel")
    service.wait(submitted["id"])
    return {"spec": submitted["spec"], "history": [epoch for epoch in history if epoch["round"] == 0]}


def sweep(service, search, base, draw=numbers, rows=300, **options):
    dataset_id, fresh_id = upload(service, draw, rows)
    request = {"base": {"dataset_id": dataset_id, "target": "y"} | base, "search": search} | options
    ended = service.wait(service.post("/v1/sweeps", request)["id"])
    assert ended["status"] == "succeeded", ended["error"]
    trials = service.all(f"/v1/sweeps/{ended['id']}/trials")
    return {"sweep": ended, "trials": trials} | observe_model(service, ended["model_id"], fresh_id)


def grid(space):
    return {"type": "grid", "space": space}


SHORT = {"epochs": 20}
SMALL_MLP = {"network": {"type": "mlp", "hidden": [6], "activation": "tanh"}, "epochs": 27}
RATE = "optimizer.learning_rate"

CASES = {
    "classification": partial(penguins, target="species"),
    "regression": partial(penguins, target="body_mass_g"),
    "text": partial(job, draw=reviews, **SHORT),
    "large_categories": partial(job, draw=towns, rows=600, **SHORT),
    "screening_wins": partial(job, draw=among_noise),
    "screening_loses": partial(job, draw=pair_among_noise, rows=1000, epochs=40),
    "screening_refit": partial(job, draw=among_noise, validation={"folds": 5, "refit": True}, **SHORT),
    "refit_in_time": partial(job, draw=days, validation={"order_by": "day"}, **SHORT),
    "backtest": partial(job, draw=days, validation={"order_by": "day", "folds": 4}, **SHORT),
    "groups": partial(job, draw=patients, validation={"group_by": "patient"}, **SHORT),
    "repeated_rows": partial(job, draw=repeated_rows, **SHORT),
    "validation_set": validation_set,
    "no_validation": partial(job, validation=None, **SHORT),
    "row_weights": partial(job, draw=weighted, row_weights="weight", **SHORT),
    "class_weights": partial(job, draw=rare_class, class_weights="balanced", **SHORT),
    "several_targets": partial(job, draw=two_targets, target=["y", "z"], **SHORT),
    "poisson": partial(job, draw=counts, loss="poisson", **SHORT),
    "init_from": init_from,
    "promotion_regression": partial(promotion, draw=numbers, alias="regression"),
    "promotion_classes": partial(promotion, draw=rare_class, alias="classes"),
    "promotion_weighted": partial(promotion, draw=weighted, alias="weighted", row_weights="weight"),
    "bold_driver": partial(
        job, optimizer={"type": "sgd"}, batch_size="full", callbacks=[{"type": "bold_driver"}], **SMALL_MLP
    ),
    "rprop": partial(job, optimizer={"type": "rprop"}, **SMALL_MLP),
    "lbfgs": partial(job, optimizer={"type": "lbfgs"}, **SMALL_MLP),
    "cascade": partial(job, network={"type": "cascade", "max_units": 2, "candidates": 2}),
    "bayesian": partial(job, regularization={"bayesian": True}, **SMALL_MLP),
    "budget": budget,
    "sweep_grid": partial(sweep, search=grid({RATE: [0.01, 0.1]}), base=SHORT, draw=rare_class),
    "sweep_screening": partial(sweep, search=grid({RATE: [0.01, 0.1]}), base=SHORT, draw=among_noise),
    "sweep_random": partial(
        sweep,
        search={"type": "random", "space": {RATE: {"min": 0.001, "max": 0.1, "log": True}}, "trials": 3},
        base=SMALL_MLP,
        repeats=3,
        subset=0.7,
    ),
    "sweep_halving": partial(
        sweep, search=grid({RATE: np.geomspace(1e-4, 0.1, 9).round(5).tolist()}), base=SMALL_MLP, halving=True
    ),
    "sweep_capacity": partial(
        sweep, search={"type": "capacity", "space": {"network.hidden": [[2], [4], [6]]}}, base=SMALL_MLP
    ),
    "sweep_unlike_trials": partial(sweep, search=grid({"optimizer.type": ["adam", "rprop"]}), base=SMALL_MLP),
    "sweep_one_by_one": partial(
        sweep, search=grid({"seed": [0, 1]}), base=SMALL_MLP | {"regularization": {"bayesian": True}}
    ),
}


# Comparing.


def series_of(answer):
    """Flattens nested JSON to one list of values for each field, such as `history.train_loss`."""
    series = defaultdict(list)

    def collect(path, value):
        if isinstance(value, dict):
            for name, item in value.items():
                if name not in IGNORED_FIELDS and not name.endswith(("_id", "_at")):
                    collect(f"{path}.{name}" if path else name, item)
        elif isinstance(value, list):
            for item in value:
                collect(path, item)
        else:
            series[path].append(value)

    collect("", answer)
    return dict(series)


def difference(before, after):
    """Returns the largest change in a series, as a share of its largest value, and a description of it.

    A change of length, or in anything but a number, counts as infinite.
    """
    if len(before) != len(after):
        return np.inf, f"{len(before)} values {before[:4]} became {len(after)} values {after[:4]}"
    changed = [(old, new) for old, new in zip(before, after, strict=True) if old != new]
    if not changed:
        return 0.0, ""
    for old, new in changed:
        if not (isinstance(old, int | float) and isinstance(new, int | float)):
            return np.inf, f"{old!r} became {new!r}"
    old, new = max(changed, key=lambda pair: abs(pair[0] - pair[1]))
    scale = max(abs(value) for value in before + after if isinstance(value, int | float))
    return abs(old - new) / scale, f"{old:.7g} became {new:.7g}"


def report(case, before, after):
    """Prints how a case has changed, and returns whether that is within rounding."""
    changes = {path: difference(before.get(path, []), after.get(path, [])) for path in before | after}
    largest_first = sorted(changes, key=lambda path: -changes[path][0])
    beyond_rounding = [path for path in largest_first if changes[path][0] > ROUNDING]
    largest, _ = changes[largest_first[0]]
    print(f"{case:24}{largest:<10.2g}{'CHANGED' if beyond_rounding else 'same'}", flush=True)
    for path in beyond_rounding[:DIFFERENCES_SHOWN]:
        print(f"    {path}: {changes[path][1]}")
    if others := beyond_rounding[DIFFERENCES_SHOWN:]:
        sections = dict.fromkeys(path.split(".")[0] for path in others)
        print(f"    and {len(others)} more fields, in {', '.join(sections)}")
    return not beyond_rounding


def record(service, cases, file):
    recorded = json.loads(file.read_text()) if file.exists() else {}
    for case in cases:
        started = time.perf_counter()
        recorded[case] = series_of(CASES[case](service))
        file.write_text(json.dumps(recorded))
        print(f"{case:24}{time.perf_counter() - started:.1f} s", flush=True)


def compare(service, cases, file):
    """Returns the cases that have changed or that fail."""
    recorded = json.loads(file.read_text())
    changed = []
    for case in cases:
        try:
            is_same = report(case, recorded[case], series_of(CASES[case](service)))
        except AssertionError as error:
            print(f"{case:24}FAILED: {error}", flush=True)
            is_same = False
        if not is_same:
            changed.append(case)
    return changed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("cases", nargs="*", default=["*"], help=f"all by default: {', '.join(CASES)}")
    options = parser.parse_args()
    for pattern in options.cases:
        if not any(fnmatch(case, pattern) for case in CASES):
            parser.error(f"no case matches {pattern}")
    cases = [case for case in CASES if any(fnmatch(case, pattern) for pattern in options.cases)]

    with tempfile.TemporaryDirectory() as folder, Service(folder) as service:
        if options.action == "record":
            record(service, cases, options.file)
            return
        changed = compare(service, cases, options.file)
    if changed:
        sys.exit(f"Changed: {' '.join(changed)}")


if __name__ == "__main__":
    main()
