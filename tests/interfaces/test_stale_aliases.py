"""A request that says which model it expects of an alias changes nothing once the alias has moved."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bolddriver import BolddriverError
from tests.harness import refused
from tests.interfaces.samples import LINEAR


@pytest.fixture(scope="module")
def models(service, penguins):
    return [service.train(dataset_id=penguins, target="species", **LINEAR)["model_id"] for _ in range(3)]


@pytest.fixture
def alias(service, models):
    """Its path. It pointed at the first model, and now points at the second."""
    for model in models[:2]:
        service.put("/v1/aliases/stale", {"model_id": model})
    yield "/v1/aliases/stale"
    service.http.delete("/v1/aliases/stale")


def test_the_api_refuses_each_change_and_names_both_models(service, models, alias):
    first, current, third = models
    before, stale = service.get(alias), {"expected_model_id": first}
    for answer in (
        service.http.put(alias, json={"model_id": third, "force": True} | stale),
        service.http.post(f"{alias}/rollback", params=stale),
        service.http.delete(alias, params=stale),
    ):
        problem = refused(answer, 409)
        assert problem["code"] == "alias_moved"
        assert first in problem["detail"] and current in problem["detail"]
    refused(service.http.put(alias, json={"model_id": third, "expected_model_id": "none"}), 409)
    refused(service.http.put("/v1/aliases/absent", json={"model_id": third} | stale), 409)
    refused(service.http.delete(alias, params={"expected_model_id": ""}), 422)
    assert service.get(alias) == before


def test_of_requests_that_expect_the_same_model_one_wins(service, models, alias):
    expecting = {"expected_model_id": models[1]}

    def move(number):
        if number % 2:
            return service.http.post(f"{alias}/rollback", params=expecting).status_code
        return service.http.put(alias, json={"model_id": models[2]} | expecting).status_code

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(move, range(8))) == [200] + [409] * 7
    assert len(service.get(alias)["history"]) == 3


def test_the_client_and_the_commands_pass_the_expected_model_on(client, cli, models, alias):
    first, current, third = models
    with pytest.raises(BolddriverError, match=current):
        client.promote("stale", third, expected=first)
    with pytest.raises(BolddriverError, match=current):
        client.rollback("stale", expected=client.model(first))
    for command in (["promote", "stale", third], ["rollback", "stale"], ["delete", "stale"]):
        assert current in cli("aliases", *command, "--expected", first, code=2).output

    cli("aliases", "rollback", "stale", "--expected", current)
    cli("aliases", "delete", "stale", "--expected", first)
    assert client.promote("stale", third, expected="none").model_id == third


def test_a_name_with_a_slash_is_refused_with_the_reason(service, client, models):
    for name in ("a/b", "a%2Fb"):
        path = f"/v1/aliases/{name}"
        problem = refused(service.http.put(path, json={"model_id": models[0]}), 422)
        assert "'a/b' cannot be an alias" in problem["detail"]
        for answer in (service.http.get(path), service.http.post(f"{path}/rollback")):
            assert refused(answer, 404)["detail"] == "There is no alias 'a/b'."
        assert "slash" in refused(service.http.get(f"/v1/models/{name}"), 404)["detail"]
    with pytest.raises(BolddriverError, match="'a/b' cannot be"):
        client.promote("a/b", models[0])
