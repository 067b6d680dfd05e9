"""Writes docs/spec.md from the JSON Schema of a job's request."""

import json
from collections.abc import Iterator
from typing import Any

from bolddriver_models.spec import JobRequest

from .actual_defaults import shown_default
from .markdown import document, table

Schema = dict[str, Any]

INTRODUCTION = """\
The body of `POST /v1/jobs`. A default of "recipe" depends on the table and on the other fields: see
[the recipes](models.md), or post with `?validate_only=true` to see it filled in.
A field that is `null` counts as left out, except for `validation`. [Methods](methods.md) has the formulas."""
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
HUGE = 1e9
"""A bound of this size only guards against overflow, so the page leaves it out."""


def page() -> str:
    """Writes a section for the request, then one for each of its parts, and last those that have a `type`."""
    schema = JobRequest.model_json_schema()
    parts = sorted(schema["$defs"].values(), key=lambda part: "type" in part["properties"])
    return document(
        "The spec", INTRODUCTION, *(block for part in (schema, *parts) for block in _section(part))
    )


def _section(schema: Schema) -> Iterator[str]:
    fields = sorted(schema["properties"].items(), key=lambda item: item[0] != "type")
    yield f"## {schema['title']}"
    yield schema.get("description", "")
    yield table(
        ("field", "values", "default", "meaning"),
        (
            (f"`{name}`", _values(field), _default(schema, name), field.get("description"))
            for name, field in fields
        ),
    )


def _default(schema: Schema, name: str) -> str:
    field = schema["properties"][name]
    if name == "type":
        return ""
    if "default" in field:
        return shown_default(schema["title"], name, json.dumps(field["default"]))
    return "required" if name in schema.get("required", ()) else "recipe"


def _values(schema: Schema) -> str:
    """Describes the values that a field takes, such as "integer ≥ 1"."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        title = name.removesuffix("Request")
        return f"[{title}](#{title.lower()})"
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        choices = [choice for choice in choices if choice.get("type") != "null"]
        return (" or " if len(choices) < 4 else ", ").join(map(_values, choices))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{each}`" for each in schema.get("enum") or [schema["const"]])
    if schema["type"] == "array":
        return f"list of {_values(schema['items'])}"
    bounds = [f"{sign} {schema[key]:g}" for key, sign in BOUNDS.items() if schema.get(key, HUGE) < HUGE]
    return f"{schema['type']} {', '.join(bounds)}".strip()
