"""A storage that refuses, fails or hangs, and what is particular to S3."""

import errno
import hashlib
import os
import random
import re
import secrets
import signal
import subprocess
import sys
import tracemalloc
from contextlib import closing, contextmanager

import pytest

from bolddriver_store.bucket import PART_BYTES, may_use_machine_role
from bolddriver_store.errors import SetupError, StorageDenied, Unavailable, WriteTooSlow
from bolddriver_store.schema import loose_folders
from bolddriver_store.settings import MiB, Settings
from bolddriver_store.store import Store
from tests.harness import PENGUINS, Service, refused, run
from tests.service.imitations import MoodyS3
from tests.service.servers import extra_module
from tests.service.workloads import SMALL

IN_PARTS = bytes(PART_BYTES + 1)


@pytest.fixture
def bucket(monkeypatch):
    extra_module("s3fs", "s3")
    with MoodyS3() as imitation:
        use_aws_variables(imitation.env, monkeypatch)
        yield imitation


@pytest.fixture
def real_bucket(s3, monkeypatch):
    """The URL of a prefix in a bucket that does not exist yet."""
    use_aws_variables(s3.env, monkeypatch)
    return f"s3://new-{secrets.token_hex(4)}/ours"


@pytest.fixture
def store(bucket, tmp_path):
    with store_at(bucket.storage_url, tmp_path) as store:
        yield store


