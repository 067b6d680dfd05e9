import numpy as np
import pytest

from tests.harness import PENGUINS, refused, said, succeeded, until
from tests.service.workloads import ENDLESS, SMALL

SGD = SMALL | {"optimizer": {"type": "sgd", "learning_rate": 0.1}, "epochs": 100}


@pytest.fixture
def base(penguins):
    return {"dataset_id": penguins, "target": "body_mass_g", **SGD}


def grid(**space):
    return {"type": "grid", "space": {path.replace("__", "."): values for path, values in space.items()}}


def trials(service, sweep, **params):
    return service.all(f"/v1/sweeps/{sweep['id']}/trials", **params)[::-1]


def test_a_grid_scores_every_trial_and_its_best_becomes_a_model(service, base):
    before = set(service.data_dir.glob("blobs/checkpoints/*"))
    search = grid(optimizer__learning_rate=[1e-4, 0.1, 1e6], network__hidden=[[2], [4]])
    request = {"name": "rates", "base": base, "search": search}
    response = service.http.post("/v1/sweeps", json=request, headers={"Idempotency-Key": "rates"})
    assert (response.status_code, response.json()["progress"]) == (202, {"trials_done": 0, "trials": 6})
    sweep = service.wait(response.json()["id"])
    assert (sweep["status"], sweep["name"], sweep["request"]) == ("succeeded", "rates", request)
    assert sweep["progress"] == {"trials_done": 6, "trials": 6}
    assert sweep["timings"]["train"] > 0
    assert said(sweep, "optimistic_score")
    assert service.get(response.headers["location"]) == sweep == service.get("/v1/sweeps")["data"][0]
    assert service.http.post("/v1/sweeps", json=request, headers={"Idempotency-Key": "rates"}).json() == sweep

    listed = trials(service, sweep, limit=4)
    assert [trial["number"] for trial in listed] == list(range(6))
    for trial in listed:
        wild = trial["params"]["optimizer.learning_rate"] > 1
        assert (trial["status"], trial["error"]) == (("failed", "diverged") if wild else ("succeeded", None))
    best = min((trial for trial in listed if trial["score"]), key=lambda trial: trial["score"])
    assert sweep["best"] == {name: best[name] for name in ("number", "params", "score", "metric", "spec")}

    model = service.get(f"/v1/models/{sweep['model_id']}")
    as_job = service.train(**best["spec"])["result"]
    for metrics in (model["metrics"], as_job["metrics"]):
        assert metrics["validation"]["rmse"] == pytest.approx(best["score"], rel=0.02)

    refused(service.http.get(f"/v1/jobs/{sweep['id']}"), 404)
    succeeded(service.http.delete(response.headers["location"]))
    refused(service.http.get(f"/v1/sweeps/{sweep['id']}/trials"), 404)
    service.evaluate(model["id"], base["dataset_id"])
    until(lambda: set(service.data_dir.glob("blobs/checkpoints/*")) <= before)


def test_a_search_in_rounds_on_a_subset_ends_with_a_model_of_all_rows(service, base):
    search = {"type": "decades", "space": {"optimizer.learning_rate": 1e-5}}
    posted = service.post("/v1/sweeps", {"base": base, "search": search, "subset": 0.5})
    sweep = service.wait(posted["id"])
    assert sweep["status"] == "succeeded", sweep["error"]
    assert sweep["progress"]["trials"] == len(trials(service, sweep)) > posted["progress"]["trials"]
    assert sweep["best"]["params"]["optimizer.learning_rate"] > 0.005
    metrics = service.get(f"/v1/models/{sweep['model_id']}")["metrics"]
    assert metrics["train"]["rows"] + metrics["validation"]["rows"] == 342


def test_a_sweep_fails_when_every_trial_does(service, base):
    sweep = service.post(
        "/v1/sweeps", {"base": base, "search": grid(optimizer__learning_rate=[1e6, 1e7, 1e8])}
    )
    sweep = service.wait(sweep["id"])
    assert (sweep["status"], sweep["error"]["code"], sweep["best"]) == ("failed", "diverged", None)


def test_a_running_sweep_protects_its_data_until_it_is_cancelled(service, base):
    dataset = service.upload(PENGUINS)["id"]
    request = {"base": base | ENDLESS | {"dataset_id": dataset}, "search": grid(network__hidden=[[2], [4]])}
    sweep = service.post("/v1/sweeps", request)
    path = f"/v1/sweeps/{sweep['id']}"
    try:
        until(lambda: service.get(path)["status"] == "running")
        assert [trial["status"] for trial in trials(service, sweep)] == ["running", "queued"]
        assert [each["id"] for each in service.all("/v1/sweeps", status="running")] == [sweep["id"]]
        assert service.all("/v1/sweeps", status="queued") == []
        assert sweep["id"] in refused(service.http.delete(f"/v1/datasets/{dataset}"), 409)["detail"]
        refused(service.http.delete(path), 409)
    finally:
        cancelled = service.post(f"{path}/cancel")
    assert (cancelled["status"], cancelled["model_id"]) == ("cancelled", None)
    assert [trial["status"] for trial in trials(service, sweep)] == ["cancelled"] * 2
    refused(service.http.post(f"{path}/cancel"), 409)
    succeeded(service.http.delete(f"/v1/datasets/{dataset}"))
    until(lambda: not service.get("/v1/workers")["data"][0]["busy"])


