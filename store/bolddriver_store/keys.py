"""API keys and their owners. Only a key's SHA-256 digest is stored: a random key needs no slow hash."""

import hashlib
import secrets

from sqlalchemy import Connection, bindparam, exists, func, or_, select

from . import aliases, webhooks
from .database import Database
from .errors import Conflict, NotFound
from .ids import checked, new_id
from .records import Key
from .schema import datasets, keys, models, owners, work

LOCAL_USER = 1
"""The owner of all that is stored without a key. It has no name, unless a directory came with one for it."""

# Built once, because it runs for every request.
IDENTIFY = select(
    exists(keys.select()),
    select(keys.c.owner_id)
    .where(keys.c.digest == bindparam("digest"), keys.c.revoked_at.is_(None))
    .scalar_subquery(),
)


def new_secret() -> str:
    return f"bd_{secrets.token_urlsafe(32)}"


class Keys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, owner_name: str) -> str:
        secret = new_secret()
        with self._database.write() as connection:
            _lock_owners(connection)
            self._insert(connection, _find_or_add_owner(connection, owner_name), secret)
        return secret

    def admit(self, secret: str) -> None:
        """Makes a secret from the settings a key. Once revoked, it stays so."""
        with self._database.write() as connection:
            owner_name = _lock_owners(connection) or "admin"
            if connection.scalar(select(keys.c.id).where(keys.c.digest == _digest(secret))) is None:
                self._insert(connection, _find_or_add_owner(connection, owner_name), secret)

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
            taken = select(work.c.idempotency_key).where(work.c.owner_id == owner)
            clashing = (work.c.owner_id == LOCAL_USER) & work.c.idempotency_key.in_(taken.correlate(None))
            connection.execute(work.update().where(clashing).values(idempotency_key=None))
            # Work goes first, so that a model is either published by now or will be the new owner's.
            for table in (work, models, datasets):
                connection.execute(
                    table.update().where(table.c.owner_id == LOCAL_USER).values(owner_id=owner)
                )
            webhooks.hand_over(connection, LOCAL_USER, owner, self._database.now)

    def has_adoptable(self) -> bool:
        """Whether anything is stored that no key opens."""
        nameless = select(owners.c.id).where(owners.c.name.is_(None))
        stored = (exists().where(table.c.owner_id.in_(nameless)) for table in (work, models, datasets))
        with self._database.read() as connection:
            return bool(connection.scalar(select(or_(*stored))))

    def identify(self, secret: str) -> tuple[bool, int | None]:
        """Whether a key has ever existed, and whose valid key this is."""
        with self._database.read() as connection:
            required, owner = connection.execute(IDENTIFY, {"digest": _digest(secret)}).one()
        return bool(required), owner

    def required(self) -> bool:
        return self.identify("")[0]

    def all(self) -> list[Key]:
        query = select(keys.c.id, owners.c.name, keys.c.hint, keys.c.created_at, keys.c.revoked_at)
        with self._database.read() as connection:
            return [Key(*row) for row in connection.execute(query.join(owners).order_by(keys.c.created_at))]

    def revoke(self, id: str) -> None:
        revoked_at = func.coalesce(keys.c.revoked_at, self._database.now)
        revoke = keys.update().where(keys.c.id == checked(id, "key")).values(revoked_at=revoked_at)
        with self._database.write() as connection:
            if not connection.execute(revoke).rowcount:
                raise NotFound("key", id)

    def _insert(self, connection: Connection, owner: int, secret: str) -> None:
        values = {"owner_id": owner, "digest": _digest(secret), "hint": secret[-4:]}
        connection.execute(keys.insert().values(id=new_id("key"), created_at=self._database.now, **values))


def _lock_owners(connection: Connection) -> str | None:
    """Makes those who change owners take turns. Gives the local user's name."""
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
