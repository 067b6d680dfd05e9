"""Random ids, such as `job_` and twenty hexadecimal digits. The prefix tells what kind of thing it is."""

import re
import secrets

from .errors import NotFound


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def checked(id: str, noun: str) -> str:
    """Returns an id that a user gave, or raises `NotFound` if it does not have the form of one.

    This keeps text that a database would reject, such as a NUL, out of a query. `noun` goes in the message.
    """
    if not re.fullmatch(r"[a-z]{1,8}_[0-9a-f]{20}", id):
        raise NotFound(noun, id)
    return id
