"""`monotone` through HTTP, on a table whose target zigzags."""

import numpy as np
import pytest

from tests.harness import refused

RANDOM = np.random.default_rng(0)
LEVELS, AGES = RANDOM.integers(12, size=400), RANDOM.integers(18, 80, 400)
PRICES = LEVELS + 3 * (LEVELS % 2) - AGES / 20 + RANDOM.normal(0, 0.2, 400)
TABLE = "level,age,town,price\n" + "".join(
    f"{level},{age},{'pq'[age % 2]},{price}\n" for level, age, price in zip(LEVELS, AGES, PRICES, strict=True)
)
MONOTONE = {"level": "increasing"}


@pytest.fixture(scope="module")
def request_(service):
    return {"dataset_id": service.upload(TABLE)["id"], "target": "price", "epochs": 10}


def assert_rises_with_level(service, model_id):
    levels = [-1e30, -1e4, *np.arange(-1, 13, 0.5), 1e4, 1e30]
    others = [{"age": age, "town": town} for age in (None, -1e6, 40, 1e9) for town in ("p", "new", None)]
    answers = service.predict(model_id, rows=[row | {"level": each} for row in others for each in levels])
    curves = np.reshape([answer["value"] for answer in answers], (len(others), len(levels)))
    assert np.diff(curves).min() > -1e-4
    assert np.ptp(curves, axis=1).min() > 1


def test_a_model_and_its_child_on_a_table_with_other_headings_are_monotone(service, request_):
    job = service.train(**request_, monotone=MONOTONE)
    assert service.get(f"/v1/models/{job['model_id']}")["spec"]["monotone"] == MONOTONE
    assert_rises_with_level(service, job["model_id"])

    shouted = service.upload(TABLE.replace("level", "LEVEL"))["id"]
    fields = {"dataset_id": shouted, "init_from": job["model_id"], "monotone": {"LEVEL": "increasing"}}
    child = service.train(**request_ | fields)
    assert child["spec"]["monotone"] == MONOTONE
    assert_rises_with_level(service, child["model_id"])


@pytest.mark.slow
def test_a_sweep_keeps_the_constraint_and_cannot_search_it(service, request_):
    base = request_ | {"monotone": MONOTONE}
    search = {"type": "grid", "space": {"optimizer.learning_rate": [0.05, 0.1]}}
    sweep = service.wait(service.post("/v1/sweeps", {"base": base, "search": search})["id"])
    assert_rises_with_level(service, sweep["model_id"])
    search["space"] = {"monotone.level": ["increasing", "decreasing"]}
    refused(service.http.post("/v1/sweeps", json={"base": base, "search": search}), 422)


@pytest.mark.parametrize("monotone", [{"town": "increasing"}, {"level": "up"}, {"level": None}, ["level"]])
def test_a_bad_constraint_is_refused_at_its_field(service, request_, monotone):
    problem = refused(service.http.post("/v1/jobs", json=request_ | {"monotone": monotone}), 422)
    assert problem["errors"][0]["pointer"].startswith("/monotone")
