"""The answers about API keys. None of them holds a key's secret text."""

from datetime import datetime
from typing import Literal, get_args

from .base import Answer

KeyScope = Literal["predict", "read", "full"]
"""What a key may do. Each scope allows all that those before it do."""


def allows(scope: KeyScope, needed: KeyScope) -> bool:
    """Tells whether a key of this scope may do what needs the other one."""
    scopes = get_args(KeyScope)
    return scopes.index(scope) >= scopes.index(needed)


class KeyLabel(Answer):
    """Which key did something. It stays on record after that key is revoked."""

    id: str
    name: str | None

    def __str__(self) -> str:
        return self.name or self.id


class Key(Answer):
    """An API key, without its secret text."""

    id: str
    name: str | None
    scope: KeyScope
    owner: str
    hint: str
    """The last four characters of its text."""
    created_at: datetime
    last_used_at: datetime | None
    """It may be up to a minute behind. Releases before 0.3.0 recorded no use."""
    revoked_at: datetime | None


class Access(Answer):
    """What the caller may do."""

    scope: KeyScope
    key: Key | None
    """The key that was sent. It is null on a service that needs none."""
