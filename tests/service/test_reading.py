"""What the reader decides reaches a model and its answers."""

from pathlib import Path

import pytest

from bolddriver import Client
from tests.harness import refused

CASES = Path(__file__).parents[1] / "tables" / "cases"
LINEAR = {"network": {"type": "mlp", "hidden": []}, "optimizer": {"type": "lbfgs"}}


def model_of(service, name, target, **spec):
    dataset = service.upload(CASES / name)
    return service.train(dataset_id=dataset["id"], target=target, task="regression", **LINEAR, **spec)[
        "model_id"
    ]


def predict(service, model_id, **request):
    return service.http.post(f"/v1/models/{model_id}/predict", json=request)


def values(service, model_id, **request):
    return [each["value"] for each in service.predict(model_id, **request)]


@pytest.fixture(scope="module")
def percent_model(service):
    return model_of(service, "percent_train.csv", "units")


def test_a_percent_sign_that_goes_missing_is_refused(service, percent_model):
    with_sign = service.upload(CASES / "percent_predict_ok.csv")["id"]
    without = service.upload(CASES / "percent_predict.csv")["id"]
    assert values(service, percent_model, dataset_id=with_sign) == pytest.approx([150, 250, 350], abs=3)
    assert values(service, percent_model, rows=[{"discount": 0.15}]) == pytest.approx([250], abs=3)
    for request in {"dataset_id": without}, {"rows": [{"discount": 15}]}:
        assert "'discount'" in refused(predict(service, percent_model, **request), 422)["detail"]


def test_a_percent_sign_that_appears_is_refused(service):
    model_id = model_of(service, "points_train.csv", "units")
    with_sign = service.upload(CASES / "percent_predict_ok.csv")["id"]
    for request in {"dataset_id": with_sign}, {"rows": [{"discount": "15%"}]}:
        assert "'discount'" in refused(predict(service, model_id, **request), 422)["detail"]


def test_a_prediction_names_the_lines_that_got_none(service, percent_model):
    dataset_id = service.upload(CASES / "blank_row_predict.csv")["id"]
    (finding,) = predict(service, percent_model, dataset_id=dataset_id).json()["findings"]
    assert (finding["code"], finding["level"]) == ("not_predicted", "warning")
    assert "line 3" in finding["detail"]


def test_one_and_zero_stand_for_true_and_false(service):
    model_id = model_of(service, "bool_train.csv", "spend")
    as_rows = values(service, model_id, rows=[{"member": 1}, {"member": 0}])
    as_file = values(service, model_id, dataset_id=service.upload("member\n1\n0\n")["id"])
    assert as_rows == as_file == pytest.approx([202, 102], abs=3)


def test_an_id_is_an_input_only_if_asked_for(service):
    def inputs(name, **spec):
        request = {"dataset_id": service.upload(CASES / name)["id"], "target": "y", **spec}
        return service.post("/v1/jobs?validate_only=true", request)["spec"]["inputs"]

    assert inputs("concat_index.parquet") == inputs("named_like_an_id.csv") == ["x"]
    assert inputs("named_like_an_id.csv", inputs=["index", "x"]) == ["index", "x"]


def test_options_are_changed_on_a_stored_data_set(service, tmp_path):
    (path := tmp_path / "oil.csv").write_text("Wells\nfirm,wells\nShell,2\nBP,3\nTotal,9\n")
    with Client(service.url) as client:
        dataset = client.datasets.upload(path, header_line=2)
        assert (dataset.rows, [each.code for each in dataset.findings]) == (2, ["skipped_total"])
        assert client.datasets.change(dataset, keep_totals=True).rows == 3
        assert client.datasets.change(dataset, keep_totals=None).rows == 2
    problem = refused(service.http.patch(f"/v1/datasets/{dataset.id}", json={"header": False}), 422)
    assert problem["errors"][0]["pointer"] == "/header_line"


@pytest.mark.slow
def test_what_cells_say_reaches_the_classes(service):
    def train(name, target):
        dataset_id = service.upload(CASES / name)["id"]
        job = service.train(dataset_id=dataset_id, target=target, **LINEAR)
        (prediction, *_) = service.predict(job["model_id"], dataset_id=dataset_id)
        return service.evaluate(job["model_id"], dataset_id), prediction

    assert train("genotype.csv", "affected")[0]["accuracy"] == 1
    scores, prediction = train("class_other.csv", "grade")
    assert (scores["rows"], list(prediction["probabilities"])) == (60, [*"12345", "other"])
