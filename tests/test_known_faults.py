"""Faults that other training tools have shipped, each kind tried through HTTP with the default model."""

import csv
import io

import numpy as np
import pytest

from tests.harness import refused, said, succeeded

pytestmark = pytest.mark.slow

ROWS = 120
X = np.random.default_rng(0).normal(size=ROWS).round(3)


def text_of(columns):
    writer = csv.writer(text := io.StringIO())
    writer.writerows([list(columns), *zip(*columns.values(), strict=True)])
    return text.getvalue()


def fit(service, columns, **spec):
    """The job, with the data set's findings beside its own."""
    table = service.upload(text_of(columns))
    job = service.train(dataset_id=table["id"], target="y", **spec)
    return job | {"findings": table["findings"] + job["findings"], "dataset_id": table["id"]}


def predict(service, job, *rows):
    return service.predict(job["model_id"], rows=list(rows))


@pytest.mark.parametrize(
    ("written", "labels", "keys"),
    [
        (["No", "Yes"], ["No", "Yes"], ["No", "Yes"]),
        (["false", "true"], [False, True], ["false", "true"]),
        ([3, 7], [3, 7], ["3", "7"]),
    ],
)
def test_labels_come_back_as_they_were_given(service, written, labels, keys):
    job = fit(service, {"x": X, "y": [written[int(x > 0)] for x in X]})
    predictions = predict(service, job, {"x": -2}, {"x": 2})
    assert [(each["label"], type(each["label"])) for each in predictions] == [
        (each, type(each)) for each in labels
    ]
    assert list(predictions[0]["probabilities"]) == keys


@pytest.mark.parametrize(("centre", "scale"), [(1e6, 10), (0, 1e-6)])
def test_a_target_of_any_size_is_reported_in_its_own_units(service, centre, scale):
    truth = centre + scale * X
    job = fit(service, {"x": X, "y": truth})
    values = np.array(
        [each["value"] for each in service.predict(job["model_id"], dataset_id=job["dataset_id"])]
    )
    rmse = np.sqrt(np.mean((values - truth) ** 2))
    assert rmse < 0.15 * scale
    assert service.evaluate(job["model_id"], job["dataset_id"])["rmse"] == pytest.approx(rmse, rel=1e-4)
    assert job["result"]["metrics"]["train"]["rmse"] == pytest.approx(rmse, rel=1e-4)


