"""The default model on real tables: its test log loss or RMSE, and how near its own score comes to that.

python -m benchmarks.tabular --data FOLDER [--data FOLDER ...] [--tables TABLE ...] [--save FILE] [PART ...]

default  the error, its ratio to the peer's, and the seconds; with `--against`, beside those of a saved run
peers    beside CatBoost's and scikit-learn's defaults, with the seconds to fit
times    the error and the seconds beside CatBoost's and LightGBM's
bag      likewise beside a bag of eight CatBoosts with early stopping
scores   the reported error over the test error, and the coverage of intervals
budget   with a `time_budget`, over the peer's error and the default's
grown    `init_from`, on the rows that the parent knew and as many new ones
later    FOLDER/bike-hour.csv in date order, trained on its first 80%

Without a PART it runs `default`. tables.py says what a FOLDER holds.

`--save` adds to what its file holds, table by table, and `default` and `budget` sum up all that is there.
So a long run can be made in pieces.
"""

import argparse
import json
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import header, row, timed, warm_service
from benchmarks.intervals import coverage, print_coverages
from benchmarks.peers import boosting, catboost, catboost_bag, lightgbm, mlp
from benchmarks.tables import tables_in

PARTS = ("default", "peers", "times", "bag", "scores", "budget", "grown", "later")


def ours(service, train, test, metric, **spec):
    """Timed from the POST to `succeeded`: compiling and judging included."""
    job, seconds = timed(service.train, dataset_id=service.upload(train)["id"], **spec)
    held_back = service.upload(test, model_id=job["model_id"])
    evaluation = service.evaluate(job["model_id"], held_back["id"])
    assert evaluation["rows"] == held_back["rows"]
    return {
        "model_id": job["model_id"],
        "reported": job["result"]["metrics"]["validation"][metric],
        "test": evaluation[metric],
        "seconds": seconds,
        "queued": job["timings"]["queued"],
        "validation": job["spec"]["validation"],
        "training_findings": job["findings"],
        "test_findings": evaluation["findings"],
        "test_rows": evaluation["rows"],
        "candidates": job["result"].get("candidates"),
        "candidates_tried": job["result"].get("candidates_tried"),
    }


@cache
def by_default(service, table):
    return ours(service, *table.files, table.metric, target=table.target, task=table.task)


def default_errors(service, tables, earlier):
    """Gives each table's figures as soon as it has them. `earlier` holds those of another run, or nothing."""
    header("table", "error", "÷ peer", "s", *(["error ÷ earlier", "time ÷ earlier"] if earlier else []))
    for name, table in tables.items():
        result = by_default(service, table) | {"peer": table.peer_error}
        changes = [result[key] / earlier[name][key] for key in ("test", "seconds") if name in earlier]
        row(name, result["test"], result["test"] / result["peer"], f"{result['seconds']:.1f}", *changes)
        yield name, result


def sum_up_defaults(results, earlier):
    print(f"\n{len(results)} tables took {sum(each['seconds'] for each in results.values()):.0f} s.")
    print_ratios(
        "Error over the peer's", {name: each["test"] / each["peer"] for name, each in results.items()}
    )
    if shared := results.keys() & earlier.keys():
        for what, key in (("Error", "test"), ("Time", "seconds")):
            ratios = {name: results[name][key] / earlier[name][key] for name in shared}
            print_ratios(f"{what} over the earlier run's", ratios)


def print_ratios(what, ratios):
    values = list(ratios.values())
    print(
        f"{what}: median {np.median(values):.3f}, geometric mean {np.exp(np.mean(np.log(values))):.3f}, "
        f"worst {max(values):.3f} on {max(ratios, key=ratios.get)}."
    )


def against_peers(service, tables, *peers):
    """Gives each table's error and seconds, ours and then each peer's, as soon as it has them."""
    names = [peer.__name__ for peer in peers]
    header("table", *(cell for name in ("bolddriver", *names) for cell in (name, "s")))
    results = {}
    for name, table in tables.items():
        own = by_default(service, table)
        results[name] = [(own["test"], own["seconds"]), *map(table.score, peers)]
        row(name, *(cell for error, seconds in results[name] for cell in (error, f"{seconds:.2f}")))
        yield name, results[name]
    errors, seconds = np.moveaxis(np.array([*results.values()]), 2, 0)
    for place, peer in enumerate(names, start=1):
        print_ratios(f"Error over {peer}'s", dict(zip(results, errors[:, 0] / errors[:, place], strict=True)))
        speeds = seconds[:, place] / seconds[:, 0]
        print(f"Speed over {peer}'s: median {np.median(speeds):.2f}, worst {speeds.min():.2f}.")
        slow = np.array([*results])[seconds[:, 0] > 1.5 * seconds[:, place] + 1]
        print(f"{len(slow)} tables take over 1.5 times its time plus a second: {', '.join(slow)}")


def score_header(first, *more):
    header(first, "reported", "test", "reported ÷ test", *more, "warnings")


def score_row(name, result, *more):
    findings = result["training_findings"] + result["test_findings"]
    codes = dict.fromkeys(each["code"] for each in findings if each["level"] == "warning")
    ratio = result["reported"] / result["test"]
    row(name, result["reported"], result["test"], f"{ratio:.3f}", *more, ", ".join(codes))


