"""Opaque ids with a prefix."""

import re
import secrets

from .errors import NotFound


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def checked(id: str, noun: str) -> str:
    """Keeps text that a database would reject, such as a NUL, out of a query."""
    if not re.fullmatch(r"[a-z]{1,8}_[0-9a-f]{20}", id):
        raise NotFound(noun, id)
    return id