@pytest.fixture(scope="module")
def awkward(service):
    labels = np.where(X > 0, "up", "down").astype(object)
    labels[:4] = "once", "", "", ""
    return fit(
        service,
        {
            "row_id": range(ROWS),
            "größe / cm.": X,
            "constant": [5] * ROWS,
            "nearly": [""] + [5] * (ROWS - 1),
            "empty": [""] * ROWS,
            "huge": [0] * 4 + [1e39, "inf", *X[::-1][6:]],
            "shop": ["a", "b"] * (ROWS // 2),
            "comment": [f"customer number {row} wrote a few words here" for row in range(ROWS)],
            "y": labels,
        },
    )


ROW = {"größe / cm.": 2, "constant": 5, "nearly": 5, "huge": 0, "shop": "a", "comment": "a few words"}


def test_awkward_columns_train_and_are_noted(service, awkward):
    model = service.get(f"/v1/models/{awkward['model_id']}")
    assert [each["column"] for each in model["inputs"]] == list(ROW)
    assert model["classes"] == ["down", "once", "up"]
    assert model["metrics"]["validation"]["accuracy"] > 0.9
    assert model["metrics"]["train"]["rows"] == ROWS - 3
    assert "'row_id'" in said(awkward, "column_left_out")
    assert "'empty'" in said(awkward, "column_left_out")
    assert "huge" in said(awkward, "unreadable_cells")
    assert "3 rows" in said(awkward, "rows_left_out")


def test_surprises_at_prediction_time_give_finite_answers(service, awkward):
    rows = [
        ROW,
        ROW | {"constant": -1e9, "extra": 1},
        ROW | {"größe / cm.": None},
        ROW | {"shop": "new"},
        ROW | {"shop": " A "},
    ]
    answer = service.post(f"/v1/models/{awkward['model_id']}/predict", {"rows": rows})
    assert [sum(each["probabilities"].values()) for each in answer["predictions"]] == pytest.approx([1] * 5)
    assert answer["predictions"][0] == answer["predictions"][1] == answer["predictions"][4]
    assert "'new'" in said(answer, "unseen_categories")


@pytest.mark.parametrize("bad", [{name: ROW[name] for name in ROW if name != "huge"}, ROW | {"huge": "big"}])
def test_a_bad_prediction_row_names_row_and_column(service, awkward, bad):
    answer = service.http.post(f"/v1/models/{awkward['model_id']}/predict", json={"rows": [ROW, bad]})
    assert refused(answer, 422)["errors"][0]["pointer"] == "/rows/1/huge"


def test_a_class_with_one_row_is_trained_on(service):
    labels = ["once", *np.where(X[1:] > 0, "up", "down")]
    metrics = fit(service, {"x": X, "y": labels}, network={"type": "mlp", "hidden": [4]}, epochs=1)["result"][
        "metrics"
    ]
    assert [metrics[part]["per_class"][1]["rows"] for part in ("train", "validation")] == [1, 0]


def test_rows_with_an_infinite_target_are_left_out(service):
    job = fit(
        service, {"x": X, "y": ["inf", "-inf", *X[2:]]}, network={"type": "mlp", "hidden": [4]}, epochs=1
    )
    assert "2 rows" in said(job, "rows_left_out")


@pytest.mark.parametrize("spec", [{}, {"validation": None, "network": {"type": "mlp"}}])
def test_four_rows_of_xor_are_enough(service, spec):
    job = fit(service, {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}, **spec)
    assert job["result"]["metrics"]["train"]["accuracy"] == 1


@pytest.mark.parametrize(
    "optimizer", [{"type": "sgd", "learning_rate": 500}, {"type": "adam", "learning_rate": 500}]
)
def test_a_rate_far_too_high_is_blamed(service, optimizer):
    table = service.upload(text_of({"x": X, "y": np.sin(X)}))
    job = service.wait(service.submit(dataset_id=table["id"], target="y", optimizer=optimizer)["id"])
    assert (job["status"], job["error"]["code"]) == ("failed", "diverged")
    assert "`learning_rate` of 500" in job["error"]["detail"]


def test_large_numbers_that_differ_in_their_last_digits_stay_distinct(service):
    job = fit(service, {"x": 1_700_000_000_000 + np.arange(ROWS), "y": np.arange(ROWS) >= 60})
    labels = [
        each["label"] for each in predict(service, job, {"x": 1_700_000_000_050}, {"x": 1_700_000_000_070})
    ]
    assert labels == [False, True]


def test_a_unique_number_is_kept_when_it_is_the_only_input(service):
    job = fit(service, {"id": range(ROWS), "y": np.arange(ROWS) / 7}, network={"type": "mlp", "hidden": [4]})
    assert job["result"]["metrics"]["validation"]["r2"] > 0.95


def test_a_target_that_is_no_column_gets_a_suggestion(service, penguins):
    answer = service.http.post("/v1/jobs", json={"dataset_id": penguins, "target": "Specie"})
    assert "'species'" in refused(answer, 422)["detail"]


def test_a_weight_for_no_class_is_warned_of_before_queueing(service, penguins):
    def check(weights):
        spec = {"dataset_id": penguins, "target": "species", "class_weights": weights}
        return service.http.post("/v1/jobs?validate_only=true", json=spec)

    assert not said(succeeded(check({"gentoo": 2})).json(), "unused_class_weight")
    assert "'Gentoo'" in said(succeeded(check({"Gentu": 2})).json(), "unused_class_weight")
