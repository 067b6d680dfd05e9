"""Which rows judge a model, from the upload to the stored files."""

from datetime import date, timedelta

import numpy as np
import pytest

from tests.harness import refused, said
from tests.service.workloads import SMALL


def visits(
    rows, patient=lambda row: row % 10, kind=lambda row: "ab"[row % 2], dose=lambda row: row * 37 % 101 / 7
):
    return "day,patient,dose,kind\n" + "".join(
        f"{date(2024, 1, 1) + timedelta(row)},{patient(row)},{dose(row)},{kind(row)}\n" for row in rows
    )


def levels(answer):
    return {finding["code"]: finding["level"] for finding in answer["findings"]}


@pytest.mark.slow
def test_a_target_that_moves_with_the_date_is_judged_on_the_latest_rows_and_refitted(service):
    table = visits(range(99, -1, -1), dose=lambda row: row % 10 + row / 7)
    job = service.train(dataset_id=service.upload(table)["id"], target="dose", **SMALL)
    validation, result = job["spec"]["validation"], job["result"]
    assert (validation["order_by"], validation["refit"]) == ("day", True)
    assert (levels(job)["time_order"], levels(job)["refitted"]) == ("info", "info")
    assert (result["metrics"]["train"]["rows"], result["metrics"]["validation"]["rows"]) == (100, 20)
    assert result["metrics"]["train"]["rmse"] == pytest.approx(
        service.evaluate(job["model_id"], job["spec"]["dataset_id"])["rmse"], rel=1e-4
    )
    history = service.history(job["id"])
    assert [epoch["epoch"] for epoch in history] == list(range(1, 41))
    assert [epoch.get("refit") for epoch in history] == [None] * 20 + [True] * 20
    assert job["progress"] == {"epoch": 40, "epochs": 40}

    again = service.train(**job["spec"])
    np.testing.assert_equal(service.weights(again["model_id"]), service.weights(job["model_id"]))
    assert (
        not {"seen", "held_out", "intervals"}
        & service.get(f"/v1/models/{job['model_id']}")["downloads"].keys()
    )
    for record in ("seen", "held_out", "intervals"):
        refused(service.http.get(f"/v1/models/{job['model_id']}/download", params={"format": record}), 422)


@pytest.mark.slow
def test_a_child_is_judged_on_groups_that_its_parent_never_saw(service):
    old = service.upload(visits(range(60), patient=lambda row: ["07", "08", "walk-in"][row % 3]))
    grouped = {"group_by": "patient", "fraction": 0.3, "refit": True}
    parent = service.train(dataset_id=old["id"], target="kind", **SMALL, validation=grouped)["model_id"]
    child = {"target": "kind", "init_from": parent, "epochs": 1}

    new = service.upload(visits(range(60, 160), patient=lambda row: ["07", "08", "21", "22"][row % 4]))
    job = service.train(**child, dataset_id=new["id"])
    assert job["spec"]["validation"]["group_by"] == "patient"
    assert job["result"]["metrics"]["validation"]["rows"] == 25
    assert said(job, "new_rows").startswith("50 of the 100 rows")

    job = service.train(**child, dataset_id=old["id"])
    assert (job["result"]["metrics"]["validation"], levels(job)["seen_rows"]) == (None, "warning")

    other = service.upload(visits(range(60), kind=lambda row: "abc"[row % 3]))
    problem = refused(service.http.post("/v1/jobs", json=child | {"dataset_id": other["id"]}), 422)
    assert "the class 'c'" in problem["detail"]


def test_the_training_rows_cannot_be_the_validation_data_set(service):
    first, second = (service.upload(visits(rows))["id"] for rows in (range(50), range(49, -1, -1)))
    spec = {"dataset_id": first, "target": "dose", **SMALL}
    problem = refused(service.http.post("/v1/jobs", json=spec | {"validation": {"dataset_id": first}}), 422)
    assert problem["errors"][0]["pointer"] == "/validation/dataset_id"
    job = service.wait(service.submit(**spec, validation={"dataset_id": second})["id"])
    assert (job["status"], job["error"]["code"]) == ("failed", "seen_rows")
