"""Reads and sets a spec's fields by dotted paths. Sweeps and the command line's `--set` both name fields so.

A step into a list is an index, as in `network.hidden.0`, or the `type` of an item, as in
`callbacks.early_stopping.patience`.
"""

import copy
from typing import Any


class PathError(LookupError):
    """A path leads to nothing in the spec."""

    def __init__(self, path: str, detail: str) -> None:
        super().__init__(detail)
        self.path = path


def get(fields: Any, path: str) -> Any:
    """Gives the value at the path, or None if a field on the way is not set."""
    for step in path.split("."):
        if isinstance(fields, list):
            fields = fields[_place(fields, step, path)]
        else:
            fields = fields.get(step) if isinstance(fields, dict) else None
    return fields


def put(fields: dict[str, Any], path: str, value: Any, defaults: dict[str, Any]) -> None:
    """Sets the value at the path, and creates what is missing on the way.

    A list that `fields` leaves out is copied from `defaults`, so that one of its items can be set. A callback
    that the list lacks is added to it.
    """
    *steps, last = path.split(".")
    part: Any = fields
    for depth, step in enumerate(steps, start=1):
        if isinstance(part, dict) and part.get(step) is None:
            default = get(defaults, ".".join(steps[:depth]))
            empty: Any = [] if step == "callbacks" else {}
            part[step] = copy.deepcopy(default) if isinstance(default, list) else empty
        is_callback = (
            steps[depth - 2 : depth - 1] == ["callbacks"] and isinstance(part, list) and not step.isdigit()
        )
        if is_callback and not any(_has_type(each, step) for each in part):
            part.append({"type": step})
        part = part[_place(part, step, path)]
    part[_place(part, last, path)] = copy.deepcopy(value)


def _place(part: Any, step: str, path: str) -> Any:
    """Gives the key or index that one step of the path names in this dict or list."""
    if isinstance(part, dict):
        return step
    for place, item in enumerate(part if isinstance(part, list) else []):
        if step == str(place) or _has_type(item, step):
            return place
    raise PathError(path, f"The spec has no `{path}`: nothing there is called `{step}`.")


def _has_type(item: Any, type: str) -> bool:
    return isinstance(item, dict) and item.get("type") == type
