"""Names for models, through HTTP."""

import itertools
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPResponse

import numpy as np
import pytest
from scipy import stats

from bolddriver_api.schemas.aliases import PromotionRequest
from bolddriver_api.use_cases import promoting
from bolddriver_api.use_cases.predictors import Predictors
from bolddriver_api.use_cases.refusals import Refusal
from bolddriver_models.evaluation.comparison import count_trained_on
from bolddriver_models.validation.seen import SeenRows
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.harness import Api, refused, succeeded
from tests.service.workloads import SMALL

NUMBERS = itertools.count()


def table(seed, rows=300):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    y = a + 2 * b + 0.1 * random.normal(size=rows)
    return {"a": a, "b": b, "y": y, "sign": np.where(y > 0, "up", "down")}


def train_pair(api):
    """A model that has barely begun to learn, and a better one."""
    spec = {"dataset_id": api.upload(table(0))["id"], "target": "y", **SMALL, "ignore": ["sign"]}
    worse = api.train(**spec | {"epochs": 2})["model_id"]
    return worse, api.train(**spec)["model_id"]


@pytest.fixture(scope="module")
def models(service):
    return train_pair(service)


@pytest.fixture(scope="module")
def new_rows(service):
    return service.upload(table(1))["id"]


@pytest.fixture
def name():
    return f"churn-{next(NUMBERS)}.v1"


def promote(api, name, model_id, **more):
    return api.http.put(f"/v1/aliases/{name}", json={"model_id": model_id, **more})


def codes(answer):
    return [finding["code"] for finding in answer["findings"]]


def test_an_alias_stands_for_its_model_and_each_answer_names_that(service, models, new_rows, name):
    model = models[1]
    succeeded(promote(service, name, model))
    data = {"json": {"dataset_id": new_rows}}
    requests = [
        ("GET", "", {}),
        ("GET", "/download", {"params": {"format": "npz"}}),
        ("GET", "/surfaces", {}),
        ("POST", "/evaluate", data),
        ("POST", "/predict", data),
        ("POST", "/predict", data | {"headers": {"Accept": "text/csv"}}),
    ]
    for method, route, request in requests:
        by_name, by_id = (
            succeeded(service.http.request(method, f"/v1/models/{each}{route}", **request))
            for each in (name, model)
        )
        assert by_name.content == by_id.content
        assert by_name.headers["bolddriver-model"] == by_id.headers["bolddriver-model"] == model
        assert by_name.headers["cache-control"] == "no-cache"
    for route in ("predict", "evaluate"):
        assert service.post(f"/v1/models/{name}/{route}", data["json"])["model_id"] == model
    lent = service.upload(table(2), model_id=name)["id"]
    assert service.get(f"/v1/datasets/{lent}/preview", model_id=name, limit=1)["rows"]
    assert succeeded(promote(service, f"{name}-copy", name)).json()["model_id"] == model


def test_init_from_pins_the_id(service, models, new_rows, name):
    succeeded(promote(service, name, models[0]))
    spec = {"dataset_id": new_rows, "target": "y", "init_from": name, "device": "gpu"}
    assert service.post("/v1/jobs?validate_only=true", spec)["spec"]["init_from"] == models[0]
    sweep = service.post("/v1/sweeps", {"base": spec, "search": {"type": "grid", "space": {"seed": [0, 1]}}})
    service.post(f"/v1/sweeps/{sweep['id']}/cancel")
    assert sweep["request"]["base"]["init_from"] == models[0]
    problem = refused(service.http.post("/v1/jobs", json=spec | {"init_from": "nobody"}), 404, "unknown_id")
    assert problem["errors"][0]["pointer"] == "/init_from"


