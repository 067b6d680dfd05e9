"""API keys, and the owners that they belong to.

Everything that is stored has an owner, and a key opens its owner's things alone. Until the first key is made,
the service asks for none, and stores everything under one nameless owner, `LOCAL_USER`. From then on it
always asks for a key, even if all have been revoked. `Keys.adopt` gives the nameless owner's things to a
named one.

Only a key's SHA-256 digest is stored. A key is long and random, so unlike a password it needs no slow hash.
"""

import hashlib
import secrets
import threading
import time
from contextlib import suppress

from sqlalchemy import Connection, bindparam, exists, func, or_, select

from bolddriver_answers.keys import KeyScope

from . import aliases, webhooks
from .database import Database
from .errors import Conflict, NotFound, Unavailable
from .ids import checked, new_id
from .records import Key
from .schema import catalog, datasets, keys, models, owners, work

LOCAL_USER = 1
"""The owner of all that is stored without a key. It has a name only in an older release's data directory."""

SECONDS_BETWEEN_NOTES = 60
"""A process records a key's use at most this often, since a write takes longer than a whole prediction."""

SHOWN = select(*(column for column in keys.c if column.name != "digest"), owners.c.name.label("owner")).join(
    owners
)
# Built once, because they run for every request.
VALID = SHOWN.where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))
ANY = select(exists(keys.select()))


def new_secret() -> str:
    """Returns the text of a new key, which has 256 random bits."""
    return f"bd_{secrets.token_urlsafe(32)}"


class Keys:
    """Makes, checks and revokes keys."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._next_notes: dict[str, float] = {}

    def create(self, owner_name: str, *, scope: KeyScope = "full", name: str | None = None) -> str:
        """Makes a key, and its owner if the name is new. It returns the key's text, which is not stored."""
        secret = new_secret()
        with self._database.write() as connection:
            _lock_owners(connection)
            self._insert(connection, _find_or_add_owner(connection, owner_name), secret, scope, name)
        return secret

    def admit(self, secret: str) -> None:
        """Makes the text of BOLDDRIVER_FIRST_KEY a key, unless it is one already, even a revoked one.

        It belongs to "admin", or to the local user if that has a name.
        """
        known = select(keys.c.id).where(keys.c.digest == _digest(secret))
        # Reading first lets a service start again while its database is read-only.
        with self._database.read() as connection:
            if connection.scalar(known) is not None:
                return
        with self._database.write() as connection:
            owner_name = _lock_owners(connection) or "admin"
            if connection.scalar(known) is None:
                self._insert(connection, _find_or_add_owner(connection, owner_name), secret, "full", None)

    def adopt(self, owner_name: str) -> None:
        """Gives the owner all that has been stored without a key."""
        with self._database.write() as connection:
            local_name = _lock_owners(connection)
            if local_name not in (None, owner_name):
                raise Conflict(f"What is stored here without a key belongs to {local_name!r} already.")
            owner = _find_owner(connection, owner_name)
            if owner is None:
                raise Conflict(
                    f"{owner_name!r} has no key. Run `bolddriver keys create` for that name first."
                )
            if owner == LOCAL_USER:
                return
            aliases.hand_over(connection, LOCAL_USER, owner)
            # One owner cannot have an idempotency key twice, so the adopted work loses any that clash.
            taken = select(work.c.idempotency_key).where(work.c.owner_id == owner)
            clashing = (work.c.owner_id == LOCAL_USER) & work.c.idempotency_key.in_(taken.correlate(None))
            connection.execute(work.update().where(clashing).values(idempotency_key=None))
            # Work goes first. A job that ends meanwhile has then either stored its model, which moves next,
            # or will store it for the new owner.
            for table in (work, models, datasets, catalog):
                connection.execute(
                    table.update().where(table.c.owner_id == LOCAL_USER).values(owner_id=owner)
                )
            webhooks.hand_over(connection, LOCAL_USER, owner, self._database.now)

    def has_adoptable(self) -> bool:
        """Tells whether anything was stored without a key and not adopted, so that no key opens it."""
        nameless = select(owners.c.id).where(owners.c.name.is_(None))
        stored = (exists().where(table.c.owner_id.in_(nameless)) for table in (work, models, datasets))
        with self._database.read() as connection:
            return bool(connection.scalar(select(or_(*stored))))

    def identify(self, secret: str) -> tuple[bool, Key | None]:
        """Returns whether the service requires a key, and the valid key with this text, if there is one."""
        with self._database.read() as connection:
            if secret and (row := connection.execute(VALID, {"digest": _digest(secret)}).first()):
                return True, Key(**row._asdict())
            return bool(connection.scalar(ANY)), None

    def note_use(self, key: Key) -> None:
        """Records that the key is in use now. A thread writes that, so no request waits for a lock."""
        now = time.monotonic()
        if now >= self._next_notes.get(key.id, now):
            self._next_notes[key.id] = now + SECONDS_BETWEEN_NOTES
            threading.Thread(target=self._write_use, args=[key.id], daemon=True).start()

    def _write_use(self, id: str) -> None:
        # Keys go on working while the database is full or read-only.
        with suppress(Unavailable), self._database.write() as connection:
            connection.execute(keys.update().where(keys.c.id == id).values(last_used_at=self._database.now))

    def required(self) -> bool:
        """Tells whether the service requires a key, as it does once any has been made."""
        return self.identify("")[0]

    def all(self, owner: int | None = None) -> list[Key]:
        """Lists one owner's keys, or else everyone's, oldest first and with the revoked ones."""
        query = SHOWN if owner is None else SHOWN.where(keys.c.owner_id == owner)
        with self._database.read() as connection:
            return [Key(**row._asdict()) for row in connection.execute(query.order_by(keys.c.created_at))]

    def revoke(self, id: str) -> None:
        """Makes a key invalid for good. Revoking it again changes nothing."""
        revoked_at = func.coalesce(keys.c.revoked_at, self._database.now)
        revoke = keys.update().where(keys.c.id == checked(id, "key")).values(revoked_at=revoked_at)
        with self._database.write() as connection:
            if not connection.execute(revoke).rowcount:
                raise NotFound("key", id)

    def _insert(
        self, connection: Connection, owner: int, secret: str, scope: KeyScope, name: str | None
    ) -> None:
        values = {
            "owner_id": owner,
            "digest": _digest(secret),
            "hint": secret[-4:],
            "scope": scope,
            "name": name,
        }
        connection.execute(keys.insert().values(id=new_id("key"), created_at=self._database.now, **values))


def _lock_owners(connection: Connection) -> str | None:
    """Locks the local user's row, so that changes to owners come one at a time, and returns its name."""
    local_user = select(owners.c.name).where(owners.c.id == LOCAL_USER)
    return connection.scalar(local_user.with_for_update(key_share=True))


def _find_owner(connection: Connection, name: str) -> int | None:
    return connection.scalar(select(owners.c.id).where(owners.c.name == name))


def _find_or_add_owner(connection: Connection, name: str) -> int:
    owner = _find_owner(connection, name)
    if owner is None:
        owner = connection.execute(select(func.max(owners.c.id) + 1)).scalar_one()
        connection.execute(owners.insert().values(id=owner, name=name, served_at=0))
    return owner


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
