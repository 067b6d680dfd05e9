"""Turns Pydantic's validation errors into one refusal, which says what is wrong at each field.

A field is named by a JSON Pointer into the request's body, such as `/optimizer/learning_rate`. Pydantic's own
location is not quite that. It also has a step for each member of a union that was tried, as in `("optimizer",
"sgd", "learning_rate")`, and the caller wrote no such key.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from bolddriver_models.core.wording import in_plain_words

from ..use_cases.refusals import ProblemCode, Refusal, pointer_to

MOST_FAULTS = 10
"""A refusal names at most this many fields, so that a huge body cannot cause a huge answer."""


def malformed(errors: Iterable[Mapping[str, Any]], body: Any) -> Refusal:
    """Builds the 422 for these errors. `body` is the parsed JSON, or None if the errors are not about a body.

    A value that fits no member of a union has an error for each member, and those become one sentence.
    """
    messages: dict[str, list[str]] = {}
    for fault in errors:
        pointer = pointer_to(_path(fault, body))
        # A list whose items were refused also counts as too short, which would mislead.
        if fault["type"] == "too_short" and any(each.startswith(f"{pointer}/") for each in messages):
            continue
        if pointer not in messages and len(messages) == MOST_FAULTS:
            break
        messages.setdefault(pointer, []).append(in_plain_words(fault)[:500])
    faults = {pointer: _either(each) for pointer, each in messages.items()}
    detail = " ".join(f"{pointer or 'The body'}: {detail}" for pointer, detail in faults.items())
    return Refusal(ProblemCode.INVALID_REQUEST, detail, faults)


def _either(messages: list[str]) -> str:
    """Joins the ways of mending one field, as in "It should be a whole number, or be 'full'"."""
    first, *others = dict.fromkeys(messages)
    return ", or ".join([first, *(each.removeprefix("It should ") for each in others)]) + "."


def _path(fault: Mapping[str, Any], body: Any) -> list[str | int]:
    """Gives the keys and positions that lead through the body to the field at fault.

    A field that is missing is not in the body, but is the last step all the same. So is the `type` by which a
    union's member is chosen, if that is what is wrong.
    """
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
