"""Files in a folder or in S3.

A blob never changes. It is written into a new folder, and a later commit points a row at that folder. Until
then, and again once the row is gone, the folder is listed in `loose_folders`. Only folders on that list are
ever deleted, so starting with the wrong database cannot empty the storage.
"""

import errno
import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from fsspec.core import url_to_fs
from fsspec.implementations.local import LocalFileSystem
from sqlalchemy import Connection

from .database import Database
from .errors import MissingBlob, SetupError, StorageFull, StoreError, Unavailable
from .formats import new_folder, upgrade_blob
from .schema import loose_folders
from .settings import Settings

log = logging.getLogger(__name__)

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
S3_OPTIONS = {"config_kwargs": {"connect_timeout": 3, "read_timeout": 30, "retries": {"max_attempts": 1}}}


class Blobs:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._scratch = settings.scratch_dir
        self._orphan_seconds = settings.orphan_seconds
        url = settings.storage_url or str(settings.data_dir / "blobs")
        try:
            options = S3_OPTIONS if url.startswith("s3://") else {}
            self._files, self._root = url_to_fs(url, use_listings_cache=False, **options)
        except (ImportError, ValueError) as error:
            raise SetupError(
                f"BOLDDRIVER_STORAGE_URL must be a folder, or s3://… with bolddriver's `s3` extra ({error})."
            ) from None
        self._is_local = isinstance(self._files, LocalFileSystem)

    def create(self) -> None:
        """Makes the folder or the bucket."""
        with _outages():
            self._files.makedirs(self._root, exist_ok=True)

    def read(self, key: str) -> bytes:
        """In today's format."""
        with _outages(key):
            content = self._files.cat_file(self._address(key))
        return upgrade_blob(key, content)

    def path(self, key: str) -> Path:
        """A file on this machine with the blob's bytes."""
        with _outages(key):
            if self._is_local:
                return Path(self._address(key)).resolve(strict=True)
            copy = self._copies(key.rpartition("/")[0]) / key.rpartition("/")[2]
            copy.parent.mkdir(exist_ok=True)
            os.utime(copy.parent)
            if not copy.exists():
                with self.scratch() as scratch:
                    self._files.get_file(self._address(key), str(scratch / "part"))
                    (scratch / "part").rename(copy)
            return copy

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder on this machine."""
        try:
            with TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
                yield Path(folder)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise StorageFull from error
            raise

    @contextmanager
    def draft(self, kind: str, files: dict[str, bytes | Path]) -> Iterator[str]:
        """Writes a new folder, moving in any paths. It is deleted again unless the block commits `keep`."""
        folder = new_folder(kind)
        with self._database.write() as connection:
            expiry = self._database.now + self._orphan_seconds
            connection.execute(loose_folders.insert().values(folder=folder, expires_at=expiry))
        try:
            self._write(folder, files)
            yield folder
        except BaseException:
            # A commit that seems to have failed may have happened. The list knows.
            with suppress(Unavailable), self._database.write() as connection:
                connection.execute(
                    loose_folders.update().where(loose_folders.c.folder == folder).values(expires_at=0)
                )
            self.sweep()
            raise

    def keep(self, connection: Connection, folder: str) -> None:
        listed = (loose_folders.c.folder == folder) & (loose_folders.c.expires_at > 0)
        if not connection.execute(loose_folders.delete().where(listed)).rowcount:
            raise Unavailable("Writing to the storage took longer than BOLDDRIVER_ORPHAN_SECONDS.")

    def discard(self, connection: Connection, folders: Iterable[str | None]) -> None:
        """Leaves the folders to the next `sweep`, if this transaction commits."""
        for folder in filter(None, folders):
            connection.execute(loose_folders.insert().values(folder=folder, expires_at=0))

    def sweep(self) -> None:
        """Deletes discarded and abandoned folders. What cannot go now goes the next time."""
        due = loose_folders.c.expires_at < self._database.now
        try:
            with self._database.read() as connection:
                if connection.execute(loose_folders.select().where(due).limit(1)).first() is None:
                    return
            with self._database.write() as connection:
                condemn = loose_folders.update().where(due).values(expires_at=0)
                folders = connection.scalars(condemn.returning(loose_folders.c.folder)).all()
            for folder in folders:
                self._remove(folder)
                with self._database.write() as connection:
                    connection.execute(loose_folders.delete().where(loose_folders.c.folder == folder))
        except Unavailable as error:
            log.debug("Sweeping is put off. %s", error)

    def sweep_scratch(self) -> None:
        for folder in self._scratch.iterdir():
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - self._orphan_seconds:
                    shutil.rmtree(folder, ignore_errors=True)

    def _write(self, folder: str, files: dict[str, bytes | Path]) -> None:
        try:
            with _outages():
                if self._is_local:
                    _write_durably(Path(self._address(folder)), files)
                    return
                for name, content in files.items():
                    if isinstance(content, Path):
                        self._files.put_file(str(content), self._address(f"{folder}/{name}"))
                    else:
                        self._files.pipe_file(self._address(f"{folder}/{name}"), content)
        except StorageFull:
            # The database may be on the same disk, and cannot record anything until there is room.
            self._remove(folder)
            raise

    def _remove(self, folder: str) -> None:
        shutil.rmtree(self._copies(folder), ignore_errors=True)
        with _outages(), suppress(FileNotFoundError):
            self._files.rm(self._address(folder), recursive=True)

    def _address(self, key: str) -> str:
        return f"{self._root}/{key}"

    def _copies(self, folder: str) -> Path:
        return self._scratch / folder.replace("/", "-")


def _write_durably(folder: Path, files: dict[str, bytes | Path]) -> None:
    """The files are on the disk before a row points to them, so that a power cut cannot part the two."""
    folder.mkdir(parents=True)
    for name, content in files.items():
        if isinstance(content, Path):
            shutil.move(content, folder / name)
        else:
            (folder / name).write_bytes(content)
    for path in (*folder.iterdir(), folder, folder.parent):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _outages(key: str | None = None) -> Iterator[None]:
    try:
        yield
    except StoreError:
        raise
    except Exception as error:  # Each file system has exceptions of its own.
        if key and isinstance(error, FileNotFoundError):
            raise MissingBlob(key) from error
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise StorageFull from error
        raise Unavailable("The storage does not answer.") from error
