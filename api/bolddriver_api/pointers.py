"""Pydantic's validation errors as JSON Pointers and sentences."""

from collections.abc import Iterable, Mapping
from typing import Any

MOST_FAULTS = 10
WORDING = {"missing": "This field is required", "extra_forbidden": "There is no such field"}


def pointer_to(path: Iterable[str | int]) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


def faults_in(errors: Iterable[Mapping[str, Any]], body: Any) -> dict[str, str]:
    """A value that fits no member of a union has an error for each, and these become one sentence."""
    messages: dict[str, list[str]] = {}
    for fault in errors:
        pointer = pointer_to(_path(fault, body))
        if pointer not in messages and len(messages) == MOST_FAULTS:
            break
        message = WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").rstrip(".")
        messages.setdefault(pointer, []).append(message[:500])
    return {pointer: "; or ".join(dict.fromkeys(each)) + "." for pointer, each in messages.items()}


def _path(fault: Mapping[str, Any], body: Any) -> list[str | int]:
    steps = list(fault["loc"])
    if not isinstance(body, dict):
        return steps[:1]
    # Pydantic's location also names the union members that it tried, and those are not in the body.
    path = []
    for step in steps:
        if (isinstance(body, dict) and step in body) or (isinstance(body, list) and isinstance(step, int)):
            path.append(step)
            body = body[step] if isinstance(body, dict) or step < len(body) else None
    if fault["type"] == "missing" and steps[-1:] != path[-1:]:
        path.append(steps[-1])
    if fault["type"].startswith("union_tag"):
        path.append("type")
    return path
