"""Stored files, such as uploads, checkpoints and weights, kept in step with the rows that point to them.

A stored file is called a blob, and its key looks like `models/FOLDER/NAME`. Blobs lie in a directory or an S3
bucket (`storage.py`), which cannot take part in a database transaction. Yet after a crash no row may point to
a missing blob, and no blob may be left for ever without a row.

So a blob never changes, and the table `loose_folders` lists every folder that no row points to:

1. `draft` lists a new folder, with the time at which it will count as abandoned, and writes the blobs.
2. `keep` takes it off the list, in the same transaction that points a row at it.
3. `discard` lists it again, in the same transaction that deletes that row.
4. `sweep` deletes the folders that were discarded or abandoned, and then takes them off the list.

An `expires_at` of 0 marks a folder for deletion, and `keep` refuses such a folder. Only listed folders are
ever deleted, so starting with the wrong database cannot empty the storage.
"""

import logging
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection, bindparam, select

from . import backups
from .database import Database
from .disk import NO_ROOM, is_full
from .errors import MissingBlob, SetupError, StorageDenied, StorageFull, StoreError, Unavailable, WriteTooSlow
from .formats import new_folder, upgrade_blob
from .schema import loose_folders
from .settings import Settings
from .storage import Files, Folder, is_refusal, open_storage, remove_path, syncing

log = logging.getLogger(__name__)

FOLDERS_AT_ONCE = 100
"""So many deleted folders are taken off the list by one commit, which takes longer than deleting one."""
REFUSED_DELETE_PAUSE_SECONDS = 10
"""How long a folder that the storage refused to delete is left alone. Sweeps come every second."""


