"""The two places for blobs: a folder and an S3 bucket. Both fail with `OSError`s, or their library's own."""

import errno
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from .errors import SetupError
from .settings import Settings

Files = Mapping[str, bytes | Path]

# Each request is tried twice, and these bound the silence in one try.
S3_CONNECT_SECONDS = 3
S3_READ_SECONDS = 7
S3_SLOWEST_BYTES_PER_SECOND = 100_000


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root

    def prepare(self) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.root).close()

    def read(self, key: str) -> bytes:
        return (self.root / key).read_bytes()

    def file(self, key: str) -> Path:
        """The blob itself, once it has proved readable."""
        (self.root / key).open("rb").close()
        return self.root / key

    def write(self, folder: str, files: Files) -> None:
        """The files are on the disk before a row points to them, so that a power cut cannot part the two."""
        target = self.root / folder
        target.mkdir(parents=True)
        try:
            for name, content in files.items():
                if isinstance(content, Path):
                    shutil.move(content, target / name)
                else:
                    (target / name).write_bytes(content)
            for path in (*target.iterdir(), target, target.parent):
                _sync(path)
        except OSError:
            # The database may be on the same disk, and cannot record anything until there is room.
            shutil.rmtree(target, ignore_errors=True)
            raise

    def remove(self, key: str) -> None:
        remove_path(self.root / key)


class Bucket:
    """It touches nothing outside its prefix, to which the credentials may be limited."""

    def __init__(self, url: str) -> None:
        try:
            from aiobotocore.session import AioSession
            from botocore.exceptions import BotoCoreError
            from s3fs import S3FileSystem
        except ImportError:
            raise SetupError("S3 needs bolddriver's `s3` extra. Install it.") from None
        self._root = url.removeprefix("s3://").rstrip("/")
        session = AioSession()
        try:
            credential_sources = session.get_component("credential_provider")
        except BotoCoreError as error:
            raise SetupError(f"The AWS settings cannot be used: {error}.") from None
        if not may_use_machine_role(os.environ):
            credential_sources.remove("iam-role")
        self._s3 = S3FileSystem(
            session=session,
            use_listings_cache=False,
            skip_instance_cache=True,
            config_kwargs={
                "connect_timeout": S3_CONNECT_SECONDS,
                "read_timeout": S3_READ_SECONDS,
                "retries": {"total_max_attempts": 2},
            },
        )
        # s3fs has two loops of retries around botocore's, and they multiply.
        self._s3.retries = 1

    def prepare(self) -> None:
        probe = f"{self._root}/writable"
        try:
            self._s3.pipe_file(probe, b"")
        except FileNotFoundError:
            self._s3.makedirs(self._root, exist_ok=True)
            self._s3.pipe_file(probe, b"")
        # A bucket that only refuses deletes loses nothing, and each sweep reports it.
        with suppress(PermissionError):
            self._s3.rm_file(probe)

    def read(self, key: str) -> bytes:
        return self._s3.cat_file(f"{self._root}/{key}", max_concurrency=1)

    def download(self, key: str, file: Path) -> None:
        self._s3.get_file(f"{self._root}/{key}", str(file))

    def write(self, folder: str, files: Files) -> None:
        for name, content in files.items():
            size = content.stat().st_size if isinstance(content, Path) else len(content)
            # No timeout of botocore's covers sending. So ask something short first, and set a deadline.
            if size > S3_SLOWEST_BYTES_PER_SECOND:
                with suppress(PermissionError):
                    self._find(folder)
            deadline = 2 * (S3_CONNECT_SECONDS + S3_READ_SECONDS) + size / S3_SLOWEST_BYTES_PER_SECOND
            address = f"{self._root}/{folder}/{name}"
            if isinstance(content, Path):
                self._s3.put_file(str(content), address, timeout=deadline)
            else:
                self._s3.pipe_file(address, content, timeout=deadline)

    def remove(self, key: str) -> None:
        """One request for each file: a bulk delete answers 200 to a refusal, and s3fs reads no further."""
        for address in self._find(key):
            self._s3.rm_file(address)

    def _find(self, key: str) -> list[str]:
        """The addresses of a folder's blobs, or of the blob itself."""
        bucket, _, prefix = f"{self._root}/{key}".partition("/")
        listing = self._s3.call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix)
        names = [entry["Key"] for entry in listing.get("Contents", [])]
        return [f"{bucket}/{name}" for name in names if f"{name}/".startswith(f"{prefix}/")]


def open_storage(settings: Settings) -> Folder | Bucket:
    if settings.storage_url is None:
        return Folder(settings.data_dir / "blobs")
    if settings.storage_url.startswith("s3://"):
        return Bucket(settings.storage_url)
    path = settings.storage_url.removeprefix("file://")
    if "://" in path:
        raise SetupError("BOLDDRIVER_STORAGE_URL must be a folder or s3://BUCKET/PREFIX.")
    return Folder(Path(path).expanduser().absolute())


def may_use_machine_role(environment: Mapping[str, str]) -> bool:
    """Without keys, botocore asks the cloud's metadata address for a role, even to show it to a stranger."""
    endpoint = environment.get("AWS_ENDPOINT_URL_S3") or environment.get("AWS_ENDPOINT_URL")
    if not endpoint or environment.get("AWS_EC2_METADATA_DISABLED", "").lower() == "false":
        return True
    return (urlsplit(endpoint).hostname or "").endswith((".amazonaws.com", ".amazonaws.com.cn", ".api.aws"))


def is_refusal(error: Exception) -> bool:
    """Whether the storage answered, and said no. Asking again does not help."""
    # s3fs makes a `PermissionError` only of the codes that it knows.
    answer = getattr(error.__cause__, "response", None) or {}
    status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
    read_only = isinstance(error, OSError) and error.errno == errno.EROFS
    return isinstance(error, PermissionError) or read_only or status in (401, 403)


def remove_path(path: Path) -> None:
    with suppress(FileNotFoundError):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
