"""The default model beside CatBoost's and scikit-learn's defaults: test log loss or RMSE, and seconds to fit.

python -m benchmarks.tabular --data DIR [TABLE ...]

DIR/splits holds index.json, with each table's target and task, and TABLE/{train,test}.csv.gz.
"""

import json
import warnings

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

NUMBERS, WORDS = make_column_selector(dtype_include="number"), make_column_selector(dtype_exclude="number")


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


def peer(make, folder, target, task):
    train, test = (pd.read_csv(folder / f"{part}.csv.gz") for part in ("train", "test"))
    truth, answers = train.pop(target), test.pop(target)
    words = WORDS(train)
    for frame in (train, test):
        frame[words] = frame[words].fillna("").astype(str)
    model, seconds = timed(make(task == "classification", words).fit, train, truth)
    if task == "classification":
        return log_loss(answers, model.predict_proba(test), labels=model.classes_), seconds
    return root_mean_squared_error(answers, model.predict(test)), seconds


def ours(service, folder, target, task):
    """Timed from the POST to `succeeded`: compiling, metrics and every export included."""
    train = service.upload(folder / "train.csv.gz")
    job, seconds = timed(service.train, dataset_id=train["id"], target=target, task=task)
    test = service.upload(folder / "test.csv.gz", model_id=job["model_id"])
    metrics = service.evaluate(job["model_id"], test["id"])
    assert metrics["rows"] == test["rows"]
    return metrics["log_loss" if task == "classification" else "rmse"], seconds


def main():
    options = arguments(__doc__, data=True)
    index = json.loads((options.data / "splits" / "index.json").read_text())
    warnings.simplefilter("ignore")
    results = []
    with warm_service() as service:
        header(
            "table",
            "bolddriver",
            "s",
            "CatBoost",
            "s",
            "sklearn boosting",
            "s",
            "sklearn MLP",
            "s",
            "÷ CatBoost",
        )
        for name in options.only or index:
            table = options.data / "splits" / name, index[name]["target"], index[name]["task"]
            scores = [ours(service, *table), *(peer(make, *table) for make in (catboost, boosting, mlp))]
            row(
                name,
                *(cell for error, seconds in scores for cell in (error, f"{seconds:.1f}")),
                f"{scores[0][0] / scores[1][0]:.3f}",
            )
            results.append(scores)
    errors, seconds = np.moveaxis(np.array(results), 2, 0)
    ratios, totals = errors[:, 0] / errors[:, 1], seconds.sum(axis=0)
    print(f"\nError over CatBoost's: median {np.median(ratios):.3f}, worst {ratios.max():.3f}.")
    print(f"Time: {totals[0]:.0f} s against CatBoost's {totals[1]:.0f} s, or {totals[0] / totals[1]:.2f}×.")


if __name__ == "__main__":
    main()
