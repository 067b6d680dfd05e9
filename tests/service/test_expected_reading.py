"""Work is refused if its table is no longer read as its author saw it."""

import io
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from bolddriver import ApiError, Client
from tests.harness import refused, succeeded
from tests.service.workbooks import SHEETS, regions

LINEAR = {"network": {"type": "mlp", "hidden": []}, "optimizer": {"type": "lbfgs"}}
SEARCH = {"type": "grid", "space": {"seed": [0, 1]}}


@pytest.fixture
def dataset(service):
    return service.upload(regions(), "regions.xlsx", sheet="north")


def change(service, dataset, **options):
    return succeeded(service.http.patch(f"/v1/datasets/{dataset['id']}", json=options)).json()


@pytest.mark.parametrize("options", [{"sheet": "south"}, {"types": {"price": "category"}}])
def test_every_route_refuses_a_reading_that_is_no_longer_current(service, dataset, options):
    spec = {"dataset_id": dataset["id"], "target": "sales"}
    expected = {"expected_reading": dataset["reading"]["digest"]}
    now = change(service, dataset, **options)
    for path, request in ("/v1/jobs", spec), ("/v1/sweeps", {"base": spec, "search": SEARCH}):
        for params in expected, expected | {"validate_only": True}:
            refused(service.http.post(path, params=params, json=request), 409, "reading_changed")
    path = f"/v1/datasets/{dataset['id']}"
    refused(service.http.patch(path, params=expected, json={"sheet": "staff"}), 409, "reading_changed")
    assert service.get(path) == now


def test_a_job_is_repeated_only_on_its_own_reading(service, dataset):
    job = service.train(dataset_id=dataset["id"], target="sales", **LINEAR)
    assert job["reading"] == dataset["reading"]
    change(service, dataset, sheet="south")
    refused(service.http.post(f"/v1/models/{job['model_id']}/surfaces", json={}), 409, "reading_changed")
    with Client(service.url) as client:
        expected = {"expected_reading": job["reading"]["digest"], "progress": False}
        with pytest.raises(ApiError, match="south"):
            client.train(dataset["id"], "sales", **expected, **LINEAR)
        with pytest.raises(ApiError, match="south"):
            client.sweep(dataset["id"], "sales", SEARCH, **expected)
        change(service, dataset, **job["reading"]["options"])
        assert client.train(dataset["id"], "sales", **expected, **LINEAR).rows.used == SHEETS["north"]


def test_a_model_is_used_only_on_the_reading_that_the_caller_saw(service, dataset):
    model = f"/v1/models/{service.train(dataset_id=dataset['id'], target='sales', **LINEAR)['model_id']}"
    table = {"dataset_id": dataset["id"]}
    requests = [
        ("predict", table),
        ("evaluate", table),
        ("evaluate", table | {"by": "price"}),
        ("drift", table),
    ]
    stale = {"expected_reading": dataset["reading"]["digest"]}
    # The staff's sheet lacks the model's inputs, but that is not the cause that the caller needs to hear.
    for sheet in "staff", "south":
        current = {"expected_reading": change(service, dataset, sheet=sheet)["reading"]["digest"]}
        for route, request in requests:
            refused(service.http.post(f"{model}/{route}", params=stale, json=request), 409, "reading_changed")
    for route, request in requests:
        answer = succeeded(service.http.post(f"{model}/{route}", params=current, json=request))
        assert answer.json() == service.post(f"{model}/{route}", request)
    rows = service.get(f"/v1/datasets/{dataset['id']}/preview")["rows"]
    refusal = refused(service.http.post(f"{model}/predict", params=current, json={"rows": rows}), 422)
    assert "needs a `dataset_id`" in refusal["detail"]


def test_a_prediction_that_races_a_change_of_sheet_never_answers_for_the_other_sheet(service, dataset):
    model = service.train(dataset_id=dataset["id"], target="sales", **LINEAR)["model_id"]
    with ThreadPoolExecutor() as threads:
        for _ in range(8):
            racing = service.upload(regions(), "regions.xlsx", sheet="north")
            changing = threads.submit(change, service, racing, sheet="south")
            answer = service.http.post(
                f"/v1/models/{model}/predict",
                params={"expected_reading": racing["reading"]["digest"]},
                json={"dataset_id": racing["id"], "keep": ["order_id"]},
            )
            changing.result()
            if answer.is_success:
                assert len(answer.json()["predictions"]) == SHEETS["north"]
            else:
                refused(answer, 409, "reading_changed")


def test_jobs_are_ranked_together_only_if_the_same_sheet_judged_them(service, dataset):
    with pd.ExcelWriter(file := io.BytesIO(), engine="openpyxl") as workbook:
        for sheet, price in ("cheap", 1.25), ("dear", 9.25):
            rows = pd.DataFrame({"price": [price + row / 7 for row in range(20)], "sales": range(20)})
            rows.to_excel(workbook, sheet_name=sheet, index=False)

    def split_id(**options):
        validation = {"dataset_id": service.upload(file.getvalue(), "later.xlsx", **options)["id"]}
        job = service.train(dataset_id=dataset["id"], target="sales", validation=validation, **LINEAR)
        return job["result"]["metrics"]["validation"]["split_id"]

    cheap, dear = split_id(sheet="cheap"), split_id(sheet="dear")
    assert split_id() == split_id(sheet="1") == cheap != dear
    rankings = service.get(f"/v1/datasets/{dataset['id']}/rankings")["rankings"]
    counts = {ranking["split_id"]: ranking["count"] for ranking in rankings}
    # Earlier uploads of the same table may add jobs of their own.
    assert counts[cheap] >= 3
    assert counts[dear] >= 1


def test_a_repeated_request_finds_its_sweep_though_the_reading_has_changed_since(service, dataset):
    request = {"base": {"dataset_id": dataset["id"], "target": "sales", **LINEAR}, "search": SEARCH}
    options = {"idempotency_key": dataset["id"], "expected_reading": dataset["reading"]["digest"]}
    with Client(service.url) as client:
        first = client.sweeps.submit(request, **options)
        service.http.post(f"/v1/sweeps/{first.id}/cancel")
        change(service, dataset, sheet="south")
        again = client.sweeps.submit(request, **options)
    assert (again.id, again.reading.options) == (first.id, {"sheet": "north"})


def test_another_sheet_keeps_the_types_of_the_columns_that_it_has_too(service, dataset):
    change(service, dataset, types={"price": "category", "sales": "category"})
    assert change(service, dataset, sheet="staff")["options"]["types"] == {"sales": "category"}
    misspelt = {"sheet": "north", "types": {"prize": "category"}}
    assert (
        "prize" in refused(service.http.patch(f"/v1/datasets/{dataset['id']}", json=misspelt), 422)["detail"]
    )


@pytest.mark.parametrize(
    ("search", "trials"),
    [
        ({"type": "grid", "space": {"seed": [0, 1], "epochs": [1, 2, 3]}}, (6, 6)),
        ({"type": "random", "space": {"seed": [0, 1]}, "trials": 5}, (5, 5)),
        ({"type": "decades", "space": {"optimizer.learning_rate": 0.01}}, (8, 40)),
    ],
)
def test_a_sweeps_dry_run_counts_its_trials(service, penguins, search, trials):
    with Client(service.url) as client:
        plan = client.sweeps.validate({"base": {"dataset_id": penguins, "target": "sex"}, "search": search})
    assert (plan.trials, plan.most_trials) == trials
    assert plan.spec["task"] == "classification"
