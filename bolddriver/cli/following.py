"""Waiting for a job or a sweep, and what Ctrl-C does to it."""

from contextlib import suppress
from typing import Annotated, TypeVar

import typer

from ..client import ApiError, Client, Job, Sweep, Unreachable
from ..client.progress import Bar
from .failures import Interrupted

W = TypeVar("W", Job, Sweep)

NoWait = Annotated[bool, typer.Option("--no-wait", help="Queue it, print its id, and leave.")]


def follow(client: Client, work: W, bar: Bar, *, owns_worker: bool, url: str | None) -> W:
    """Work on a private worker ends with the command. Any other goes on."""
    group = "jobs" if isinstance(work, Job) else "sweeps"
    where = f"{work.id} --url {client.url}" if url else work.id
    try:
        return client.follow(work, bar)
    except Unreachable as error:
        raise Unreachable(f"{error} Then `bolddriver {group} watch {where}` picks it up again.") from None
    except KeyboardInterrupt:
        if not owns_worker:
            raise Interrupted(
                f"{work.id} goes on: follow it with `bolddriver {group} watch {where}`, "
                f"or end it with `bolddriver {group} cancel {where}`."
            ) from None
    collection = getattr(client, group)
    with suppress(ApiError):  # It has just ended by itself.
        collection.cancel(work)
    current = collection.get(work)
    if current.status in ("cancelling", "cancelled"):
        raise Interrupted(f"{work.id} is cancelled, and no model was saved.")
    return current
