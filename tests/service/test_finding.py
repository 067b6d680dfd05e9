"""Names, tags, filters and rankings, through HTTP."""

import secrets

import numpy as np
import pytest

from tests.harness import PENGUINS, refused, succeeded
from tests.service.workloads import reach, training

SMALL = {"network": {"type": "mlp", "hidden": [8]}, "target": "body_mass_g", "epochs": 5}
GRID = {"type": "grid", "space": {"optimizer.learning_rate": [0.001, 0.05]}}


def own_table(service, name="birds.csv"):
    """Its bytes are those of no other upload, so that it is ranked alone."""
    return service.upload(PENGUINS.read_text().replace("Biscoe", secrets.token_hex(4)), name)["id"]


def patch(service, path, **change):
    return succeeded(service.http.patch(f"/v1/{path}", json=change)).json()


def ids(service, kind, **filters):
    return [each["id"] for each in service.all(f"/v1/{kind}", limit=1, **filters)]


def labels(answer):
    return answer["name"], answer["tags"]


@pytest.mark.slow
def test_tags_alter_no_training_and_find_a_job_and_its_model(service):
    table = own_table(service)
    tags = {"team": "risk", "at": "9:30"}
    plain = service.train(dataset_id=table, **SMALL)
    tagged = service.train(dataset_id=table, name="Été 100%", tags=tags, **SMALL)
    several = service.train(dataset_id=table, **SMALL | {"target": ["bill_depth_mm", "body_mass_g"]})
    np.testing.assert_equal(service.weights(plain["model_id"]), service.weights(tagged["model_id"]))
    assert labels(service.get(f"/v1/models/{tagged['model_id']}")) == labels(tagged) == ("Été 100%", tags)
    child = service.train(dataset_id=table, target="body_mass_g", init_from=tagged["model_id"], epochs=1)
    assert labels(child) == (None, {})

    for kind, field in (("jobs", "id"), ("models", "model_id")):
        for filters, expected in [
            ({"target": "body_mass_g"}, [child, several, tagged, plain]),
            ({"target": "bill_depth_mm"}, [several]),
            ({"search": "éTÉ"}, [tagged]),
            ({"tag": ["team:risk", "at:9:30"]}, [tagged]),
            ({"tag": ["team:risk", "at:9"]}, []),
            ({"created_before": "2020-01-01"}, []),
        ]:
            assert ids(service, kind, dataset_id=table, **filters) == [job[field] for job in expected]
    between = {"created_after": plain["created_at"], "created_before": several["created_at"]}
    assert ids(service, "jobs", dataset_id=table, status="succeeded", **between) == [tagged["id"]]
    assert ids(service, "jobs", dataset_id=table, status="running") == []


@pytest.mark.parametrize(
    "query", [{"tag": "risk"}, {"created_after": "2026"}, {"search": "\0"}, {"dataset_id": "\0"}]
)
def test_a_malformed_filter_is_refused(service, query):
    problem = refused(service.http.get("/v1/models", params=query), 422)
    assert problem["errors"][0]["pointer"].endswith(next(iter(query)))


@pytest.mark.parametrize(
    "tags", [{"a:b": ""}, {"": "a"}, {"a": 1}, {"a": "x" * 201}, {str(n): "" for n in range(21)}, None]
)
def test_malformed_tags_are_refused(service, penguin_job, tags):
    refused(service.http.post("/v1/jobs", json=penguin_job["request"] | {"tags": tags}), 422)
    refused(service.http.patch(f"/v1/jobs/{penguin_job['id']}", json={"tags": tags}), 422)


