"""Aliases, through the client and the command line."""

import json

import pytest

from bolddriver import BolddriverError, BolddriverWarning, BreaksCallers, NotBetter
from tests.harness import PENGUINS
from tests.interfaces.samples import LINEAR


@pytest.fixture(scope="module")
def models(service, penguins):
    """An early model, and one that has learned more."""
    spec = {"dataset_id": penguins, "target": "species", **LINEAR}
    return [service.train(**spec | {"epochs": epochs})["model_id"] for epochs in (2, 60)]


def test_the_client(client, models):
    worse, better = models
    client.promote("species", worse)
    with pytest.warns(BolddriverWarning, match="was trained on") as caught:
        assert client.promote("species", better, if_better_on=PENGUINS).comparison.is_better
        with pytest.raises(NotBetter) as refusal:
            client.promote("species", worse, if_better_on=PENGUINS)
    assert caught.pop(BolddriverWarning).message.finding.code == "compared_on_training_rows"
    assert (refusal.value.status, refusal.value.comparison.current.model_id) == (409, better)
    assert client.predict("species", PENGUINS).equals(client.predict(better, PENGUINS))

    assert client.rollback("species") in list(client.aliases)
    client.predict("species", client.datasets.preview(client.model("species").spec["dataset_id"], 1))
    assert client.answered_by == worse
    client.aliases.delete("species")


@pytest.fixture(scope="module")
def narrow(service, penguins):
    """A model that needs only one of the others' inputs."""
    return service.train(dataset_id=penguins, target="species", inputs=["body_mass_g"], **LINEAR)["model_id"]


def test_the_client_forces_a_breaking_promotion_and_warns_of_a_breaking_rollback(client, models, narrow):
    client.promote("forced", narrow)
    with pytest.raises(BreaksCallers) as refusal:
        client.promote("forced", models[0])
    assert [finding.code for finding in refusal.value.findings] == ["new_inputs"]
    with pytest.warns(BolddriverWarning) as promoted:
        assert client.promote("forced", models[0], force=True).model_id == models[0]
    client.promote("forced", narrow)
    with pytest.warns(BolddriverWarning) as rolled_back:
        client.rollback("forced")
    assert promoted[0].message.finding.code == rolled_back[0].message.finding.code == "new_inputs"
    client.aliases.delete("forced")


def test_the_command_line_does_so_too(cli, models, narrow):
    cli("aliases", "promote", "pushed", narrow)
    refusal = cli("aliases", "promote", "pushed", models[0], "--json", code=7)
    assert json.loads(refusal.stdout)["findings"][0]["code"] == "new_inputs"
    assert "--force" in refusal.stderr
    assert "new_inputs" in cli("aliases", "promote", "pushed", models[0], "--force").stderr
    cli("aliases", "promote", "pushed", narrow)
    assert "new_inputs" in cli("aliases", "rollback", "pushed").stderr
    cli("aliases", "delete", "pushed")


def test_a_slip_in_the_name_is_not_taken_for_an_outage(client, models):
    with pytest.raises(BolddriverError, match="'team/churn' cannot be an id or an alias"):
        client.promote("team/churn", models[0])
    with pytest.raises(TypeError, match="The alias comes first"):
        client.promote(client.model(models[0]), "churn")


def test_the_command_line(cli, models, penguins):
    worse, better = models
    assert cli("aliases", "promote", "birds.v2", better).stdout == f"birds.v2 points at {better}\n"
    refusal = cli("aliases", "promote", "birds.v2", worse, "--if-better-on", PENGUINS, "--json", code=6)
    assert json.loads(refusal.stdout)["comparison"]["candidate"]["model_id"] == worse
    assert "compared_on_training_rows" in refusal.stderr
    assert better in cli("predict", "birds.v2", penguins).stderr
    assert "alias" in cli("models", "delete", better, code=2).stderr

    cli("aliases", "promote", "birds.v2", worse)
    cli("aliases", "rollback", "birds.v2")
    assert better in cli("aliases", "list").stdout
    assert "rollback" in cli("aliases", "show", "birds.v2").stdout
    cli("aliases", "delete", "birds.v2")
    cli("aliases", "show", "birds.v2", code=2)