def test_it_has_a_history_and_rolls_back(service, models, name):
    first, second = models
    for model in (first, second, second):
        alias = succeeded(promote(service, name, model)).json()
    assert (alias["model_id"], alias["previous_model_id"], alias["findings"]) == (second, first, [])
    assert "alias" in refused(service.http.delete(f"/v1/models/{second}"), 409, "conflict")["detail"]
    refused(service.http.delete(f"/v1/models/{name}"), 409, "conflict")

    alias = service.post(f"/v1/aliases/{name}/rollback")
    moves = [(move["action"], move["model_id"]) for move in alias["history"]]
    assert moves == [("rollback", first), ("promote", second), ("promote", first)]
    assert alias == service.get(f"/v1/aliases/{name}")
    assert alias in service.all("/v1/aliases", limit=1)
    refused(service.http.post(f"/v1/aliases/{name}/rollback"), 409, "conflict")

    succeeded(service.http.delete(f"/v1/aliases/{name}"))
    refused(service.http.get(f"/v1/aliases/{name}"), 404, "not_found")
    refused(service.http.get(f"/v1/models/{name}"), 404, "not_found")


@pytest.mark.parametrize(
    "bad", ["mdl_0123456789abcdef0123", "job_fit", "latest", "a b", "-a", "a" * 65, "a%00", "a%0A"]
)
def test_a_name_that_could_be_mistaken_is_refused(service, models, bad):
    assert "Choose a name such as" in refused(promote(service, bad, models[0]), 422)["detail"]
    refused(service.http.get(f"/v1/aliases/{bad}"), 404)


def test_only_a_better_model_is_promoted_and_the_test_is_paired(service, models, new_rows, name):
    worse, better = models
    first = succeeded(promote(service, name, worse, if_better_on=new_rows)).json()
    assert codes(first) == ["nothing_to_compare"]
    alias = succeeded(promote(service, name, better, if_better_on=new_rows)).json()
    assert (alias["model_id"], alias["findings"]) == (better, [])

    comparison = alias["comparison"]
    before, after = (
        (np.array([each["value"] for each in service.predict(model, dataset_id=new_rows)]) - table(1)["y"])
        ** 2
        for model in models
    )
    scores = np.sqrt([before.mean(), after.mean()])
    oracle = stats.ttest_rel(after, before)
    assert [comparison[side]["score"] for side in ("current", "candidate")] == pytest.approx(scores)
    assert comparison["p_value"] == pytest.approx(oracle.pvalue, rel=1e-6, abs=0)
    interval = np.array(oracle.confidence_interval()) / scores.sum()
    assert [comparison["lower"], comparison["upper"]] == pytest.approx(interval)
    assert comparison["lower"] < comparison["difference"] < comparison["upper"] < 0

    problem = refused(promote(service, name, worse, if_better_on=new_rows), 409, "not_better")
    assert problem["comparison"]["candidate"] == comparison["current"]
    assert problem["comparison"]["current"] == comparison["candidate"]
    tie = refused(promote(service, name, better, if_better_on=new_rows), 409, "not_better")
    assert tie["comparison"]["p_value"] == 1
    assert len(service.get(f"/v1/aliases/{name}")["history"]) == 2


def test_training_rows_are_known_again_in_another_data_set(service, models, name):
    succeeded(promote(service, name, models[0]))
    old, new = table(0), table(1)
    mixed = service.upload({key: np.concatenate([new[key], old[key][:60]]) for key in reversed(old)})
    alias = succeeded(promote(service, name, models[1], if_better_on=mixed["id"])).json()
    assert codes(alias) == ["compared_on_training_rows"] * 2


def test_what_would_break_a_caller_is_a_warning_if_forced_and_cannot_be_compared(
    service, models, new_rows, name
):
    spec = {"dataset_id": new_rows, "target": "sign", "inputs": ["a", "y"], **SMALL}
    other = service.train(**spec)["model_id"]
    succeeded(promote(service, name, models[0]))
    assert (
        "cannot be compared" in refused(promote(service, name, other, if_better_on=new_rows), 422)["detail"]
    )
    alias = succeeded(promote(service, name, other, force=True)).json()
    assert [(each["code"], each["column"]) for each in alias["findings"]] == [
        ("new_inputs", "y"),
        ("other_answers", None),
    ]
    tie = refused(promote(service, name, other, if_better_on=new_rows), 409)["comparison"]
    assert tie["current"]["score"] == pytest.approx(service.evaluate(other, new_rows)["log_loss"])
    findings = service.post(f"/v1/aliases/{name}/rollback")["findings"]
    assert [each["column"] for each in findings if each["code"] == "new_inputs"] == ["b"]