def reported_scores(service, tables):
    score_header("table", "test ÷ peer")
    results = {}
    for name, table in tables.items():
        spec = {"dataset_id": service.upload(table.files[0])["id"], "target": table.target}
        check = service.http.post("/v1/jobs?validate_only=true", json=spec | {"task": table.task})
        if check.status_code == 422:
            print(f"| {name} | refused: {check.json()['detail']} |")
            continue
        results[name] = by_default(service, table)
        score_row(name, results[name], f"{results[name]['test'] / table.peer_error:.3f}")
    at_random = [result for name, result in results.items() if not tables[name].is_split_by_time]
    if ratios := [result["reported"] / result["test"] for result in at_random]:
        low, median, high = np.quantile(ratios, [0.25, 0.5, 0.75])
        print(
            f"\nReported over test error on the {len(ratios)} tables that are not split by time: "
            f"median {median:.3f}, quartiles {low:.3f} and {high:.3f}."
        )
    coverages = {}
    for name, result in results.items():
        if tables[name].task == "regression":
            _, test = tables[name].files
            coverages[name] = result["intervals"] = coverage(service, result["model_id"], test)
    print_coverages(coverages, [name for name in tables if tables[name].is_split_by_time])
    return results


def with_budget(service, tables, seconds):
    """Gives each table's figures as soon as it has them."""
    header("table", "÷ peer", "default ÷ peer", "÷ default", "reported ÷ test", "s", "candidates", "blended")
    for name, table in tables.items():
        default = by_default(service, table)["test"]
        result = ours(
            service, *table.files, table.metric, target=table.target, task=table.task, time_budget=seconds
        )
        result["seconds"] -= result["queued"]  # A budget runs from when a worker takes the job.
        test, peer_error = result["test"], table.peer_error
        ratios = (test / peer_error, default / peer_error, test / default, result["reported"] / test)
        cells = (*(f"{ratio:.3f}" for ratio in ratios), f"{result['seconds']:.1f}")
        row(name, *cells, result["candidates_tried"], len(result["candidates"]))
        yield name, result | {"budget": seconds, "peer": peer_error, "default": default}


def sum_up_budgets(results, groups):
    print()
    for title, names in groups.items():
        if ratios := {name: each["test"] / each["peer"] for name, each in results.items() if name in names}:
            print_ratios(f"Error over the peer's on {len(ratios)} of {title}", ratios)
    gains = {name: each["test"] / each["default"] for name, each in results.items()}
    print(f"Over the default's error: mean {np.mean([*gains.values()]):.3f}.")
    if large := [name for name, each in results.items() if each["test_rows"] >= 1000]:
        worst = max(large, key=gains.get)
        print(f"The worst with 1,000 test rows: {gains[worst]:.3f}, on {worst}.")
    used = [each["seconds"] / each["budget"] for each in results.values()]
    print(f"Seconds over the budget: {min(used):.2f} to {max(used):.2f}.")


def later_months(service, file):
    frame = pd.read_csv(file).drop(columns=["casual", "registered", "instant"])
    first = round(0.8 * len(frame))
    files = [part.to_csv(index=False) for part in (frame[:first], frame[first:])]
    ways = {
        "default": {},
        "no refit": {"validation": {"refit": False}},
        "backtest of 4 folds": {"validation": {"order_by": "dteday", "folds": 4}},
        "5 random folds": {"validation": {"folds": 5}},
    }
    score_header("bike-hour")
    results = {}
    for name, way in ways.items():
        results[name] = ours(service, *files, "rmse", target="cnt", **way)
        score_row(name, results[name])
    return results


def grown_data(service, tables):
    score_header("init_from", "parent's test")
    results = {}
    for name, table in tables.items():
        train, test = table.files
        frame = pd.read_csv(train, dtype=str, keep_default_na=False)
        old = frame[: len(frame) // 2].to_csv(index=False)
        grown = frame.sample(frac=1, random_state=0).to_csv(index=False)
        parent = ours(service, old, test, table.metric, target=table.target, task=table.task)
        results[name] = ours(
            service, grown, test, table.metric, target=table.target, init_from=parent["model_id"]
        )
        score_row(name, results[name], parent["test"])
    return results


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, action="append", required=True, help="a folder of tables")
    parser.add_argument("--tables", nargs="+", help="only these tables")
    parser.add_argument("--budget", type=float, default=60, help="the seconds that `budget` gives each table")
    parser.add_argument("--save", type=Path, help="a JSON file for every figure and finding")
    parser.add_argument("--against", type=Path, help="a file that an earlier run of `default` saved")
    parser.add_argument("parts", nargs="*", default=["default"], metavar="PART")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    return options


def main():
    options = parse_options()
    warnings.simplefilter("ignore")
    folders = {folder.name: tables_in(folder) for folder in options.data}
    every = {name: table for tables in folders.values() for name, table in tables.items()}
    tables = {name: every[name] for name in options.tables or every}
    earlier = json.loads(options.against.read_text())["default"] if options.against else {}
    results = json.loads(options.save.read_text()) if options.save and options.save.exists() else {}
    with warm_service() as service:
        parts = {
            "default": lambda: default_errors(service, tables, earlier),
            "peers": lambda: against_peers(service, tables, catboost, boosting, mlp),
            "times": lambda: against_peers(service, tables, catboost, lightgbm),
            "bag": lambda: against_peers(service, tables, catboost_bag),
            "scores": lambda: reported_scores(service, tables).items(),
            "budget": lambda: with_budget(service, tables, options.budget),
            "grown": lambda: grown_data(service, tables).items(),
            "later": lambda: later_months(service, every["bike-hour"].folder / "bike-hour.csv").items(),
        }
        for part in options.parts:
            for name, figures in parts[part]():
                results.setdefault(part, {})[name] = figures
                if options.save:
                    options.save.write_text(json.dumps(results, indent=1))
            if part == "default":
                sum_up_defaults(results[part], earlier)
            if part == "budget":
                sum_up_budgets(results[part], folders)


if __name__ == "__main__":
    main()
