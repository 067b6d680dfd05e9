"""The errors that the store raises. The API turns each class into an HTTP status.

Their messages reach users as they are, so each is a whole sentence.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


class StoreError(Exception):
    """The base class of the store's errors."""


class SetupError(StoreError):
    """The settings do not name a usable database, broker, storage or address."""


class NotFound(StoreError):
    """There is no such thing, or it belongs to another owner. The caller cannot tell which."""

    def __init__(self, noun: str, id: str) -> None:
        super().__init__(f"There is no {noun} {id[:100]!r}.")


class Conflict(StoreError):
    """The current state forbids the action."""


class Changed(Conflict):
    """Another request got there first. Starting again, from what is stored now, may work."""

    def __init__(self) -> None:
        super().__init__("A data set, a model or an alias that this needs has just been changed or deleted.")


class AliasMoved(Conflict):
    """An alias does not point at the model that the caller expects, so their decision is out of date."""

    def __init__(self, name: str, expected: str | None, current: str | None) -> None:
        found = f"points at {current}" if current else "does not exist"
        hoped = f"point at {expected}" if expected else "be new"
        super().__init__(f"The alias {name!r} was expected to {hoped}, but it {found}. Nothing was changed.")


class QueueFull(StoreError):
    """The owner has as many jobs waiting as the settings allow."""


class IdempotencyKeyReused(StoreError):
    """A request has the `Idempotency-Key` of an earlier one, but other contents."""


class Unavailable(StoreError):
    """The database or the storage cannot serve now. Trying again later may work."""


class StorageFull(Unavailable):
    """A disk that holds the database or the files is full. Deleting things still works."""

    def __init__(self) -> None:
        super().__init__("The server's storage is full. Delete data sets or models, or give it more room.")


class WriteTooSlow(Unavailable):
    """A write took so long that its folder counts as abandoned, and may have been deleted."""

    def __init__(self) -> None:
        super().__init__("Writing to the storage took longer than BOLDDRIVER_ORPHAN_SECONDS.")


class StorageDenied(StoreError):
    """The storage answers, but denies permission. Trying again does not help."""

    def __init__(self) -> None:
        super().__init__(
            "The server's storage refuses permission. Its credentials must allow reading, writing, listing "
            "and deleting under BOLDDRIVER_STORAGE_URL."
        )


class MissingBlob(StoreError):
    """The storage lacks a file that a row pointed to."""

    def __init__(self, key: str) -> None:
        super().__init__(
            f"The storage does not hold {key}. It was deleted meanwhile, or this process has another "
            "BOLDDRIVER_STORAGE_URL than the one that wrote it."
        )


class Fenced(StoreError):
    """A worker wrote to work that it no longer holds, as after being given up for dead. Nothing changed."""


@contextmanager
def surviving(who: str) -> Iterator[None]:
    """Logs any error in the block and carries on. It wraps one turn of a loop that must never end.

    An outage gets one line. Anything else gets a traceback, in which `who` names the loop.
    """
    try:
        yield
    except Unavailable as error:
        log.warning("%s %s", error, error.__cause__)
    except Exception:
        log.exception("%s met an error", who)
