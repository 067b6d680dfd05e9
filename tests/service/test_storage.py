"""A storage that refuses, or hangs."""

import errno
from contextlib import closing

import pytest

from bolddriver_store.errors import SetupError, StorageDenied, Unavailable
from bolddriver_store.schema import loose_folders
from bolddriver_store.settings import MiB, Settings
from bolddriver_store.storage import may_use_machine_role
from bolddriver_store.store import Store
from tests.harness import PENGUINS, Service, refused, run
from tests.service.imitations import MoodyS3
from tests.service.servers import extra_module
from tests.service.workloads import SMALL


@pytest.fixture
def bucket():
    extra_module("s3fs", "s3")
    with MoodyS3() as imitation:
        yield imitation


@pytest.fixture
def store(bucket, tmp_path, monkeypatch):
    for name, value in bucket.env.items():
        monkeypatch.setenv(name, value)
    with closing(Store(Settings(data_dir=tmp_path, storage_url=bucket.storage_url))) as store:
        store.set_up()
        yield store


def put(store, content=b"private"):
    with store.blobs.draft("datasets", {"table": content}) as folder, store.database.write() as connection:
        store.blobs.keep(connection, folder)
    return folder


def discard(store, folder):
    with store.database.write() as connection:
        store.blobs.discard(connection, [folder])
    store.blobs.sweep()


def loose(store):
    with store.database.read() as connection:
        return [row.folder for row in connection.execute(loose_folders.select())]


def test_a_refused_delete_stays_on_the_list_until_it_is_allowed(store, bucket, caplog, monkeypatch):
    monkeypatch.setattr("bolddriver_store.blobs.REFUSED_DELETE_PAUSE_SECONDS", 0)
    folder = put(store)
    bucket.refuses = {"DELETE"}
    discard(store, folder)
    store.blobs.sweep()
    assert (loose(store), len(bucket.objects)) == ([folder], 1)
    assert caplog.text.count(f"refuses to delete {folder}") == 1

    bucket.refuses = set()
    store.blobs.sweep()
    assert (loose(store), bucket.objects) == ([], {})


def test_one_blob_can_go_and_leave_its_folder(store, bucket):
    files = dict.fromkeys(("table", "table-2", "upload"), b"private")
    with store.blobs.draft("datasets", files) as folder, store.database.write() as connection:
        store.blobs.keep(connection, folder)
    copy = store.blobs.path(f"{folder}/table")
    discard(store, f"{folder}/table")
    assert sorted(key.rpartition("/")[2] for key in bucket.objects) == ["table-2", "upload"]
    assert not copy.exists()


@pytest.mark.parametrize("size", [10, 40 * MiB])
@pytest.mark.slow
def test_a_bucket_that_hangs_is_asked_twice(bucket, request, monkeypatch, size):
    monkeypatch.setattr("bolddriver_store.storage.S3_READ_SECONDS", 1)
    store = request.getfixturevalue("store")
    bucket.hangs = True
    with pytest.raises(Unavailable):
        put(store, bytes(size))
    assert bucket.hung == 2
    with pytest.raises(Unavailable):
        store.blobs.read("datasets/any/table")
    assert bucket.hung == 4


@pytest.mark.parametrize("code", [errno.EACCES, errno.EROFS])
def test_a_folder_that_refuses_is_no_outage(tmp_path, monkeypatch, code):
    def refuse(*_, **__):
        raise OSError(code, "No")

    with closing(Store(Settings(data_dir=tmp_path))) as store:
        store.set_up()
        # Permissions would not stop a test that runs as root.
        monkeypatch.setattr("pathlib.Path.mkdir", refuse)
        with pytest.raises(StorageDenied):
            put(store)
        with pytest.raises(SetupError, match="BOLDDRIVER_STORAGE_URL"):
            store.blobs.create()


def test_a_bucket_that_cannot_be_written_to_gets_one_sentence(bucket, tmp_path):
    bucket.refuses = {"PUT"}
    done = run("serve", "--port", 0, data_dir=tmp_path, env=bucket.env, storage_url=bucket.storage_url)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1), done.stderr
    assert "BOLDDRIVER_STORAGE_URL" in done.stderr
    assert "Access Denied" in done.stderr


@pytest.mark.parametrize(
    ("endpoint", "expected"),
    [("", True), ("https://s3.eu-west-1.amazonaws.com", True), ("http://minio.internal:9000", False)],
)
def test_only_amazons_own_storage_may_have_the_machines_role(endpoint, expected):
    assert may_use_machine_role({"AWS_ENDPOINT_URL": endpoint}) == expected


@pytest.mark.slow
def test_a_refusal_fails_the_job_and_frees_its_worker_which_trains_within_the_prefix(bucket, tmp_path):
    with Service(tmp_path, env=bucket.env, storage_url=bucket.storage_url) as service:
        spec = {"dataset_id": service.upload(PENGUINS)["id"], "target": "species", **SMALL}
        bucket.refuses = {"PUT"}
        refused(service.try_upload(PENGUINS), 502, "storage_denied")
        assert service.wait(service.submit(**spec)["id"])["error"]["code"] == "storage_denied"

        bucket.refuses = set()
        model = service.train(**spec)["model_id"]
        assert service.evaluate(model, spec["dataset_id"])["accuracy"] > 0.9
        bucket.refuses = {"GET"}
        refused(service.http.get(f"/v1/models/{model}/download"), 502, "storage_denied")
