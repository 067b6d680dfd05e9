"""Words Pydantic's validation errors for the person who wrote the request.

Pydantic speaks of Python, as in "Tuple should have at least 1 item after validation" or "Input should be a
valid dictionary or instance of Validation". The person wrote JSON or filled in a form, and to them an input
is a column. So each type of error that a request can cause has a sentence of its own here.
"""

from collections.abc import Mapping
from typing import Any

from bolddriver_tables.wording import count

_SENTENCES = {
    ("missing", "union_tag_not_found"): "This field is required",
    ("extra_forbidden",): "There is no such field",
    ("dict_type", "model_type", "model_attributes_type"): "It should be an object, in braces",
    ("list_type", "tuple_type", "set_type"): "It should be a list",
    ("string_type",): "It should be text",
    ("int_type", "int_parsing", "int_from_float"): "It should be a whole number",
    ("int_parsing_size",): "It should be a smaller number",
    ("float_type", "float_parsing"): "It should be a number",
    ("finite_number",): "It should be a finite number",
    ("bool_type", "bool_parsing"): "It should be true or false",
    ("datetime_type", "datetime_parsing", "datetime_from_date_parsing"): (
        "It should be a date or a time, such as 2024-03-05 or 2024-03-05T14:00Z"
    ),
}
SENTENCES = {kind: sentence for kinds, sentence in _SENTENCES.items() for kind in kinds}
"""The errors that need no figure, by Pydantic's name for each."""
BOUNDS = {"gt": "greater than", "ge": "at least", "lt": "less than", "le": "at most"}
"""The words for each bound on a number, by its name in an error's context."""
NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f]*$"
"""The pattern of a name that a person gives."""
PATTERNS = {
    NO_CONTROL_CHARACTERS: "It should have no line break, tab or other control character",
    r"^[^:\x00-\x1f]*$": "It should have no colon, and no control character",
}
"""What the patterns for a name and for a tag's key ask for."""


def in_plain_words(error: Mapping[str, Any]) -> str:
    """Says what is wrong, without a full stop. `error` is one of a `ValidationError`'s, with its context."""
    context = error.get("ctx", {})
    match error["type"]:
        case kind if kind in SENTENCES:
            return SENTENCES[kind]
        case "greater_than" | "greater_than_equal" | "less_than" | "less_than_equal":
            [(name, bound)] = context.items()
            return f"It should be {BOUNDS[name]} {bound:{',' if isinstance(bound, int) else 'g'}}"
        case "too_short" | "string_too_short" if context["min_length"] == 1:
            return "It should not be empty"
        case "too_short" | "string_too_short" as kind:
            return f"It should have at least {count(context['min_length'], _unit(kind))}"
        case "too_long" | "string_too_long" as kind:
            return f"It should have at most {count(context['max_length'], _unit(kind))}"
        case "union_tag_invalid":
            return f"It should be one of {context['expected_tags']}"
        case "string_pattern_mismatch" if context["pattern"] in PATTERNS:
            return PATTERNS[context["pattern"]]
        case "string_pattern_mismatch":
            return f"It should match the regular expression `{context['pattern']}`"
    # What is left comes from our own validators, or lists the allowed values.
    message: str = error["msg"].removeprefix("Value error, ").rstrip(".")
    return message.replace("Input should", "It should", 1)


def _unit(kind: str) -> str:
    return "character" if kind.startswith("string") else "item"
