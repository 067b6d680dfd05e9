"""What the released formats stored can be found by its name, its table and its target."""

import json
import sqlite3
from contextlib import closing

import pytest

from bolddriver_store.catalog import Filters
from bolddriver_store.paging import Window
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.released.test_released import ARCHIVES, unpack

ALL = Window(1000)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda archive: archive.name)
def test_the_migration_fills_in_names_tables_and_targets(archive, tmp_path):
    data_dir, _ = unpack(archive, tmp_path)
    with closing(sqlite3.connect(data_dir / "bolddriver.db")) as database, database:
        # Nothing in the archives has a name, so a sweep gets one here, as that release would have stored it.
        query = "SELECT id, owner_id, model_id, request FROM work WHERE kind = 'sweep' AND model_id NOT NULL"
        sweep_id, owner, model_id, request = database.execute(query).fetchone()
        request = json.loads(request)
        request["sweep"]["name"] = "Été"
        database.execute("UPDATE work SET request = ? WHERE id = ?", (json.dumps(request), sweep_id))
        tables = dict(database.execute("SELECT id, name FROM datasets"))

    with closing(Store(Settings(data_dir=data_dir))) as store:
        store.set_up()
        named = Filters(search="ÉTÉ")
        assert [each.id for each in store.work.page(owner, "sweep", ALL, filters=named).entries] == [sweep_id]
        assert [each.id for each in store.models.page(owner, ALL, named).entries] == [model_id]
        jobs, models = store.work.page(owner, "job", ALL).entries, store.models.page(owner, ALL).entries
        assert len(jobs) > 10
        for job in jobs:
            spec = job.request["spec"]
            assert job.dataset_name == tables.get(spec["dataset_id"])
            filters = Filters(dataset_id=spec["dataset_id"], target=spec["target"])
            assert job in store.work.page(owner, "job", ALL, job.status, filters=filters).entries
        for model in models:
            spec = model.card.spec
            assert model.dataset_name == tables.get(spec.dataset_id)
            filters = Filters(dataset_id=spec.dataset_id, target=spec.target)
            assert model in store.models.page(owner, ALL, filters).entries
