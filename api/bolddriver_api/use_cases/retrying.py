"""Requests that race for one data set or alias each take effect, as if one had come after the other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from typing import ParamSpec, TypeVar

from bolddriver_store.errors import Changed, NotFound

P = ParamSpec("P")
T = TypeVar("T")

MOST_TRIES = 20


def afresh(action: Callable[P, T]) -> Callable[P, T]:
    """Runs the action again if what it read was changed under it. It must fetch all that it uses."""

    @wraps(action)
    def until_undisturbed(*arguments: P.args, **keywords: P.kwargs) -> T:
        for _ in range(MOST_TRIES - 1):
            with suppress(Changed):
                return action(*arguments, **keywords)
        return action(*arguments, **keywords)

    return until_undisturbed


@contextmanager
def unless_deleted() -> Iterator[None]:
    """For reading what was there a moment ago. If it has gone, `afresh` starts again."""
    try:
        yield
    except NotFound:
        raise Changed from None
