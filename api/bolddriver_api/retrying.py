"""Requests that race for one data set each take effect, as if one had come after the other."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from bolddriver_store.errors import Changed

T = TypeVar("T")

MOST_TRIES = 20


def afresh(action: Callable[[], T]) -> T:
    """Runs the action again if what it read was changed under it. It must fetch all that it uses."""
    for _ in range(MOST_TRIES - 1):
        with suppress(Changed):
            return action()
    return action()
