"""Pydantic's validation errors as JSON Pointers and sentences."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..use_cases.refusals import ProblemCode, Refusal, pointer_to

MOST_FAULTS = 10
WORDING = {
    "missing": "This field is required",
    "union_tag_not_found": "This field is required",
    "extra_forbidden": "There is no such field",
}


def malformed(errors: Iterable[Mapping[str, Any]], body: Any) -> Refusal:
    """A value that fits no member of a union has an error for each, and these become one sentence."""
    messages: dict[str, list[str]] = {}
    for fault in errors:
        pointer = pointer_to(_path(fault, body))
        if pointer not in messages and len(messages) == MOST_FAULTS:
            break
        message = WORDING.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").rstrip(".")
        messages.setdefault(pointer, []).append(message[:500])
    faults = {pointer: "; or ".join(dict.fromkeys(each)) + "." for pointer, each in messages.items()}
    detail = " ".join(f"{pointer or 'The body'}: {detail}" for pointer, detail in faults.items())
    return Refusal(ProblemCode.INVALID_REQUEST, detail, faults)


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
