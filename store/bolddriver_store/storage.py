"""The choice between the two places for stored files, a directory and an S3 bucket, and the directory itself.

`Folder` here and `Bucket` in `bucket.py` only read, write and delete files by key. `blobs.py` decides when,
and turns their errors, which are `OSError`s or their library's own, into the store's.
"""

import errno
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from .bucket import Bucket, http_status
from .errors import SetupError
from .settings import Settings

Files = Mapping[str, bytes | Path]
"""The contents of a new folder by name, each as bytes or as a file on this machine."""
SYNC_PAUSE_SECONDS = 0.05
"""How long `syncing` waits before each flush. A small file is done sooner, and is flushed only once."""


class Folder:
    """Stored files in a directory, which may be shared between machines."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def prepare(self) -> None:
        """Creates the directory if it is missing, and proves that it can be written to."""
        self.root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.root).close()

    def read(self, key: str) -> bytes:
        return (self.root / key).read_bytes()

    def has(self, key: str) -> bool:
        return (self.root / key).exists()

    def file(self, key: str) -> Path:
        """Returns the stored file's own path. It raises now if the file is missing or cannot be read."""
        (self.root / key).open("rb").close()
        return self.root / key

    def write(self, folder: str, files: Files) -> None:
        """Writes the files into a new folder, moving those that are given as paths.

        They are flushed to the disk before this returns. Otherwise a power cut could lose a file and keep the
        row that points to it.
        """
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
        """Deletes a file, or a folder with its files."""
        remove_path(self.root / key)


@contextmanager
def syncing(*files: Path) -> Iterator[None]:
    """Keeps flushing these files to the disk while the block works on them, or writes them.

    A file must be flushed before a row points to it. This way the disk does most of that beside the block's
    work, and not after it.
    """
    done = threading.Event()

    def sync_until_done() -> None:
        while not done.wait(SYNC_PAUSE_SECONDS):
            for file in files:
                with suppress(FileNotFoundError):
                    _sync(file)

    with ThreadPoolExecutor(1) as beside:
        flushing = beside.submit(sync_until_done)
        try:
            yield
        finally:
            done.set()
        # The system may report a failed write only once, so the last flush could miss it.
        flushing.result()


def open_storage(settings: Settings) -> Folder | Bucket:
    """Returns the storage that the settings name. By default it is `blobs` in the data directory."""
    if settings.storage_url is None:
        return Folder(settings.data_dir / "blobs")
    if settings.storage_url.startswith("s3://"):
        return Bucket(settings.storage_url, settings.orphan_seconds)
    path = settings.storage_url.removeprefix("file://")
    if "://" in path:
        raise SetupError("BOLDDRIVER_STORAGE_URL must be a folder or s3://BUCKET/PREFIX.")
    return Folder(Path(path).expanduser().absolute())


def is_refusal(error: Exception) -> bool:
    """Tells whether an error means that the storage denied permission, so that asking again will not help."""
    # s3fs makes a `PermissionError` only of the codes that it knows.
    read_only = isinstance(error, OSError) and error.errno == errno.EROFS
    return isinstance(error, PermissionError) or read_only or http_status(error) in (401, 403)


def remove_path(path: Path) -> None:
    """Deletes a file or a directory, if it is there."""
    # Another sweep may be deleting it too, and `rmtree` gives up at the first file that is already gone.
    while path.is_dir():
        with suppress(FileNotFoundError):
            shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    """Flushes a file, or a directory's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