@pytest.mark.parametrize(
    "callbacks", [[], [{"type": "time_limit", "seconds": 1e5}]], ids=["together", "alone"]
)
def test_a_stopped_sweep_keeps_its_best_trial(service, base, callbacks):
    search = grid(network__hidden=[[2], [4]], optimizer__learning_rate=[1e-3, 1e-9])
    request = {"base": base | ENDLESS | {"callbacks": callbacks}, "search": search, "subset": 0.9}
    path = f"/v1/sweeps/{service.post('/v1/sweeps', request)['id']}"
    until(lambda: service.get(path)["status"] == "running")
    sweep = service.wait(service.post(f"{path}/stop")["id"])
    assert (sweep["status"], sweep["stop_reason"]) == ("succeeded", "stopped")

    listed = trials(service, sweep)
    begun = 1 if callbacks else 2
    assert [trial["status"] for trial in listed] == ["stopped"] * begun + ["cancelled"] * (4 - begun)
    assert sweep["best"].pop("unfinished")
    assert sweep["best"] == {
        name: listed[0][name] for name in ("number", "params", "score", "metric", "spec")
    }
    metrics = service.get(f"/v1/models/{sweep['model_id']}")["metrics"]["validation"]
    assert metrics["rmse"] == pytest.approx(sweep["best"]["score"], rel=1e-4)
    assert metrics["rmse"] < metrics["baseline"]["rmse"]
    refused(service.http.post(f"{path}/stop"), 409)


def test_a_sweep_that_has_not_begun_cannot_be_stopped(service, base):
    sweep = service.post("/v1/sweeps", {"base": base | {"device": "gpu"}, "search": grid(seed=[0, 1])})
    path = f"/v1/sweeps/{sweep['id']}"
    assert "has not trained yet" in refused(service.http.post(f"{path}/stop"), 409)["detail"]
    assert [trial["status"] for trial in trials(service, sweep)] == ["queued"] * 2
    service.post(f"{path}/cancel")


@pytest.mark.parametrize(
    ("change", "search", "pointer"),
    [
        ({}, grid(optimizer__speed=[1]), "/search/space/optimizer.speed"),
        ({}, grid(optimizer__momentum=[0.5, 2]), "/search/space/optimizer.momentum"),
        ({}, grid(target=["species"]), "/search/space/target"),
        ({}, grid(seed=list(range(100)), epochs=list(range(100))), "/search/space"),
        ({}, {"type": "luck"}, "/search/type"),
        ({"target": "mass"}, grid(seed=[0]), "/base/target"),
    ],
)
def test_a_wrong_sweep_is_refused_before_anything_runs(service, base, change, search, pointer):
    before = service.get("/v1/sweeps")
    problem = refused(service.http.post("/v1/sweeps", json={"base": base | change, "search": search}), 422)
    assert [fault["pointer"] for fault in problem["errors"]] == [pointer]
    assert service.get("/v1/sweeps") == before


def test_a_search_without_a_type_is_told_to_give_one(service, base):
    answer = service.http.post("/v1/sweeps", json={"base": base, "search": {"seed": [0, 1]}})
    assert refused(answer, 422)["detail"] == "/search/type: This field is required."


def test_validate_only_queues_no_sweep(service, base):
    before = service.all("/v1/sweeps")
    good, bad = ({"base": base, "search": grid(optimizer__momentum=[each])} for each in (0.5, 2))
    answer = service.http.post("/v1/sweeps?validate_only=true", json=good)
    assert (answer.status_code, answer.json()["trials"]) == (200, 1)
    refused(service.http.post("/v1/sweeps?validate_only=true", json=bad), 422)
    assert service.all("/v1/sweeps") == before


def test_a_sweep_whose_trials_would_repeat_too_many_column_names_is_refused(service):
    wide = {f"{place}{'n' * 100}": np.arange(30) % 7 * place for place in range(1, 200)}
    base = {"dataset_id": service.upload(wide | {"y": np.arange(30) / 7})["id"], "target": "y"}
    search = {"type": "grid", "space": {"seed": list(range(2000))}}
    problem = refused(service.http.post("/v1/sweeps", json={"base": base, "search": search}), 422)
    assert "With 200 columns" in problem["detail"]
