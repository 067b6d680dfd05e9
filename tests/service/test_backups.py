"""A backup that is made as docs/deployment.md says is whole, whatever the service deletes meanwhile."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from bolddriver_store.settings import Settings
from bolddriver_store.store import Store
from tests.harness import PENGUINS, Command, Service, run, succeeded, until
from tests.service.workloads import SMALL


@pytest.fixture
def store(tmp_path):
    with closing(Store(Settings(data_dir=tmp_path))) as store:
        store.set_up()
        yield store


@pytest.mark.slow
def test_a_backup_restores_what_is_changed_and_deleted_while_it_runs(service, tmp_path):
    # With the bytes of another upload, their files would stay in any case.
    changed, deleted = (service.upload(PENGUINS.read_text() + "\n" * lines)["id"] for lines in (1, 2))
    model = service.train(dataset_id=deleted, target="species", **SMALL)["model_id"]
    expected = service.get(f"/v1/datasets/{changed}/preview"), service.evaluate(model, deleted)
    download = service.download(model, "npz")
    begun, copied = tmp_path / "begun", tmp_path / "copied"
    waiting = f"touch {begun}; until [ -e {copied} ]; do sleep 0.05; done"

    with Command("backup", "--", "sh", "-c", waiting, data_dir=service.data_dir) as backup:
        until(begun.exists)
        with closing(sqlite3.connect(service.data_dir / "bolddriver.db")) as database:
            database.execute("VACUUM INTO ?", [str(tmp_path / "bolddriver.db")])
        succeeded(service.http.patch(f"/v1/datasets/{changed}", json={"types": {"year": "category"}}))
        succeeded(service.http.delete(f"/v1/datasets/{deleted}"))
        succeeded(service.http.delete(f"/v1/models/{model}"))
        shutil.copytree(service.data_dir / "blobs", tmp_path / "blobs")
        copied.touch()
        assert backup.process.wait(60) == 0

    with Service(tmp_path, workers=0) as restored:
        assert (
            restored.get(f"/v1/datasets/{changed}/preview"),
            restored.evaluate(model, deleted),
        ) == expected
        assert restored.download(model, "npz") == download


@pytest.mark.slow
def test_the_command_fails_with_its_copy_and_on_a_folder_that_no_service_has_used(store, tmp_path):
    failed = run("backup", "--", "sh", "-c", "exit 3", data_dir=store.settings.data_dir)
    assert failed.returncode == 1 and "there is no backup" in failed.stderr
    (tmp_path / "other").mkdir()
    misplaced = run("backup", "--", "true", data_dir=tmp_path / "other")
    assert misplaced.returncode == 1 and "BOLDDRIVER_DATA_DIR" in misplaced.stderr
