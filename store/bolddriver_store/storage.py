"""The two places for blobs: a folder and an S3 bucket. Both fail with `OSError`s, or their library's own."""

import errno
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .bucket import Bucket, http_status
from .errors import SetupError
from .settings import Settings

Files = Mapping[str, bytes | Path]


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


def open_storage(settings: Settings) -> Folder | Bucket:
    if settings.storage_url is None:
        return Folder(settings.data_dir / "blobs")
    if settings.storage_url.startswith("s3://"):
        return Bucket(settings.storage_url, settings.orphan_seconds)
    path = settings.storage_url.removeprefix("file://")
    if "://" in path:
        raise SetupError("BOLDDRIVER_STORAGE_URL must be a folder or s3://BUCKET/PREFIX.")
    return Folder(Path(path).expanduser().absolute())


def is_refusal(error: Exception) -> bool:
    """Whether the storage answered, and said no. Asking again does not help."""
    # s3fs makes a `PermissionError` only of the codes that it knows.
    read_only = isinstance(error, OSError) and error.errno == errno.EROFS
    return isinstance(error, PermissionError) or read_only or http_status(error) in (401, 403)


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
