"""What the store can refuse. Each message is a whole sentence for people."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)


class StoreError(Exception):
    pass


class SetupError(StoreError):
    """The settings do not name a usable database, broker, storage or address."""


class NotFound(StoreError):
    def __init__(self, noun: str, id: str) -> None:
        super().__init__(f"There is no {noun} {id[:100]!r}.")


class Conflict(StoreError):
    """The current state forbids the action."""


class Changed(Conflict):
    """Another request got there first. Starting again, from what is stored now, may work."""

    def __init__(self) -> None:
        super().__init__("A data set, a model or an alias that this needs has just been changed or deleted.")


class QueueFull(StoreError):
    pass


class IdempotencyKeyReused(StoreError):
    pass


class Unavailable(StoreError):
    """The database or the storage cannot serve now. Trying again later may work."""


class StorageFull(Unavailable):
    def __init__(self) -> None:
        super().__init__("The server's storage is full. Delete data sets or models, or give it more room.")


class WriteTooSlow(Unavailable):
    """A write took so long that its folder counts as abandoned, and may have been deleted."""

    def __init__(self) -> None:
        super().__init__("Writing to the storage took longer than BOLDDRIVER_ORPHAN_SECONDS.")


class StorageDenied(StoreError):
    def __init__(self) -> None:
        super().__init__(
            "The server's storage refuses permission. Its credentials must allow reading, writing, listing "
            "and deleting under BOLDDRIVER_STORAGE_URL."
        )


class MissingBlob(StoreError):
    def __init__(self, key: str) -> None:
        super().__init__(
            f"The storage does not hold {key}. It was deleted meanwhile, or this process has another "
            "BOLDDRIVER_STORAGE_URL than the one that wrote it."
        )


class Fenced(StoreError):
    """A worker's claim is over, so its writes are refused."""


@contextmanager
def surviving(who: str) -> Iterator[None]:
    """For one turn of a loop that must outlive any error. The error is logged."""
    try:
        yield
    except Unavailable as error:
        log.warning("%s %s", error, error.__cause__)
    except Exception:
        log.exception("%s met an error", who)
