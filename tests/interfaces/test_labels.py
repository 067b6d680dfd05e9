"""Several labels at once, through HTTP, the client, the estimators and the command line."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, recall_score, roc_auc_score

from bolddriver import ApiError, Client
from bolddriver.sklearn import BoldDriverClassifier, BoldDriverRegressor
from tests.harness import refused, said

LINEAR = {"network": {"type": "mlp", "hidden": []}, "optimizer": {"type": "lbfgs"}, "epochs": 20}
PRESENT = {"urgent": 1, "billing": "yes", "spam": True}
NAMES = list(PRESENT)


def tickets(rows, seed):
    """Each label is written in its own way. Half of the rows lack `billing`, and the first lacks them all."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    urgent, billing, spam = random.random((3, rows)) < expit([3 * a - 1, 2 * (a + b), -3 * b - 2])
    table = pd.DataFrame(
        {
            "a": a,
            "b": b,
            "urgent": urgent.astype(int),
            "billing": np.where(billing, "yes", "no"),
            "spam": spam,
        }
    ).astype(dict.fromkeys(NAMES, object))
    table.loc[random.random(rows) < 0.5, "billing"] = None
    table.loc[0, NAMES] = None
    return table


def upload(service, table):
    return service.upload(table.to_csv(index=False))["id"]


@pytest.fixture(scope="module")
def spec(service):
    return LINEAR | {"dataset_id": upload(service, tickets(1000, 0)), "target": NAMES}


@pytest.fixture(scope="module")
def job(service, spec):
    return service.train(**spec, validation={"folds": 3})


@pytest.fixture(scope="module")
def model(job):
    return job["model_id"]


