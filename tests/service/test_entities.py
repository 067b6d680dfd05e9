"""A table of repeat customers, whose leaving is a coin flip for each, through HTTP."""

import csv
import re
from pathlib import Path

import pytest

TABLE = (Path(__file__).parent / "cases" / "repeated_customers.csv").read_text()
WITH_NUMBERS = re.sub(r"(?m)^C0*(\d)", r"\1", TABLE)
WAYS = {
    "text": (TABLE, {}),
    "whole numbers": (WITH_NUMBERS, {}),
    "whole numbers under another name": (WITH_NUMBERS.replace("customer", "who"), {}),
    "ignored": (TABLE, {"ignore": ["customer"]}),
}


def codes(answer):
    return {finding["code"] for finding in answer["findings"]}


def validation_of(job):
    return job["result"]["metrics"]["validation"]


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_the_score_is_for_new_customers_and_the_model_knows_the_old_ones(service, way):
    table, fields = WAYS[way]
    dataset_id = service.upload(table)["id"]
    job = service.train(dataset_id=dataset_id, target="left", **fields)
    assert 0.35 < validation_of(job)["accuracy"] < 0.68
    assert "new_entities" in codes(job)
    if way != "ignored":
        row = next(csv.DictReader(table.splitlines()))
        left = row.pop("left")
        (answer,) = service.predict(job["model_id"], rows=[row], explain=True)
        assert answer["probabilities"][left] > 0.99
        assert service.evaluate(job["model_id"], dataset_id)["accuracy"] == 1
        drift = service.post(f"/v1/models/{job['model_id']}/drift", {"dataset_id": dataset_id})
        assert not any(column["drifted"] for column in drift["columns"])


@pytest.mark.slow
def test_random_folds_warn_and_a_resolved_spec_gives_the_same_weights(service):
    request = {"dataset_id": service.upload(TABLE)["id"], "target": "left"}
    at_random = service.train(**request, validation={"folds": 5})
    assert validation_of(at_random)["accuracy"] > 0.9
    assert "split_entities" in codes(at_random)
    first = service.train(**request)
    again = service.train(**first["spec"])
    assert again["spec"] == first["spec"]
    assert service.download(again["model_id"], "npz") == service.download(first["model_id"], "npz")


@pytest.mark.slow
def test_the_split_id_is_equal_exactly_for_the_same_judging_rows(service):
    def split_id(seed=0, **fields):
        validation = {"fraction": 0.3, "seed": seed}
        spec = {"dataset_id": service.upload(TABLE)["id"], "target": "left", "validation": validation}
        return validation_of(service.train(**spec, epochs=2, **fields))["split_id"]

    assert split_id() == split_id(ignore=["calls"]) == split_id(inputs=["age"]) != split_id(seed=1)


@pytest.mark.slow
def test_a_sweep_over_types_of_network_keeps_customers_together(service):
    base = {"dataset_id": service.upload(TABLE)["id"], "target": "left", "epochs": 2}
    search = {"type": "grid", "space": {"network.type": ["mlp", "tabular"]}}
    sweep_id = service.post("/v1/sweeps", {"base": base, "search": search})["id"]
    model_id = service.wait(sweep_id)["model_id"]
    spec = service.get(f"/v1/models/{model_id}")["spec"]
    assert (spec["validation"]["group_by"], spec["lookup"]) == ("customer", True)
    assert service.evaluate(model_id, base["dataset_id"])["accuracy"] == 1
