"""Counts, ratings and classes, from the file to the answers."""

import csv
import io

import numpy as np
import onnxruntime
import pytest

QUICK = {"network": {"type": "mlp", "hidden": []}, "optimizer": {"type": "lbfgs"}, "epochs": 20}
X = np.random.default_rng(0).normal(size=600).round(3)
STARS = np.clip(np.round(4 + X + np.sin(99 * X)), 1, 5).astype(int)


def upload(service, labels):
    return service.upload("x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(X, labels, strict=True)))["id"]


@pytest.fixture(scope="module")
def stars_model(service):
    return service.train(dataset_id=upload(service, STARS), target="y", **QUICK)["model_id"]


@pytest.mark.slow
def test_a_count_is_a_regression_that_is_never_negative(service):
    claims = np.random.default_rng(1).poisson(np.exp(X / 2 - 1))
    job = service.train(dataset_id=upload(service, claims), target="y", **QUICK)
    assert job["spec"]["task"] == "regression"

    far = [-20.0, 20.0]
    values = [each["value"] for each in service.predict(job["model_id"], rows=[{"x": x} for x in far])]
    assert values[0] == 0 < values[1]
    session = onnxruntime.InferenceSession(service.download(job["model_id"], "onnx"))
    assert session.run(None, {"x": np.array(far)[:, None]})[0][:, 0].tolist() == values


@pytest.mark.slow
def test_a_rating_has_a_value_in_json_and_in_csv(service, stars_model):
    request = {"rows": [{"x": 0.3}]}
    (answer,) = service.predict(stars_model, **request)
    expected = sum(int(label) * chance for label, chance in answer["probabilities"].items())
    assert answer["value"] == pytest.approx(expected)
    text = service.http.post(
        f"/v1/models/{stars_model}/predict", json=request, headers={"Accept": "text/csv"}
    )
    (line,) = csv.DictReader(io.StringIO(text.text))
    assert (int(line["label"]), float(line["value"])) == (answer["label"], answer["value"])


@pytest.mark.slow
def test_evaluate_counts_an_unknown_class_as_wrong(service, stars_model):
    known = service.evaluate(stars_model, upload(service, [*STARS[:500], *[""] * 100]))
    mixed = service.evaluate(stars_model, upload(service, [*STARS[:500], *[6] * 100]))
    assert (known["rows"], mixed["rows"], mixed["unknown_class_rows"]) == (500, 600, 100)
    assert mixed["accuracy"] == pytest.approx(known["accuracy"] * 5 / 6)
    warnings = {each["code"] for each in mixed["findings"] if each["level"] == "warning"}
    assert warnings - {"evaluated_on_training_rows"} == {"unknown_classes"}


@pytest.mark.slow
@pytest.mark.parametrize("codes", [5, 30])
def test_a_recurring_word_is_a_class(service, codes):
    dataset = upload(service, ["other" if row % 7 == 0 else row % codes for row in range(len(X))])
    job = service.train(dataset_id=dataset, target="y", **QUICK)
    metrics = service.evaluate(job["model_id"], dataset)
    assert (metrics["rows"], len(metrics["per_class"])) == (600, codes + 1)
    assert (metrics["per_class"][-1]["label"], metrics["per_class"][-1]["rows"]) == ("other", 86)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wish", "metric"),
    [({"loss": "tweedie"}, "tweedie_deviance"), ({"scaling": {"target": "log"}}, "log_rmse")],
)
def test_amounts_stay_in_their_units_in_the_service_and_the_downloads(service, tmp_path, wish, metric):
    import keras

    dataset = upload(service, (1000 * np.exp(X)).round(2))
    job = service.train(dataset_id=dataset, target="y", **QUICK, **wish)
    (answer,) = service.predict(job["model_id"], rows=[{"x": 2}])
    assert answer["value"] == pytest.approx(1000 * np.exp(2), rel=1e-3)
    metrics = service.evaluate(job["model_id"], dataset)
    assert metrics["main"] == metric
    assert metrics[metric] < metrics["baseline"][metric] / 100

    (path := tmp_path / "model.keras").write_bytes(service.download(job["model_id"]))
    downloaded = keras.saving.load_model(path)({"x": np.array([[2.0]])})
    assert float(downloaded[0, 0]) == pytest.approx(answer["value"], rel=1e-5)


def test_a_loss_that_does_not_fit_is_refused_before_anything_is_queued(service):
    request = {"dataset_id": upload(service, X), "target": "y", "loss": "poisson"}
    answer = service.http.post("/v1/jobs", json=request)
    assert (answer.status_code, answer.json()["errors"][0]["pointer"]) == (422, "/loss")
    assert request["dataset_id"] not in [job["spec"].get("dataset_id") for job in service.all("/v1/jobs")]
