"""The default model on public tables: its test log loss or RMSE, and how near its own score comes to that.

python -m benchmarks.tabular --data DIR [--tables TABLE ...] [--budget SECONDS] [--save FILE] [PART ...]

peers   beside CatBoost's and scikit-learn's defaults on DIR/splits, with the seconds to fit
harder  the seconds beside CatBoost's on DIR/harder, where it takes text and dates as categories
scores  the reported error over the test error, and the coverage of intervals, on DIR/splits and DIR/harder
budget  with a `time_budget`, over the peer's error and the default's, on the same tables
later   DIR/tables/bike-hour.csv in date order, trained on its first 80%
grown   `init_from`, on the rows that the parent knew and as many new ones

DIR/splits and DIR/harder hold index.json, with each table's target and task, TABLE/{train,test}.csv.gz, and
peer_scores.json.

`--save` adds to what its file holds, table by table, and `budget` sums up all that is there. So a long run
can be made in pieces.
"""

import json
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from benchmarks.common import arguments, header, row, timed, warm_service
from benchmarks.intervals import coverage, print_coverages

NUMBERS, WORDS = make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")
PARTS = ("peers", "harder", "scores", "budget", "later", "grown")
GROWN = ("adult", "telco", "phoneme", "california", "abalone")


class Table(NamedTuple):
    folder: Path
    target: str
    task: str
    is_split_by_time: bool
    peer_error: float
    """As stored: CatBoost's, or a linear model's on TF-IDF if that is better."""

    @property
    def metric(self):
        return "log_loss" if self.task == "classification" else "rmse"


def tables_in(folder):
    peers = json.loads((folder / "peer_scores.json").read_text())
    return {
        name: Table(
            folder / name,
            entry["target"],
            entry["task"],
            bool(entry.get("order_by")),
            min(peers[name][each]["error"] for each in ("catboost", "tfidf_linear") if each in peers[name]),
        )
        for name, entry in json.loads((folder / "index.json").read_text()).items()
    }


def catboost(classifies, words):
    kind = CatBoostClassifier if classifies else CatBoostRegressor
    return kind(cat_features=words, random_seed=0, verbose=False, allow_writing_files=False)


def boosting(classifies, words):
    ranks = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan, max_categories=250)
    kind = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
    columns = make_column_transformer((ranks, WORDS), remainder="passthrough")
    return make_pipeline(columns, kind(categorical_features=[*range(len(words))] or None, random_state=0))


def mlp(classifies, words):
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), NUMBERS),
        (OneHotEncoder(handle_unknown="ignore", max_categories=100, sparse_output=False), WORDS),
    )
    network = (MLPClassifier if classifies else MLPRegressor)(early_stopping=True, random_state=0)
    return make_pipeline(
        columns, network if classifies else TransformedTargetRegressor(network, transformer=StandardScaler())
    )


def peer(make, table):
    folder, target, task, *_ = table
    train, test = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test"))
    truth, answers = train.pop(target), test.pop(target)
    words = WORDS(train)
    for frame in (train, test):
        frame[words] = frame[words].fillna("").astype(str)
    model, seconds = timed(make(task == "classification", words).fit, train, truth)
    if task == "classification":
        return log_loss(answers, model.predict_proba(test), labels=model.classes_), seconds
    return root_mean_squared_error(answers, model.predict(test)), seconds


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
    files = (table.folder / f"{part}.csv.gz" for part in ("train", "test"))
    return ours(service, *files, table.metric, target=table.target, task=table.task)


def against_peers(service, tables):
    names = ("bolddriver", "CatBoost", "sklearn boosting", "sklearn MLP")
    header("table", *(cell for name in names for cell in (name, "s")), "÷ CatBoost")
    results = {}
    for name, table in tables.items():
        own = by_default(service, table)
        scores = [(own["test"], own["seconds"]), *(peer(make, table) for make in (catboost, boosting, mlp))]
        cells = (cell for error, seconds in scores for cell in (error, f"{seconds:.1f}"))
        row(name, *cells, f"{scores[0][0] / scores[1][0]:.3f}")
        results[name] = scores
    errors, seconds = np.moveaxis(np.array([*results.values()]), 2, 0)
    for what, figures in (("Error", errors), ("Time", seconds)):
        ratios = figures[:, 0] / figures[:, 1]
        print(f"{what} over CatBoost's: median {np.median(ratios):.3f}, worst {ratios.max():.3f}.")
    return results


