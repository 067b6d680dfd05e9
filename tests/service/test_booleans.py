"""`true` and `false` are refused wherever a request needs a number."""

import pytest

from tests.harness import refused


def pointers(response):
    problem = refused(response, 422)
    assert "not true or false" in problem["detail"]
    return [error["pointer"] for error in problem["errors"]]


@pytest.mark.parametrize(
    ("fields", "pointer"),
    [
        ({"time_budget": True}, "/time_budget"),
        ({"seed": False}, "/seed"),
        ({"batch_size": True}, "/batch_size"),
        ({"class_weights": {"Adelie": True}}, "/class_weights/Adelie"),
        ({"validation": {"seed": True}}, "/validation/seed"),
        ({"network": {"hidden": [8, True]}}, "/network/hidden/1"),
        ({"optimizer": {"type": "sgd", "learning_rate": True}}, "/optimizer/learning_rate"),
        ({"callbacks": [{"type": "early_stopping", "patience": True}]}, "/callbacks/0/patience"),
    ],
)
def test_in_a_job(service, penguins, fields, pointer):
    spec = {"dataset_id": penguins, "target": "species"} | fields
    assert pointers(service.http.post("/v1/jobs", json=spec)) == [pointer]


@pytest.mark.parametrize(
    ("search", "pointer"),
    [
        ({"type": "grid", "space": {"epochs": [1, True]}}, "/search/space/epochs"),
        ({"type": "random", "space": {"epochs": [1, True]}}, "/search/space/epochs"),
        ({"type": "random", "space": {"epochs": {"min": True, "max": 5}}}, "/search/space/epochs/min"),
        ({"type": "random", "space": {"epochs": [1, 2]}, "trials": True}, "/search/trials"),
        ({"type": "decades", "space": {"regularization.l2": True}}, "/search/space/regularization.l2"),
    ],
)
def test_in_a_sweep(service, penguins, search, pointer):
    sweep = {"base": {"dataset_id": penguins, "target": "species"}, "search": search}
    assert pointer in pointers(service.http.post("/v1/sweeps", json=sweep))


def test_in_a_reading_option_and_a_surface(service, penguins, penguin_job):
    change = service.http.patch(f"/v1/datasets/{penguins}", json={"header_line": True})
    assert pointers(change) == ["/header_line"]
    surface = service.http.post(f"/v1/models/{penguin_job['model_id']}/surfaces", json={"weights": [0, True]})
    assert pointers(surface) == ["/weights/1"]
