"""Names, tags, filters and rankings, in the client and on the command line."""

import json
import secrets
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.harness import PENGUINS
from tests.interfaces.samples import LINEAR


@pytest.mark.slow
def test_tables_in_memory_get_names_that_tell_them_apart(client):
    cells = {"a\nb": [1, 2, 3], "x" * 300: [4, 5, 6], "c": [7, 8, 9], "d": [1, 0, 1]}
    frame = pd.DataFrame(cells)
    names = [client.datasets.upload(each).name for each in (frame, frame, frame + 1)]
    assert names[0] == names[1] != names[2]
    names += [client.datasets.upload(each).name for each in (pl.DataFrame(cells), pa.table(cells))]
    assert all(name.startswith(f"a b, {'x' * 29}…, c, … (3 rows, ") for name in names)
    assert client.datasets.upload((np.eye(3), [1, 2, 3])).name.startswith("x, y (3 rows, ")
    assert client.datasets.upload(frame, name="mine").name == "mine"


@pytest.mark.slow
def test_the_best_job_on_a_file_is_found_whichever_upload_it_trained_on(client, cli, tmp_path):
    (file := tmp_path / "birds.csv").write_text(PENGUINS.read_text().replace("Biscoe", secrets.token_hex(4)))
    run = secrets.token_hex(4)
    short = client.train(file, "body_mass_g", tags={"run": run}, progress=False, **LINEAR | {"epochs": 1})
    (spec := tmp_path / "spec.json").write_text(json.dumps(LINEAR))
    options = ["--target", "body_mass_g", "--spec", spec, "--name", "Long", "--tag", f"run:{run}", "--json"]
    cli("train", file, *options)
    long, _ = client.jobs.find(tags={"run": run}, created_after=date.today() - timedelta(1))
    assert list(client.jobs.find(tags={"run": run}, created_after=long.created_at)) == []
    assert [each.id for each in client.models.find(dataset=short.dataset_id)] == [short.model_id]

    (ranking,) = client.datasets.rankings(short.dataset_id).rankings
    assert [each.id for each in ranking.entries] == [long.id, short.id]
    lines = cli("datasets", "rank", short.dataset_id).stdout.splitlines()
    assert lines[0].startswith(f"body_mass_g: 2 judged on the same {ranking.rows} rows")
    assert lines[2].split()[2:4] == [long.id, "Long"]

    cli("jobs", "rename", long.id, "Été")
    cli("jobs", "tag", long.id, "at:9:30", "gone:soon")
    cli("models", "tag", long.id, "--remove", "gone")
    assert "no tag 'gone'" in cli("models", "tag", long.id, "--remove", "gone", code=2).stderr
    assert client.model(long).tags == {"run": run, "at": "9:30"}
    cli("datasets", "delete", long.dataset_id)
    for dataset_id in (short.dataset_id, long.dataset_id):
        (ranking,) = client.datasets.rankings(dataset_id).rankings
        assert [each.id for each in ranking.entries] == [long.id, short.id]
    for kind, id in (("jobs", long.id), ("models", long.model_id)):
        filters = ["--search", "éTÉ", "--tag", f"run:{run}", "--created-after", "2020-01-01"]
        _, line = cli(kind, "list", *filters).stdout.splitlines()
        assert line.split()[:4] == [id, "Été", "birds.csv", "body_mass_g"]
        assert "Target: body_mass_g. Table: birds.csv." in cli(kind, "show", id).stdout
    assert "KEY:TEXT" in cli("sweeps", "list", "--tag", "run", code=2).stderr
    cli("sweeps", "list", "--created-before", "soon", code=2)
