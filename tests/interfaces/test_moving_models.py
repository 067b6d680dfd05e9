"""The client and the command line move a model as a bundle."""

import pytest

from bolddriver import BolddriverError
from tests.harness import PENGUINS


def test_a_downloaded_bundle_is_imported(cli, client, penguin_job, tmp_path):
    path, model_id = tmp_path / "species.bolddriver", penguin_job["model_id"]
    cli("models", "download", model_id, "-o", path)
    copy_id = cli("models", "import", path).stdout.strip()
    assert copy_id != model_id
    rows = client.datasets.preview(penguin_job["spec"]["dataset_id"], 3)
    here, there = (client.models.predict(each, rows)["predictions"] for each in (model_id, copy_id))
    assert there == here


def test_another_file_is_refused_as_no_bundle(cli, client):
    with pytest.raises(BolddriverError, match="not a whole bundle"):
        client.models.upload(PENGUINS)
    assert "not a whole bundle" in cli("models", "import", PENGUINS, code=2).output
