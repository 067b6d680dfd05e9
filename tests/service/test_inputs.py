"""What a model makes of its inputs' cells, and what it says when they have changed."""

import numpy as np
import pytest

from tests.harness import said
from tests.service.workloads import SMALL

LINEAR = SMALL | {"network": {"type": "mlp", "hidden": []}, "epochs": 100}
EFFECTS = {"AA": 0, "Aa": 20, "aa": 5, "refused": 30, "pending": -30, "": 0}


def table(seed, months=1, has_charges=True):
    random = np.random.default_rng(seed)
    lines = ["tenure,charges,genotype,income,y"]
    for _ in range(200):
        tenure = random.integers(1, 73)
        charges = round(random.uniform(20, 120), 2) if has_charges else ""
        genotype = random.choice(["AA", "Aa", "aa"])
        income = random.choice(["refused", "pending", "", *random.uniform(1, 9, 5).round(3)])
        y = 100 + tenure / 7 + EFFECTS[genotype] + EFFECTS.get(income, 0)
        lines.append(f"{tenure * months},{charges},{genotype},{income},{y}")
    return "\n".join(lines)


@pytest.fixture(scope="module")
def spec(service):
    return LINEAR | {"dataset_id": service.upload(table(0))["id"], "target": "y"}


@pytest.fixture(scope="module")
def model(service, spec):
    return service.train(**spec)["model_id"]


@pytest.fixture(scope="module")
def changed(service):
    return service.upload(table(1, months=30, has_charges=False))["id"]


ROW = {"tenure": 7, "charges": 50, "genotype": "AA", "income": 5}
CHANGES = [("changed_scale", "tenure"), ("empty_column", "charges")]


def warnings(answer):
    return [(each["code"], each["column"]) for each in answer["findings"] if each["level"] == "warning"]


def test_case_and_recurring_words_are_learned(service, model):
    cells = [
        {"genotype": "Aa"},
        {"genotype": " aa"},
        {"income": "Refused"},
        {"income": "pending"},
        {"income": None},
    ]
    answer = service.post(f"/v1/models/{model}/predict", {"rows": [ROW | each for each in cells]})
    assert [each["value"] for each in answer["predictions"]] == pytest.approx(
        [121, 106, 131, 71, 101], abs=1.5
    )
    assert answer["findings"] == []
    assert service.get(f"/v1/models/{model}")["inputs"][3]["words"] == {"pending": 1e37, "refused": 2e37}


def test_predict_and_evaluate_name_the_changed_columns(service, model, changed):
    row = ROW | {"tenure": 720, "charges": None}
    assert warnings(service.post(f"/v1/models/{model}/predict", {"rows": [row]})) == CHANGES
    assert warnings(service.post(f"/v1/models/{model}/predict", {"dataset_id": changed})) == CHANGES
    assert warnings(service.evaluate(model, changed)) == CHANGES
    assert warnings(service.evaluate(model, service.upload(table(2))["id"])) == []


def test_a_validation_set_is_compared_with_the_training_rows(service, spec, changed):
    job = service.train(**spec, validation={"dataset_id": changed})
    assert set(CHANGES) <= set(warnings(job))
    assert "'tenure' of the validation data set" in said(job, "changed_scale")


def test_init_from_warns_once_and_its_model_expects_the_new_unit(service, spec, model):
    in_days = service.upload(table(1, months=30))["id"]
    job = service.train(**spec | {"dataset_id": in_days}, init_from=model)
    assert CHANGES[0] in warnings(job)
    assert warnings(service.evaluate(job["model_id"], service.upload(table(2, months=30))["id"])) == []
