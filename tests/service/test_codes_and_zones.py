"""Codes, time zones and old rows mean the same to a model as to its user, on every route."""

import io
import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from tests.harness import refused, said

CASES = Path(__file__).parents[1] / "tables" / "cases"
QUICK = {"network": {"type": "mlp", "hidden": []}, "epochs": 2}


def sales(rows=240, seed=0, layout="{}"):
    random = np.random.default_rng(seed)
    stores, sizes = random.integers(1001, 1007, rows), random.normal(size=rows)
    lines = (
        f"{row},{store},{layout.format(size)},{layout.format(10 * (store % 2) + size)},{row % 40 * (row % 7)}"
        for row, (store, size) in enumerate(zip(stores, sizes, strict=True))
    )
    return "order_no,store,store_size,y,product\n" + "\n".join(lines)


def answer(service, model, row):
    return service.post(f"/v1/models/{model}/predict", {"rows": [row]})


def types_of(service, model):
    return {each["column"]: each["type"] for each in service.get(f"/v1/models/{model}")["inputs"]}


@pytest.fixture(scope="module")
def by_store(service):
    return service.train(dataset_id=service.upload(sales())["id"], target="y", ignore=["product"])


def test_a_store_is_a_category_that_may_be_sent_as_a_number(service, by_store):
    model = by_store["model_id"]
    assert types_of(service, model) == {"store": "category", "store_size": "number"}
    rows = [{"store": store, "store_size": 0} for store in (1003, 1003.0, "1003", 1004)]
    values = [each["value"] for each in service.predict(model, rows=rows)]
    assert values[0] == values[1] == values[2]
    assert values == pytest.approx([10, 10, 10, 0], abs=1)
    assert "'1007'" in said(answer(service, model, {"store": 1007, "store_size": 0}), "unseen_categories")

    file = service.upload("store,store_size\n1003,0\n1003,0\n")["id"]
    assert [each["store"] for each in service.predict(model, dataset_id=file, keep=["store"])] == [1003, 1003]

    session = onnxruntime.InferenceSession(service.download(model, "onnx"))
    fed = {"store": np.array([["1003"], ["1003.0"]], object), "store_size": np.zeros((2, 1))}
    assert session.run(None, fed)[0][:, 0] == pytest.approx(values[:2], abs=1e-4)


def test_a_model_that_took_the_store_as_a_number_goes_on_so(service):
    old = service.upload(sales(), keep_numbers=True)["id"]
    parent = service.train(dataset_id=old, target="y", **QUICK)["model_id"]
    child = service.train(
        dataset_id=service.upload(sales(seed=1))["id"], target="y", init_from=parent, epochs=1
    )
    assert types_of(service, child["model_id"])["store"] == "number"


def test_codes_are_numbers_where_the_job_needs_numbers(service):
    dataset = service.upload(sales())["id"]

    def planned(**spec):
        return service.post("/v1/jobs?validate_only=true", {"dataset_id": dataset, **spec})["spec"]

    assert planned(target="product")["task"] == "regression"
    assert planned(target="store", task="regression")["task"] == "regression"
    assert planned(target="y", validation={"order_by": "product"})["validation"]["order_by"] == "product"
    model = service.train(dataset_id=dataset, target="store", **QUICK)["model_id"]
    assert service.get(f"/v1/models/{model}")["classes"] == list(range(1001, 1007))
    assert service.evaluate(model, service.upload(sales(seed=1))["id"])["rows"] == 240


def test_training_rows_are_known_in_an_evaluation_and_after_rounding(service, by_store):
    model = by_store["model_id"]
    again = service.evaluate(model, service.upload(sales())["id"])
    assert "240 of these 240 rows" in said(again, "evaluated_on_training_rows")
    assert service.evaluate(model, service.upload(sales(seed=1))["id"])["findings"] == []

    new_lines = sales(60, seed=2, layout="{:.3f}").partition("\n")[2]
    grown = service.upload(f"{sales(layout='{:.3f}')}\n{new_lines}")["id"]
    child = service.train(dataset_id=grown, target="y", init_from=model, epochs=1)
    assert 55 <= child["result"]["metrics"]["validation"]["rows"] <= 60


def usage(service, model):
    return " ".join(
        json.loads(np.load(io.BytesIO(service.download(model, "npz")))["metadata"].item())["usage"]
    )


def test_a_zone_does_not_shift_a_local_time(service):
    model = service.train(dataset_id=service.upload(CASES / "local_times.csv")["id"], target="calls")[
        "model_id"
    ]
    (plain,) = service.predict(model, rows=[{"when": "2023-06-14T14:00:00"}])
    assert plain["value"] == pytest.approx(10, abs=2)
    zoned = answer(service, model, {"when": "2023-06-14T14:00:00-04:00"})
    assert zoned["predictions"] == [plain] and said(zoned, "time_zone")

    file = service.upload(f"when,calls\n2023-06-14T14:00:00-04:00,{plain['value']}\n")["id"]
    assert service.predict(model, dataset_id=file) == [plain]
    evaluation = service.evaluate(model, file)
    assert evaluation["rmse"] < 1e-4 and said(evaluation, "time_zone")
    assert "'when' had no time zones" in usage(service, model)


def test_a_model_that_was_trained_with_zones_asks_for_one(service):
    local = CASES / "local_times.csv"
    zoned = service.upload(local.read_text().replace(":00,", ":00-04:00,"))["id"]
    model = service.train(dataset_id=zoned, target="calls", **QUICK)["model_id"]
    without = service.upload(local)["id"]
    for path, body in [
        (f"/v1/models/{model}/predict", {"rows": [{"when": "2023-06-14T14:00:00"}]}),
        (f"/v1/models/{model}/predict", {"dataset_id": without}),
        (f"/v1/models/{model}/evaluate", {"dataset_id": without}),
        ("/v1/jobs", {"dataset_id": without, "target": "calls", "init_from": model}),
    ]:
        assert "with its zone" in refused(service.http.post(path, json=body), 422)["detail"]
    assert (
        len(service.predict(model, rows=service.get(f"/v1/datasets/{zoned}/preview", limit=100)["rows"]))
        == 100
    )
    assert "'when' had time zones" in usage(service, model)


def test_another_draw_from_many_shops_has_not_drifted(service):
    job = service.train(dataset_id=service.upload(CASES / "many_shops_train.csv")["id"], target="y", **QUICK)
    later = service.upload(CASES / "many_shops_new.csv")["id"]
    drift = service.post(f"/v1/models/{job['model_id']}/drift", {"dataset_id": later})
    assert [column["drifted"] for column in drift["columns"]] == [False, False]
