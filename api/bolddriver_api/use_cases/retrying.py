"""Makes requests that race for one data set, model or alias take effect as if one came after the other.

A request may read something, work on it for minutes, and then write. No lock is held for that long. Instead
the store checks at the write that what was read is still current, and raises `Changed` if it is not. The
request then starts again from the new state. This is known as optimistic concurrency control.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import ParamSpec, TypeVar

from bolddriver_store.errors import Changed, NotFound

P = ParamSpec("P")
T = TypeVar("T")

MOST_TRIES = 20
"""After this many tries, `Changed` reaches the caller as a 409, so that no request can loop for ever."""


def afresh(action: Callable[P, T]) -> Callable[P, T]:
    """Decorates a function so that it is run again whenever it raises `Changed`.

    The function must itself fetch all that may have changed, or the next try would use the same stale
    records.
    """

    @wraps(action)
    def until_undisturbed(*arguments: P.args, **keywords: P.kwargs) -> T:
        for _ in range(MOST_TRIES - 1):
            with suppress(Changed):
                return action(*arguments, **keywords)
        return action(*arguments, **keywords)

    return until_undisturbed


@contextmanager
def unless_deleted() -> Iterator[None]:
    """Turns `NotFound` into `Changed`, for fetching something that was there a moment ago.

    A 404 could be wrong here: an alias may have moved on, and its old model been deleted. So `afresh` starts
    again, and the next try finds out what the request means now.
    """
    try:
        yield
    except NotFound:
        raise Changed from None
