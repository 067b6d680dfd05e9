"""Files in a folder or in S3.

A blob never changes. It is written into a new folder, and a later commit points a row at that folder. Until
then, and again once the row is gone, the folder is listed in `loose_folders`. Only folders on that list are
ever deleted, so starting with the wrong database cannot empty the storage.
"""

import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, select

from . import backups
from .database import Database
from .disk import NO_ROOM, is_full
from .errors import MissingBlob, SetupError, StorageDenied, StorageFull, StoreError, Unavailable, WriteTooSlow
from .formats import new_folder, upgrade_blob
from .schema import loose_folders
from .settings import Settings
from .storage import Files, Folder, is_refusal, open_storage, remove_path

log = logging.getLogger(__name__)

REFUSED_DELETE_PAUSE_SECONDS = 10


class Blobs:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._scratch = settings.scratch_dir
        self._orphan_seconds = settings.orphan_seconds
        self._storage = open_storage(settings)
        self._refused_at: dict[str, float] = {}

    def create(self) -> None:
        """Makes the folder or the bucket, and tries a write."""
        try:
            with _translated():
                self._storage.prepare()
        except StorageFull:
            log.warning("The storage is full")
        except StoreError as error:
            cause = str(error.__cause__).rstrip(".") or "it does not answer"
            raise SetupError(f"The storage (BOLDDRIVER_STORAGE_URL) cannot be written to: {cause}.") from None

    def check_room(self) -> None:
        with _translated():
            if is_full(self._scratch) or (isinstance(self._storage, Folder) and is_full(self._storage.root)):
                raise StorageFull

    def read(self, key: str) -> bytes:
        """In today's format."""
        with _translated(key):
            content = self._storage.read(key)
        return upgrade_blob(key, content)

    def path(self, key: str) -> Path:
        """A file on this machine with the blob's bytes."""
        with _translated(key):
            if isinstance(self._storage, Folder):
                return self._storage.file(key)
            copy = self._copy_of(key)
            copy.parent.mkdir(exist_ok=True)
            os.utime(copy.parent)
            if not copy.exists():
                with self.scratch() as scratch:
                    self._storage.download(key, scratch / "part")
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
    def draft(self, kind: str, files: Files) -> Iterator[str]:
        """Writes a new folder, moving in any paths. It is deleted again unless the block commits `keep`."""
        if isinstance(self._storage, Folder):
            self.check_room()
        folder = new_folder(kind)
        with self._database.write() as connection:
            expiry = self._database.now + self._orphan_seconds
            connection.execute(loose_folders.insert().values(folder=folder, expires_at=expiry))
        try:
            with _translated():
                self._storage.write(folder, files)
        except BaseException:
            # The reconciler sweeps it up. Here, a storage that hangs would be waited for twice.
            self._abandon(folder)
            raise
        try:
            yield folder
        except BaseException:
            self._abandon(folder)
            self.sweep()
            raise

    def keep(self, connection: Connection, folder: str) -> None:
        listed = (loose_folders.c.folder == folder) & (loose_folders.c.expires_at > 0)
        if not connection.execute(loose_folders.delete().where(listed)).rowcount:
            raise WriteTooSlow

    def discard(self, connection: Connection, folders: Iterable[str | None]) -> None:
        """Leaves the folders, or single blobs, to the next `sweep`, if this transaction commits."""
        if rows := [{"folder": folder, "expires_at": 0} for folder in set(folders) if folder]:
            connection.execute(loose_folders.insert(), rows)

    def sweep(self) -> None:
        """Deletes discarded and abandoned folders. What cannot go now stays listed, and goes later."""
        try:
            for folder in self._condemned():
                self._remove(folder)
        except Unavailable as error:
            log.debug("Sweeping is put off. %s", error)

    def sweep_scratch(self) -> None:
        for folder in self._scratch.iterdir():
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - self._orphan_seconds:
                    shutil.rmtree(folder, ignore_errors=True)

    def _abandon(self, folder: str) -> None:
        # A commit that seems to have failed may have happened. The list knows.
        listed = loose_folders.update().where(loose_folders.c.folder == folder)
        with suppress(Unavailable), self._database.write(frees_room=True) as connection:
            connection.execute(listed.values(expires_at=0))

    def _condemned(self) -> list[str]:
        """Lists the folders that no commit can keep any more, or none while a backup may still need them."""
        expired = (loose_folders.c.expires_at > 0) & (loose_folders.c.expires_at < self._database.now)
        with self._database.read() as connection:
            any_expired = connection.execute(loose_folders.select().where(expired).limit(1)).first()
        if any_expired:
            with self._database.write(frees_room=True) as connection:
                connection.execute(loose_folders.update().where(expired).values(expires_at=0))
        condemned = select(loose_folders.c.folder).where(
            loose_folders.c.expires_at == 0, ~backups.is_under_way(self._database)
        )
        with self._database.read() as connection:
            return list(connection.scalars(condemned))

    def _remove(self, folder: str) -> None:
        if time.time() < self._refused_at.get(folder, 0) + REFUSED_DELETE_PAUSE_SECONDS:
            return
        with suppress(OSError):
            remove_path(self._copy_of(folder))
        try:
            with _translated():
                self._storage.remove(folder)
        except StorageDenied as error:
            if folder not in self._refused_at:
                log.warning(
                    "The storage refuses to delete %s, which is tried again: %s", folder, error.__cause__
                )
            self._refused_at[folder] = time.time()
            return
        self._refused_at.pop(folder, None)
        with self._database.write(frees_room=True) as connection:
            connection.execute(loose_folders.delete().where(loose_folders.c.folder == folder))

    def _copy_of(self, key: str) -> Path:
        """Of a blob or a folder. Each folder's copy lies directly in scratch, and ages by itself."""
        return self._scratch / key.replace("/", "-", 1)


@contextmanager
def _translated(key: str | None = None) -> Iterator[None]:
    """Turns the storage's errors into the store's."""
    try:
        yield
    except StoreError:
        raise
    except Exception as error:  # botocore and aiohttp have exceptions of their own.
        if key and isinstance(error, FileNotFoundError):
            raise MissingBlob(key) from error
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            raise StorageFull from error
        if is_refusal(error):
            raise StorageDenied from error
        raise Unavailable("The storage does not answer.") from error
