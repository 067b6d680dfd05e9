"""A spec's fields by dotted paths, such as `network.hidden.0` or `callbacks.early_stopping.patience`."""

import copy
from typing import Any

from ..core.errors import SpecError
from ..methods.callbacks import CALLBACKS

FIXED = {
    **dict.fromkeys(("dataset_id", "target", "task", "validation"), "all trials are scored on the same rows"),
    **dict.fromkeys(("inputs", "ignore", "init_from"), "all trials take the same columns"),
    **dict.fromkeys(("name", "device"), "it is not a training setting"),
}


def pointer_to(path: str) -> str:
    return "/search/space/" + path.replace("~", "~0").replace("/", "~1")


def check_searchable(paths: list[str]) -> None:
    for path in paths:
        if reason := FIXED.get(field := path.split(".")[0]):
            raise SpecError(pointer_to(path), f"`{field}` cannot be searched, because {reason}.")
        if outer := [each for each in paths if path.startswith(f"{each}.")]:
            raise SpecError(pointer_to(path), f"`{path}` is part of `{outer[0]}`. Search one or the other.")


def leads_into_list(path: str) -> bool:
    return path.startswith(("callbacks.", "network.hidden."))


def counts_callbacks(path: str) -> bool:
    """Whether it names a callback by its position, and not by its type."""
    return path.startswith("callbacks.") and path.split(".")[1].isdigit()


def get(fields: Any, path: str) -> Any:
    for step in path.split("."):
        if isinstance(fields, list):
            fields = fields[_place(fields, step, path)]
        else:
            fields = fields.get(step) if isinstance(fields, dict) else None
    return fields


def put(fields: dict[str, Any], path: str, value: Any, defaults: dict[str, Any]) -> None:
    """A list that `fields` leaves out is taken from `defaults`, so that one of its items can be set.

    A callback that the list lacks joins it.
    """
    *steps, last = path.split(".")
    part: Any = fields
    for depth, step in enumerate(steps, start=1):
        if isinstance(part, dict) and part.get(step) is None:
            default = get(defaults, ".".join(steps[:depth]))
            part[step] = copy.deepcopy(default) if isinstance(default, list) else {}
        is_callback = steps[: depth - 1] == ["callbacks"] and step in CALLBACKS
        if is_callback and all(each["type"] != step for each in part):
            part.append({"type": step})
        part = part[_place(part, step, path)]
    part[_place(part, last, path)] = copy.deepcopy(value)


def _place(part: Any, step: str, path: str) -> Any:
    if isinstance(part, dict):
        return step
    for place, item in enumerate(part if isinstance(part, list) else []):
        if step == str(place) or (isinstance(item, dict) and item.get("type") == step):
            return place
    raise SpecError(pointer_to(path), f"The spec has no `{path}`: nothing there is called `{step}`.")
