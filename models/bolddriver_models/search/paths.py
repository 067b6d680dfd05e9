"""Which fields a sweep may search, and where an error about one of them points.

A sweep's `search.space` names the fields of a spec by dotted paths, such as `optimizer.learning_rate`. A path
may also lead into a list, as `network.hidden.0` and `callbacks.early_stopping.patience` do.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from bolddriver_answers.paths import PathError

from ..core.errors import SpecError

FIXED = {
    **dict.fromkeys(("dataset_id", "target", "task", "validation"), "all trials are scored on the same rows"),
    **dict.fromkeys(("inputs", "ignore", "init_from"), "all trials take the same columns"),
    **dict.fromkeys(("name", "tags", "webhook_url", "device"), "it is not a training setting"),
    "monotone": "it is a requirement that every trial must meet",
    **dict.fromkeys(("time_budget", "vary"), "a job with a `time_budget` is a search of its own"),
}
"""The fields that cannot be searched, each with the reason that the person is told."""


def pointer_to(path: str) -> str:
    """Give the JSON Pointer to this path's entry in the sweep's request."""
    return "/search/space/" + path.replace("~", "~0").replace("/", "~1")


def check_searchable(paths: list[str]) -> None:
    """Refuse a path into a fixed field, and a path that lies within another."""
    for path in paths:
        if reason := FIXED.get(field := path.split(".")[0]):
            raise SpecError(pointer_to(path), f"`{field}` cannot be searched, because {reason}.")
        if outer := [each for each in paths if path.startswith(f"{each}.")]:
            raise SpecError(pointer_to(path), f"`{path}` is part of `{outer[0]}`. Search one or the other.")


def leads_into_list(path: str) -> bool:
    """Tell whether the path changes one item of a list, whose other items then keep their defaults."""
    return path.startswith(("callbacks.", "network.hidden."))


def names_callback_by_position(path: str) -> bool:
    """Tell whether the path names a callback by its position, and not by its type."""
    return path.startswith("callbacks.") and path.split(".")[1].isdigit()


@contextmanager
def blamed_on_the_search() -> Iterator[None]:
    """Within the block, turn a path that leads nowhere into a `SpecError` that points at its entry."""
    try:
        yield
    except PathError as error:
        raise SpecError(pointer_to(error.path), str(error)) from None