def times_against_catboost(service, tables):
    header("table", "bolddriver, s", "CatBoost, s", "× its speed")
    results = {}
    for name, table in tables.items():
        own, theirs = results[name] = by_default(service, table)["seconds"], peer(catboost, table)[1]
        row(name, f"{own:.1f}", f"{theirs:.1f}", f"{theirs / own:.2f}")
    speeds = [theirs / own for own, theirs in results.values()]
    print(f"Speed over CatBoost's: median {np.median(speeds):.2f}, worst {min(speeds):.2f}.")
    return results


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
        spec = {"dataset_id": service.upload(table.folder / "train.csv.gz")["id"], "target": table.target}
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
            test = tables[name].folder / "test.csv.gz"
            coverages[name] = result["intervals"] = coverage(service, result["model_id"], test)
    print_coverages(coverages, [name for name in tables if tables[name].is_split_by_time])
    return results


def with_budget(service, tables, seconds):
    """Gives each table's figures as soon as it has them."""
    header("table", "÷ peer", "default ÷ peer", "÷ default", "reported ÷ test", "s", "candidates", "blended")
    for name, table in tables.items():
        default = by_default(service, table)["test"]
        files = (table.folder / f"{part}.csv.gz" for part in ("train", "test"))
        result = ours(
            service, *files, table.metric, target=table.target, task=table.task, time_budget=seconds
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
        if ratios := [each["test"] / each["peer"] for name, each in results.items() if name in names]:
            print(
                f"Over the peer on {len(ratios)} of {title}: "
                f"median {np.median(ratios):.3f}, worst {max(ratios):.3f}."
            )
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
        frame = pd.read_csv(table.folder / "train.csv.gz", dtype=str, keep_default_na=False)
        old = frame[: len(frame) // 2].to_csv(index=False)
        grown = frame.sample(frac=1, random_state=0).to_csv(index=False)
        test = table.folder / "test.csv.gz"
        parent = ours(service, old, test, table.metric, target=table.target, task=table.task)
        results[name] = ours(
            service, grown, test, table.metric, target=table.target, init_from=parent["model_id"]
        )
        score_row(name, results[name], parent["test"])
    return results


def more_options(parser):
    parser.add_argument("--tables", nargs="+", help="only these tables")
    parser.add_argument("--budget", type=float, default=60, help="the seconds that `budget` gives each table")
    parser.add_argument("--save", type=Path, help="a JSON file for every figure and finding")


def main():
    options = arguments(__doc__, data=True, parts=PARTS, more=more_options)
    warnings.simplefilter("ignore")
    first = tables_in(options.data / "splits")
    harder = tables_in(options.data / "harder")
    every = first | harder

    def chosen(names):
        return {name: every[name] for name in options.tables or names}

    results = json.loads(options.save.read_text()) if options.save and options.save.exists() else {}
    with warm_service() as service:
        parts = {
            "peers": lambda: against_peers(service, chosen(first)).items(),
            "harder": lambda: times_against_catboost(service, chosen(harder)).items(),
            "scores": lambda: reported_scores(service, chosen(every)).items(),
            "budget": lambda: with_budget(service, chosen(every), options.budget),
            "later": lambda: later_months(service, options.data / "tables" / "bike-hour.csv").items(),
            "grown": lambda: grown_data(service, chosen(GROWN)).items(),
        }
        for part in options.only:
            for name, figures in parts[part]():
                results.setdefault(part, {})[name] = figures
                if options.save:
                    options.save.write_text(json.dumps(results, indent=1))
            if part == "budget":
                sum_up_budgets(results[part], {"the first": first, "the harder": harder})


if __name__ == "__main__":
    main()