def test_a_model_follows_its_job_except_in_what_it_was_given_itself(service, penguins):
    endless = SMALL | {"epochs": 1_000_000, "callbacks": []}
    job = service.submit(dataset_id=penguins, name="first", tags={"a": "1"}, **endless)
    path = f"jobs/{job['id']}"
    reach(service, job["id"], training)
    assert labels(patch(service, path, name="second")) == ("second", {"a": "1"})
    patch(service, path, tags={"b": "2", "c": "3"})
    service.post(f"/v1/{path}/stop")
    job = service.wait(job["id"])
    model = f"models/{job['model_id']}"
    for answer in (job, job["spec"], job["request"], service.get(f"/v1/{model}")):
        assert labels(answer) == ("second", {"b": "2", "c": "3"})

    patch(service, path, name="third")
    assert patch(service, model, tags={"b": "own", "c": "3", "d": "4"})["name"] == "third"
    patch(service, model, name="mine")
    assert labels(patch(service, path, name=None, tags={"b": "5", "e": "6"})) == (None, {"b": "5", "e": "6"})
    assert labels(service.get(f"/v1/{model}")) == ("mine", {"b": "own", "d": "4", "e": "6"})
    assert job["model_id"] in ids(service, "models", search="MINE", tag="e:6")
    assert job["id"] not in ids(service, "jobs", search="third")


def test_a_sweep_labels_its_model_and_both_outlive_their_table(service):
    table = own_table(service)
    base = {"dataset_id": table, "tags": {"a": "base", "b": "base"}, **SMALL}
    request = {"name": "rates", "tags": {"b": "sweep"}, "base": base, "search": GRID}
    sweep = service.wait(service.post("/v1/sweeps", request)["id"])
    model = f"/v1/models/{sweep['model_id']}"
    assert labels(service.get(model)) == labels(sweep) == ("rates", {"a": "base", "b": "sweep"})
    patch(service, f"sweeps/{sweep['id']}", name="steps")
    patch(service, f"datasets/{table}", name="renamed")
    succeeded(service.http.delete(f"/v1/datasets/{table}"))
    for kind in ("sweeps", "models"):
        (found,) = service.all(f"/v1/{kind}", dataset_id=table, search="steps", tag="a:base")
        assert (found["dataset_name"], found["targets"]) == ("renamed", ["body_mass_g"])
    (ranking,) = service.get(f"/v1/datasets/{table}/rankings")["rankings"]
    assert [(each["kind"], each["name"]) for each in ranking["entries"]] == [("sweep", "steps")]
    refused(service.http.get(f"/v1/datasets/ds_{'0' * 20}/rankings"), 404)


@pytest.mark.slow
def test_only_scores_that_can_be_compared_are_ranked_together(service):
    table = own_table(service)
    held_out = SMALL | {"dataset_id": table, "validation": {"fraction": 0.2}}
    jobs = [service.train(**held_out | change) for change in ({}, {"epochs": 30}, {"ignore": ["sex"]})]
    sweep = service.wait(service.post("/v1/sweeps", {"base": held_out, "search": GRID})["id"])
    apart = [
        {"validation": {"fraction": 0.2, "seed": 1}},
        {"row_weights": "year"},
        {"target": "bill_depth_mm"},
        {"validation": {"folds": 3}},
        {"validation": {"folds": 3, "group_by": "island"}},
    ]
    for change in [*apart, {"validation": None}]:
        service.train(**held_out | change)

    def rankings(**query):
        return service.get(f"/v1/datasets/{table}/rankings", **query)

    def score(work, metric="rmse"):
        return service.get(f"/v1/models/{work['model_id']}")["metrics"]["validation"][metric]

    answer = rankings()
    assert [each["count"] for each in answer["rankings"]] == [1, 4, 1, 1, 1, 1]
    assert answer["unranked"] == 1
    expected = sorted((score(work), work["id"]) for work in [*jobs, sweep])
    assert [(each["score"], each["id"]) for each in answer["rankings"][1]["entries"]] == expected
    assert len(rankings(limit=2)["rankings"][1]["entries"]) == 2

    # A job with another loss is ranked by the same metric, and what is deleted by half is still ranked once.
    other = service.train(**held_out | {"loss": "absolute_error"})
    assert other["result"]["metrics"]["validation"]["main"] == "mae"
    succeeded(service.http.delete(f"/v1/jobs/{jobs[0]['id']}"))
    succeeded(service.http.delete(f"/v1/models/{jobs[1]['model_id']}"))
    ranking = rankings()["rankings"][1]
    scores = {each["id"]: each["score"] for each in ranking["entries"]}
    assert (ranking["metric"], scores[other["id"]]) == ("rmse", score(other))
    assert scores.keys() == {jobs[0]["model_id"], jobs[1]["id"], jobs[2]["id"], sweep["id"], other["id"]}