class Blobs:
    """The store's files. It turns every error of the storage into a `StoreError`."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._scratch = settings.scratch_dir
        self._orphan_seconds = settings.orphan_seconds
        self._storage = open_storage(settings)
        self._refused_at: dict[str, float] = {}

    def create(self) -> None:
        """Makes the storage's directory or bucket, and raises `SetupError` if it cannot be written to.

        A storage that is only full is accepted, since the service must run for people to delete things.
        """
        try:
            with _translated():
                self._storage.prepare()
        except StorageFull:
            log.warning("The storage is full")
        except StoreError as error:
            cause = str(error.__cause__).rstrip(".") or "it does not answer"
            raise SetupError(f"The storage (BOLDDRIVER_STORAGE_URL) cannot be written to: {cause}.") from None

    def check_room(self) -> None:
        """Raises `StorageFull` if a disk of this machine that holds blobs or scratch files is full."""
        with _translated():
            if is_full(self._scratch) or (isinstance(self._storage, Folder) and is_full(self._storage.root)):
                raise StorageFull

    def read(self, key: str) -> bytes:
        """Returns a blob's bytes, converted to today's format if an older release wrote them."""
        with _translated(key):
            content = self._storage.read(key)
        return upgrade_blob(key, content)

    def has(self, key: str) -> bool:
        """Tells whether the storage holds this blob, without reading it."""
        with _translated():
            return self._storage.has(key)

    def path(self, key: str) -> Path:
        """Returns a file on this machine with the blob's bytes, exactly as they are stored.

        A blob in a bucket is downloaded once. The copy stays in the scratch directory while it is in use, and
        cannot go stale, since blobs never change.
        """
        with _translated(key):
            if isinstance(self._storage, Folder):
                return self._storage.file(key)
            copy = self._copy_of(key)
            copy.parent.mkdir(exist_ok=True)
            os.utime(copy.parent)  # `sweep_scratch` deletes copies by the time of their last use.
            if not copy.exists():
                # Under another name until it is whole, so that nobody reads half of it.
                with self.scratch() as scratch:
                    self._storage.download(key, scratch / "part")
                    (scratch / "part").rename(copy)
            return copy

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """Gives the block a temporary folder on this machine. A full disk there raises `StorageFull`."""
        try:
            with TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
                yield Path(folder)
        except OSError as error:
            if error.errno in NO_ROOM:
                raise StorageFull from error
            raise

    def preparing(self, *files: Path) -> AbstractContextManager[None]:
        """Starts on the work that storing these scratch files will take, while the block still uses them."""
        return syncing(*files) if isinstance(self._storage, Folder) else nullcontext()

    @contextmanager
    def draft(self, kind: str, files: Files) -> Iterator[str]:
        """Writes the files into a new folder, and gives the block that folder's key.

        The folder is deleted again unless the block commits a transaction in which it called `keep`. `kind`
        is the first part of the key, such as "models". A file that is given as a path may be moved away.
        """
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
            # It is left to a later sweep. If the storage hangs, sweeping now would double the wait.
            self._abandon(folder)
            raise
        try:
            yield folder
        except BaseException:
            self._abandon(folder)
            self.sweep()
            raise

    def keep(self, connection: Connection, folder: str) -> None:
        """Makes a draft permanent, if this transaction commits. It raises if the draft was given up on."""
        listed = (loose_folders.c.folder == folder) & (loose_folders.c.expires_at > 0)
        if not connection.execute(loose_folders.delete().where(listed)).rowcount:
            raise WriteTooSlow

    def discard(self, connection: Connection, folders: Iterable[str | None]) -> None:
        """Marks folders, or single blobs, for the next `sweep`, if this transaction commits.

        One may be marked already, as when several copies of a data set are deleted between two sweeps.
        So any earlier mark is deleted first.
        """
        if rows := [{"folder": folder, "expires_at": 0} for folder in set(folders) if folder]:
            marked = loose_folders.delete().where(loose_folders.c.folder == bindparam("folder"))
            connection.execute(marked, rows)
            connection.execute(loose_folders.insert(), rows)

    def sweep(self) -> None:
        """Deletes discarded and abandoned folders. What cannot go now stays listed, and goes later."""
        try:
            folders = self._condemned()
            for start in range(0, len(folders), FOLDERS_AT_ONCE):
                if removed := list(filter(self._remove, folders[start : start + FOLDERS_AT_ONCE])):
                    with self._database.write(frees_room=True) as connection:
                        connection.execute(loose_folders.delete().where(loose_folders.c.folder.in_(removed)))
        except Unavailable as error:
            log.debug("Sweeping is put off. %s", error)

    def sweep_scratch(self) -> None:
        """Deletes this machine's scratch files and copies of blobs that have long gone unused."""
        for folder in self._scratch.iterdir():
            with suppress(FileNotFoundError):
                if folder.stat().st_mtime < time.time() - self._orphan_seconds:
                    shutil.rmtree(folder, ignore_errors=True)

    def _abandon(self, folder: str) -> None:
        """Marks a draft for deletion. If the database is down, the draft expires later by itself."""
        # A commit that seemed to fail may have gone through. The folder is then off the list, and stays.
        listed = loose_folders.update().where(loose_folders.c.folder == folder)
        with suppress(Unavailable), self._database.write(frees_room=True) as connection:
            connection.execute(listed.values(expires_at=0))

    def _condemned(self) -> list[str]:
        """Marks the drafts that have expired for deletion, and lists all folders that are so marked.

        While a backup is being made it lists none, since the backup's rows may still point to them.
        """
        expired = (loose_folders.c.expires_at > 0) & (loose_folders.c.expires_at < self._database.now)
        # Reading first spares nearly every sweep the write lock.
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

    def _remove(self, folder: str) -> bool:
        """Deletes a folder and its local copy. It returns false if the storage refuses, for another try."""
        if time.time() < self._refused_at.get(folder, 0) + REFUSED_DELETE_PAUSE_SECONDS:
            return False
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
            return False
        self._refused_at.pop(folder, None)
        return True

    def _copy_of(self, key: str) -> Path:
        """Returns where this machine keeps its copy of a blob or a folder.

        Each folder's copy lies directly in the scratch directory, so that `sweep_scratch` judges its age
        alone.
        """
        return self._scratch / key.replace("/", "-", 1)


@contextmanager
def _translated(key: str | None = None) -> Iterator[None]:
    """Turns the storage's errors in the block into the store's. `key` is the blob that is being read."""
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