def test_a_data_set_that_cannot_serve_is_blamed(service, models, name):
    succeeded(promote(service, name, models[0]))
    tables = ["a,b\n1,2\n3,4\n", "a,b,y\n1,2,\n3,4,\n", "a,b,y\n1,2,3\n"]
    for dataset_id in (*(service.upload(each)["id"] for each in tables), "ds_none"):
        response = promote(service, name, models[1], if_better_on=dataset_id)
        problem = refused(response, 404 if dataset_id == "ds_none" else 422)
        assert problem["errors"][0]["pointer"] == "/if_better_on"
    assert service.get(f"/v1/aliases/{name}")["model_id"] == models[0]


def test_a_request_under_way_outlives_the_deletion_of_the_model_that_it_began_with(service, models, name):
    spec = service.get(f"/v1/models/{models[0]}")["spec"]
    doomed = service.train(**spec)["model_id"]
    succeeded(promote(service, name, doomed))
    body = json.dumps({"rows": [{"a": 1, "b": 1}]})
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall(
            f"POST /v1/models/{name}/predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode()
        )
        # The body is asked for once the alias has been looked up.
        assert connection.recv(100).startswith(b"HTTP/1.1 100")
        succeeded(promote(service, name, models[1]))
        succeeded(service.http.delete(f"/v1/models/{doomed}"))
        connection.sendall(body.encode())
        with HTTPResponse(connection) as response:
            response.begin()
            assert json.load(response)["model_id"] == models[1]


def test_an_alias_that_moves_during_a_comparison_is_compared_again(service, models, new_rows, name):
    worse, better = models
    succeeded(promote(service, name, worse))
    request = PromotionRequest(model_id=better, if_better_on=new_rows)
    with closing(Store(Settings(data_dir=service.data_dir))) as store, pytest.raises(Refusal) as refusal:
        promoting.promote(store, Predictors(store), 1, name, request, lambda: promote(service, name, better))
    assert refusal.value.more.comparison.current.model_id == better


@pytest.mark.parametrize("kinds", [300, 3000, 10**5, 10**12])
def test_rows_that_match_by_chance_are_not_taken_for_training_rows(kinds):
    for seed in range(20):
        random = np.random.default_rng(seed)
        trained, new = (random.exponential(kinds, size).astype(np.uint64) for size in (800, 200))
        seen = SeenRows(np.sort(trained))
        assert count_trained_on(seen, new) == 0
        assert count_trained_on(seen, trained[:200]) == 200
    assert count_trained_on(SeenRows(is_complete=False), new) is None


@pytest.mark.slow
def test_100_promotions_across_two_processes_cause_no_error_and_no_third_answer(new_setup):
    setup = new_setup()
    with setup.serve() as one, setup.serve(workers=0) as other:
        models = train_pair(one)
        request = {"rows": [{"a": 1, "b": 1}]}
        expected = {model: one.predict(model, **request) for model in models}
        succeeded(promote(one, "churn", models[0]))
        done = threading.Event()

        def stream(url):
            api, answered_by = Api(url), set()
            while not done.is_set():
                answer = api.post("/v1/models/churn/predict", request)
                assert answer["predictions"] == expected[answer["model_id"]]
                answered_by.add(answer["model_id"])
            return answered_by

        with ThreadPoolExecutor() as pool:
            streams = [pool.submit(stream, api.url) for api in (one, other)]
            try:
                for number in range(1, 101):
                    mover, reader = (one, other) if number % 3 else (other, one)
                    succeeded(promote(mover, "churn", models[number % 2]))
                    assert reader.post("/v1/models/churn/predict", request)["model_id"] == models[number % 2]
            finally:
                done.set()
            assert set.union(*(each.result() for each in streams)) == set(models)
        assert len(other.get("/v1/aliases/churn")["history"]) == 101
        (listed,) = other.all("/v1/aliases")
        assert (len(listed["history"]), listed["abridged"]) == (20, True)