def test_a_prediction_has_the_labels_and_a_probability_for_each(service, job, model):
    card = service.get(f"/v1/models/{model}")
    assert card["task"] == "multilabel"
    assert card["labels"] == {"urgent": [0, 1], "billing": ["no", "yes"], "spam": [False, True]}
    assert job["result"]["metrics"]["validation"]["rows"] == 999

    rows = [{"a": 2, "b": 0}, {"a": -2, "b": 0}]
    first, second = service.predict(model, rows=rows)
    assert (list(first), list(first["probabilities"])) == (["labels", "probabilities"], NAMES)
    assert (first["labels"], second["labels"]) == (["urgent", "billing"], [])
    assert service.predict(model, rows=rows, threshold=0)[1]["labels"] == NAMES
    own = {"spam": first["probabilities"]["spam"], "urgent": 1}
    assert service.predict(model, rows=rows, threshold=own)[0]["labels"] == ["billing", "spam"]

    explained = service.predict(model, rows=rows[:1], explain=True)[0]
    total = np.sum([explained["base"], *explained["contributions"].values()], axis=0)
    np.testing.assert_allclose(total, list(first["probabilities"].values()), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "pointer"),
    [
        ({"threshold": {"urgnet": 0.5}}, "/threshold"),
        ({"threshold": {"urgent": 2}}, "/threshold/urgent"),
        ({"threshold": 2}, "/threshold"),
        ({"interval": 0.9}, "/interval"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(service, model, options, pointer):
    answer = service.http.post(f"/v1/models/{model}/predict", json={"rows": [{"a": 0, "b": 0}], **options})
    assert [each["pointer"] for each in refused(answer, 422)["errors"]] == [pointer]


def test_each_labels_threshold_and_scores_hold_on_new_rows(client, model):
    new = tickets(4000, 1)
    thresholds = client.threshold(model, recall=0.9)
    assert thresholds["spam"] == client.threshold(model, recall=0.9, label="spam")
    predicted = client.predict(model, new, threshold=thresholds)
    as_json = client.predict(
        model, new[["a", "b"]][:5].to_dict("records"), threshold=thresholds, frame="pandas"
    )
    pd.testing.assert_frame_equal(as_json, predicted[:5], check_dtype=False)
    scores = client.evaluate(model, new).per_target
    for name, present in PRESENT.items():
        known = new[name].notna()
        truth, own = new[name][known] == present, predicted[known]
        assert recall_score(truth, own[f"label_{name}"]) == pytest.approx(0.9, abs=0.06)
        assert scores[name].rows == known.sum()
        assert scores[name].log_loss == pytest.approx(log_loss(truth, own[f"probability_{name}"]))
        assert scores[name].roc_auc == pytest.approx(roc_auc_score(truth, own[f"probability_{name}"]))
    with pytest.raises(ApiError, match="not one of the labels"):
        client.curves(model, label="ham")


def test_the_held_out_predictions_give_the_jobs_scores(client, job, model):
    held_out = client.held_out(model, frame="pandas")
    curves = client.curves(model)
    assert curves.calibration_error < 0.05
    for name, own in job["result"]["metrics"]["validation"]["per_target"].items():
        rows = held_out.dropna(subset=f"actual_{name}")
        assert len(rows) == own["rows"] == curves.per_target[name].rows
        assert log_loss(rows[f"actual_{name}"], rows[f"probability_{name}"]) == pytest.approx(own["log_loss"])


def test_a_file_with_an_empty_label_or_a_third_value_is_scored_as_far_as_it_goes(service, model):
    table = tickets(200, 2).assign(spam=None)
    table.loc[1, "billing"] = "maybe"
    dataset_id = upload(service, table)
    evaluation = service.evaluate(model, dataset_id)
    assert list(evaluation["per_target"]) == ["urgent", "billing"]
    assert "'billing'" in said(evaluation, "unknown_classes")
    drift = service.post(f"/v1/models/{model}/drift", {"dataset_id": dataset_id})
    assert [column["drifted"] for column in drift["columns"]] == [False, False]


def test_the_command_line(cli, model, tmp_path):
    tickets(50, 3).to_csv(path := tmp_path / "new.csv", index=False)
    lines = cli("models", "threshold", model, "--recall", 0.8).stdout.split()
    thresholds = {name: float(number) for name, number in (line.split("=") for line in lines)}
    chosen = json.loads(cli("models", "threshold", model, "--recall", 0.8, "--json").stdout)
    assert thresholds == {name: chosen[name]["threshold"] for name in NAMES}
    printed = cli("predict", model, path, *(f"--threshold={line}" for line in lines)).stdout
    scored = pd.read_csv(io.StringIO(printed))
    for name, threshold in thresholds.items():
        assert scored[f"label_{name}"].tolist() == (scored[f"probability_{name}"] >= threshold).tolist()
    cli("predict", model, path, "-o", tmp_path / "scored.xlsx")
    assert (
        pd.read_excel(tmp_path / "scored.xlsx", engine="openpyxl").columns.tolist() == scored.columns.tolist()
    )
    assert "billing = yes" in cli("models", "show", model).stdout
    assert "billing: ROC AUC" in cli("evaluate", model, path).stdout
    assert "Flagging 'yes' in billing" in cli("models", "curves", model).stdout


def test_the_mlflow_download_declares_the_columns_of_a_scored_file(service, model):
    manifest = zipfile.ZipFile(io.BytesIO(service.download(model, "mlflow"))).read("MLmodel").decode()
    assert all(f"{field}_{name}" in manifest for field in ("label", "probability") for name in NAMES)


def test_a_model_goes_on_and_is_promoted_only_if_its_callers_still_work(service, spec, model):
    more = tickets(1000, 4).assign(spam=False)
    child = service.train(
        dataset_id=upload(service, more),
        target=NAMES,
        init_from=model,
        optimizer={"type": "lbfgs"},
        epochs=20,
    )
    assert child["spec"]["task"] == "multilabel"
    asked = {"dataset_id": upload(service, more.replace("yes", "ja")), "target": NAMES, "init_from": model}
    assert "'ja'" in refused(service.http.post("/v1/jobs", json=asked), 422)["detail"]

    # The child has learned that there is no spam, and so is worse on rows that have some.
    service.put("/v1/aliases/tickets", {"model_id": child["model_id"]})
    judge = upload(service, tickets(500, 5))
    comparison = service.put("/v1/aliases/tickets", {"model_id": model, "if_better_on": judge})["comparison"]
    assert comparison["candidate"]["score"] == pytest.approx(service.evaluate(model, judge)["log_loss"])

    turned = upload(service, tickets(1000, 0).replace("yes", "ja"))
    other = service.train(**spec | {"dataset_id": turned}, validation={"folds": 3})
    answer = service.http.put("/v1/aliases/tickets", json={"model_id": other["model_id"]})
    assert "'billing'" in refused(answer, 409, "breaks_callers")["detail"]


@pytest.mark.slow
def test_a_sweep_and_a_budget_choose_by_the_log_loss(service, spec):
    base = {name: value for name, value in spec.items() if name not in ("dataset_id", "target")}
    search = {"type": "grid", "space": {"regularization.l2": [1e4, 0.1]}}
    with Client(service.url) as client:
        sweep = client.sweep(spec["dataset_id"], NAMES, search, base=base, progress=False)
        assert client.model(sweep).spec["regularization"]["l2"] == 0.1
    result = service.train(dataset_id=spec["dataset_id"], target=NAMES, time_budget=8)["result"]
    assert result["metrics"]["validation"]["log_loss"] <= result["default_score"] + 1e-9


@pytest.mark.slow
def test_the_estimators_take_a_matrix_with_gaps(service):
    table = tickets(1000, 0)[1:]
    x = table[["a", "b"]].to_numpy()
    y = np.column_stack(
        [(table[name] == present).mask(table[name].isna()) for name, present in PRESENT.items()]
    )
    y = y.astype(float)
    classifier = BoldDriverClassifier(service.url, **LINEAR).fit(x, y)
    probabilities = classifier.predict_proba(x)
    assert np.array_equal(classifier.predict(x), probabilities > 0.5)
    values = BoldDriverRegressor(service.url, **LINEAR).fit(x, y).predict(x)
    for place, known in enumerate(~np.isnan(y.T)):
        assert (
            min(roc_auc_score(y[known, place], each[known, place]) for each in (probabilities, values)) > 0.85
        )
    with pytest.raises(ValueError, match="only 0, 1 and NaN"):
        classifier.fit(x, y + 1)
