"""What `monotone` costs, in test error and in CPU time, beside the same job without it.

    python -m benchmarks.monotone                            # made-up tables whose truth is monotone
    python -m benchmarks.monotone --motor DIR motor          # claims, beside monotone LightGBM

DIR holds `train.csv.gz` and `test.csv.gz`, from the Belgian motor portfolio beMTPL97 of CASdatasets. That
part needs the `peers` group. Jobs train in this process, after one that traces the loop.
"""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import log_loss, mean_tweedie_deviance, root_mean_squared_error

from benchmarks.common import arguments, header, row
from tests.models.support import train

ROWS, TEST_ROWS = 4000, 20_000
NOISE = 0.3
"""The noise of a regression, as a share of the truth's standard deviation."""
TWEEDIE_POWER = 1.5

# Each truth rises with `a` and falls with `b`. The columns `u`, `v` and `kind` are free.
TRUTHS = {
    "additive": lambda t: np.tanh(2 * t.a) - np.exp(t.b / 2) + np.sin(2 * t.u) + t.v**2 / 2,
    "steps": lambda t: np.floor(t.a) - 2 * (t.b > 0.5) + np.abs(t.u) + t.kind / 2,
    "product": lambda t: 8 * expit(2 * t.a) * expit(-2 * t.b) + np.sin(2 * t.u),
    "minimum": lambda t: np.minimum(t.a, -t.b) + t.u * t.v / 2,
    "steepness": lambda t: t.a * (1 + np.sin(2 * t.u)) - t.b * t.kind / 2 + t.v,
    "shifted": lambda t: 2 * np.tanh(2 * (t.a + t.u)) - np.maximum(t.b - t.v, 0),
}
MONOTONE = {"a": "increasing", "b": "decreasing"}


def made_up(truth, rows, seed, classifies):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 4)), columns=[*"abuv"])
    table["kind"] = random.integers(5, size=rows)
    values = truth(table).to_numpy()
    values = (values - values.mean()) / values.std()
    table["y"] = random.random(rows) < expit(3 * values) if classifies else random.normal(values, NOISE)
    return table.assign(kind=[f"k{each}" for each in table.kind])


def columns_of(table):
    return {name: np.asarray(table[name].tolist()) for name in table}


def fit_and_predict(training, test, **fields):
    """Gives the predictions for the test rows, and the job's CPU seconds."""
    started = time.process_time()
    done = train(columns_of(training), **fields)
    temperature = done.report.result.temperature or 1
    seconds = time.process_time() - started
    done.networks = done.networks.at_temperature(temperature)
    return done.predict(columns_of(test))[:, -1], seconds


def truths(_):
    header("truth", "metric", "free", "monotone", "cost", "free, CPU s", "monotone, CPU s")
    for classifies, names in ((False, TRUTHS), (True, ("product", "steepness"))):
        metric, error = ("log loss", log_loss) if classifies else ("RMSE", root_mean_squared_error)
        train(columns_of(made_up(TRUTHS["additive"], ROWS, 0, classifies)), epochs=1)
        for name in names:
            both = made_up(TRUTHS[name], ROWS + TEST_ROWS, 1, classifies)
            training, test = both[:ROWS], both[ROWS:]
            free, free_seconds = fit_and_predict(training, test)
            held, seconds = fit_and_predict(training, test, monotone=MONOTONE)
            errors = error(test.y, free), error(test.y, held)
            row(name, metric, *errors, f"{errors[1] / errors[0] - 1:+.1%}", free_seconds, seconds)


def motor(folder):
    """Models the claims for a year of cover, with each policy weighted by its exposure."""
    training, test = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test"))
    training, test = (
        each.assign(y=each.amount / each.expo).drop(columns="amount") for each in (training, test)
    )
    fields = {"loss": "tweedie", "row_weights": "expo"}
    train(columns_of(training), **fields, epochs=1, subset=0.1)
    results = {
        "constant": (np.full(len(test), np.average(training.y, weights=training.expo)), 0.0),
        "free": fit_and_predict(training, test, **fields),
        "monotone": fit_and_predict(training, test, **fields, monotone={"bm": "increasing"}),
        "monotone LightGBM": _lightgbm(training, test),
    }
    header("model", "Tweedie deviance", "predicted over actual total", "CPU s")
    for name, (predicted, seconds) in results.items():
        deviance = mean_tweedie_deviance(test.y, predicted, sample_weight=test.expo, power=TWEEDIE_POWER)
        row(name, deviance, float(predicted @ test.expo / (test.y @ test.expo)), seconds)


def _lightgbm(training, test):
    """Averages five folds' models that each stop early, as the default job does."""
    import lightgbm

    started = time.process_time()
    inputs = pd.concat([training, test]).drop(columns=["y", "expo"])
    inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes(exclude="number"), "category"))
    settings = {
        "objective": "tweedie",
        "tweedie_variance_power": TWEEDIE_POWER,
        "monotone_constraints": [int(name == "bm") for name in inputs],
        "learning_rate": 0.03,
        "num_threads": 1,
        "verbose": -1,
    }
    rows = lightgbm.Dataset(inputs[: len(training)], training.y, weight=training.expo)
    stopping = lightgbm.early_stopping(50, verbose=False)
    folds = lightgbm.cv(settings, rows, 2000, stratified=False, callbacks=[stopping], return_cvbooster=True)
    predicted = np.mean(folds["cvbooster"].predict(inputs[len(training) :]), axis=0)
    return predicted, time.process_time() - started


if __name__ == "__main__":
    parts = {"truths": truths, "motor": motor}
    parsed = arguments(
        __doc__, parts=parts, more=lambda parser: parser.add_argument("--motor", type=Path, metavar="DIR")
    )
    for part in parsed.only:
        if part == "motor" and not parsed.motor:
            print("\nThe claims need --motor.")
        else:
            parts[part](parsed.motor)
