"""Aliases, through the client and the command line."""

import json

import pytest

from bolddriver import BolddriverError, BolddriverWarning, NotBetter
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
    with pytest.warns(BolddriverWarning, match="was trained on"):
        assert client.promote("species", better, if_better_on=PENGUINS).comparison.is_better
        with pytest.raises(NotBetter) as refusal:
            client.promote("species", worse, if_better_on=PENGUINS)
    assert (refusal.value.status, refusal.value.comparison.current.model_id) == (409, better)
    assert client.predict("species", PENGUINS).equals(client.predict(better, PENGUINS))

    assert client.rollback("species") in list(client.aliases)
    client.predict("species", client.datasets.preview(client.model("species").spec["dataset_id"], 1))
    assert client.answered_by == worse
    client.aliases.delete("species")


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
