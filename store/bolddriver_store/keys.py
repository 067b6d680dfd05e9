"""API keys and their owners. Only a key's SHA-256 digest is stored: a random key needs no slow hash."""

import hashlib
import secrets

from sqlalchemy import Connection, bindparam, exists, func, select

from .database import Database
from .errors import NotFound
from .ids import checked, new_id
from .records import Key
from .schema import keys, owners

# This owner exists from the start, holds all that is stored without a key, and is named by the first key.
FIRST_OWNER = 1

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
            _name_first_owner(connection, owner_name)
            owner = connection.scalar(select(owners.c.id).where(owners.c.name == owner_name))
            if owner is None:
                owner = connection.execute(select(func.max(owners.c.id) + 1)).scalar_one()
                connection.execute(owners.insert().values(id=owner, name=owner_name, served_at=0))
            self._insert(connection, owner, secret)
        return secret

    def adopt(self, secret: str) -> None:
        """Makes a secret from the settings a key of the first owner. Once revoked, it stays so."""
        with self._database.write() as connection:
            _name_first_owner(connection, "admin")
            if connection.scalar(select(keys.c.id).where(keys.c.digest == _digest(secret))) is None:
                self._insert(connection, FIRST_OWNER, secret)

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


def _name_first_owner(connection: Connection, name: str) -> None:
    """It also locks that row, so that those who add keys take turns."""
    first = owners.update().where(owners.c.id == FIRST_OWNER)
    connection.execute(first.values(name=func.coalesce(owners.c.name, name)))


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