def use_aws_variables(variables, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in (variables | {"AWS_CONFIG_FILE": os.devnull}).items():
        monkeypatch.setenv(name, value)


@contextmanager
def store_at(storage_url, data_dir, **settings):
    with closing(Store(Settings(data_dir=data_dir, storage_url=storage_url, **settings))) as store:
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
    monkeypatch.setattr("bolddriver_store.bucket.READ_SECONDS", 1)
    store = request.getfixturevalue("store")
    bucket.hangs = True
    with pytest.raises(Unavailable):
        put(store, bytes(size))
    assert bucket.hung == 2
    with pytest.raises(Unavailable):
        store.blobs.read("datasets/any/table")
    assert bucket.hung == 4


@pytest.mark.parametrize("step", ["part", "complete"])
def test_an_upload_that_fails_is_aborted_at_once(store, bucket, step):
    bucket.fails = {step: 409, "list": 403}
    with pytest.raises(Unavailable):
        put(store, IN_PARTS)
    assert (bucket.uploads, bucket.objects) == ({}, {})


def test_a_writer_gives_up_and_aborts_before_its_folder_counts_as_abandoned(bucket, tmp_path):
    bucket.fails = {"part": "hang"}
    with store_at(bucket.storage_url, tmp_path, orphan_seconds=0.5) as store, pytest.raises(WriteTooSlow):
        put(store, IN_PARTS)
    assert bucket.uploads == {}


def test_an_abort_that_fails_is_repeated_by_the_sweep_until_it_works(store, bucket):
    bucket.fails = {"complete": 409, "abort": 409}
    with pytest.raises(Unavailable):
        put(store, IN_PARTS)
    store.blobs.sweep()
    assert len(bucket.uploads) == len(loose(store)) == 1

    bucket.fails = {}
    store.blobs.sweep()
    assert (bucket.uploads, loose(store)) == ({}, [])


@pytest.mark.parametrize("fails", [{"list": 403}, {"list": 501}, {"abort": 403}], ids=str)
def test_deleting_works_where_uploads_cannot_be_listed_or_aborted(store, bucket, caplog, fails):
    bucket.fails = fails
    for folder in (put(store, IN_PARTS), put(store)):
        bucket.uploads[folder] = (f"team/ours/{folder}/other", {})
        discard(store, folder)
    assert (loose(store), bucket.objects) == ([], {})
    assert caplog.text.count("s3:ListBucketMultipartUploads") == 1


KILLED_BEFORE_COMPLETING = """
import os, signal, sys
import botocore.handlers
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store

def die(**_):
    os.kill(os.getpid(), signal.SIGKILL)

botocore.handlers.BUILTIN_HANDLERS.append(("before-call.s3.CompleteMultipartUpload", die))
store = Store(Settings(data_dir=sys.argv[1], storage_url=sys.argv[2]))
with store.blobs.draft("datasets", {"table": bytes(2**24)}):
    pass
"""


@pytest.mark.slow
def test_the_sweep_aborts_a_killed_writers_upload_and_no_other(s3, real_bucket, tmp_path):
    name = real_bucket.split("/")[2]

    def unfinished():
        return {upload["Key"] for upload in s3.files.list_multipart_uploads(name)}

    with store_at(real_bucket, tmp_path) as store:
        writer = subprocess.run(
            [sys.executable, "-c", KILLED_BEFORE_COMPLETING, tmp_path, real_bucket], check=False
        )
        assert writer.returncode == -signal.SIGKILL
        (folder,) = loose(store)
        others = {f"theirs/{folder}/table", f"ours/{folder}-2/table", "ours/datasets/being-written/table"}
        for key in others:
            s3.files.call_s3("create_multipart_upload", Bucket=name, Key=key)

        # Until its time is up, nobody can tell it from an upload that is under way.
        store.blobs.sweep()
        assert unfinished() == others | {f"ours/{folder}/table"}

        with store.database.write() as connection:
            connection.execute(loose_folders.update().values(expires_at=1))
        store.blobs.sweep()
        assert (unfinished(), loose(store)) == (others, [])


@pytest.mark.slow
def test_a_large_file_goes_up_and_down_whole_with_little_of_it_in_memory(real_bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    content = random.Random(0).randbytes(20 * PART_BYTES + 1)
    (tmp_path / "large").write_bytes(content)
    with store_at(real_bucket, tmp_path) as store:
        tracemalloc.start()
        try:
            copy = store.blobs.path(f"{put(store, tmp_path / 'large')}/table")
            _, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert hashlib.sha256(copy.read_bytes()).digest() == hashlib.sha256(content).digest()
    assert peak < 0.6 * len(content)


@pytest.mark.parametrize(
    ("variables", "region"),
    [
        ({}, "us-east-1"),
        ({"AWS_REGION": "us-east-1"}, "us-east-1"),
        ({"AWS_REGION": "eu-west-1"}, "eu-west-1"),
        ({"AWS_REGION": "", "AWS_DEFAULT_REGION": "eu-west-2"}, "eu-west-2"),
        ({"AWS_REGION": "eu-west-1", "AWS_DEFAULT_REGION": "eu-west-2"}, "eu-west-1"),
    ],
    ids=str,
)
def test_a_missing_bucket_is_created_in_the_region_that_is_set(
    bucket, tmp_path, monkeypatch, variables, region
):
    monkeypatch.delenv("AWS_DEFAULT_REGION")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    bucket.exists = False
    with store_at(bucket.storage_url, tmp_path):
        named = re.findall("<LocationConstraint>(.*?)<", bucket.created_with)
    assert named == ([] if region == "us-east-1" else [region])
    assert all(f"/{region}/s3/" in headers["authorization"] for headers in bucket.headers_seen)


@pytest.mark.parametrize("asked", [False, True])
def test_data_carries_an_md5_and_newer_checksums_only_if_asked(bucket, tmp_path, monkeypatch, asked):
    if asked:
        monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
        monkeypatch.setenv("AWS_RESPONSE_CHECKSUM_VALIDATION", "when_supported")
    with store_at(bucket.storage_url, tmp_path) as store:
        for content in (b"small", IN_PARTS):
            assert store.blobs.read(f"{put(store, content)}/table") == content
    names = [name for headers in bucket.headers_seen for name in headers]
    newer = {name for name in names if "checksum" in name}
    assert newer >= {"x-amz-checksum-crc32", "x-amz-checksum-mode"} if asked else not newer
    # The trial write at the start, the small blob, and two parts.
    assert names.count("content-md5") == 4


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
        refused(service.try_upload("a,b\n1,2\n3,4\n"), 502, "storage_denied")
        assert service.wait(service.submit(**spec)["id"])["error"]["code"] == "storage_denied"

        bucket.refuses = set()
        model = service.train(**spec)["model_id"]
        assert service.evaluate(model, spec["dataset_id"])["accuracy"] > 0.9
        bucket.refuses = {"GET"}
        refused(service.http.get(f"/v1/models/{model}/download"), 502, "storage_denied")
