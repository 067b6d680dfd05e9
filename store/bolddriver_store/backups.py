"""Keeps every stored file in place while a backup is made.

A backup copies the database first, and then the files that its rows name. Meanwhile the service goes on, and
would delete some of those files: a deleted model or data set, a typed table after a change of types, or a
checkpoint that has been replaced by a newer one. The copy would then have rows without files.

Every such deletion is made by `Blobs.sweep`, which does nothing while a backup holds a lease. The lease is
renewed as long as the backup runs, so a backup that is killed stops no deletion for long.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import ColumnElement, exists, inspect

from .database import Database
from .errors import SetupError, Unavailable, surviving
from .ids import new_id
from .schema import backups

RENEWALS_PER_LEASE = 4


def is_under_way(database: Database) -> ColumnElement[bool]:
    """Gives the SQL condition that some backup holds a lease."""
    return exists().where(backups.c.lease_ends > database.now)


@contextmanager
def keeping_files(database: Database, lease_seconds: float) -> Iterator[None]:
    """Stops all processes from deleting a file that the database names at any time within the block.

    Raises `Unavailable` after the block if the lease ran out in between, since files may then have gone.
    """
    # A backup is often made just before an upgrade, so it must not be what migrates the database.
    with database.read() as connection:
        if not inspect(connection).has_table(backups.name):
            raise SetupError(
                "No service of this version has used this database. Check BOLDDRIVER_DATA_DIR and "
                "BOLDDRIVER_DATABASE_URL. To back up an older version, stop it and copy its data."
            )
    id = new_id("bak")
    done = threading.Event()

    def renew() -> bool:
        """Extends the lease, unless it has run out already. Returns whether it is still held."""
        held = backups.update().where(backups.c.id == id, backups.c.lease_ends > database.now)
        with database.write(frees_room=True) as connection:
            return bool(connection.execute(held.values(lease_ends=database.now + lease_seconds)).rowcount)

    def keep_renewing() -> None:
        while not done.wait(lease_seconds / RENEWALS_PER_LEASE):
            with surviving("The backup"):
                renew()

    # These writes may use the database's reserve, because a full disk is a likely reason for a backup.
    with database.write(frees_room=True) as connection:
        connection.execute(backups.delete().where(backups.c.lease_ends < database.now))
        connection.execute(backups.insert().values(id=id, lease_ends=database.now + lease_seconds))
    renewing = threading.Thread(target=keep_renewing, name="backup", daemon=True)
    renewing.start()
    try:
        yield
        if not renew():
            raise Unavailable(
                "The backup could not renew its lease within BOLDDRIVER_LEASE_SECONDS, so files may have "
                "been deleted while it ran. Make it again."
            )
    finally:
        done.set()
        renewing.join()
        with database.write(frees_room=True) as connection:
            connection.execute(backups.delete().where(backups.c.id == id))
