"""Writes docs/spec.md from the spec's schema: `python -m docs.write_spec`."""

import json
from pathlib import Path

from bolddriver_models.spec import Spec

PAGE = Path(__file__).with_name("spec.md")
INTRODUCTION = """# The spec

<!-- Written by `python -m docs.write_spec`. Edit the classes in models/bolddriver_models/spec instead. -->

The body of `POST /v1/jobs`. A default of "recipe" depends on the table and on the other fields: see
[the recipes](models.md#recipes), or post with `?validate_only=true` to see it filled in.
[Methods](methods.md) has the formulas.
"""
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def values(schema):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        return f"[{name}](#{name.lower()})"
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(map(values, choices)) if len(choices) < 4 else ", ".join(map(values, choices))
    if "enum" in schema or "const" in schema:
        return ", ".join(f"`{each}`" for each in schema.get("enum") or [schema["const"]])
    if schema["type"] == "array":
        return f"list of {values(schema['items'])}"
    bounds = [f"{sign} {schema[key]:g}" for key, sign in BOUNDS.items() if schema.get(key, 1e9) < 1e9]
    return f"{schema['type']} {', '.join(bounds)}".strip()


def section(schema):
    yield from ("", f"## {schema['title']}", "")
    if description := schema.get("description"):
        yield from (description, "")
    yield from ("| field | values | default | meaning |", "|---|---|---|---|")
    for name, field in sorted(schema["properties"].items(), key=lambda item: item[0] != "type"):
        default = "required" if name in schema.get("required", ()) else "recipe"
        default = f"`{json.dumps(field['default'])}`" if "default" in field else default
        meaning = " ".join(field.get("description", "").split()).replace("|", "\\|")
        yield f"| `{name}` | {values(field)} | {'' if name == 'type' else default} | {meaning} |"


def page():
    schema = Spec.model_json_schema()
    parts = sorted(schema["$defs"].values(), key=lambda part: "type" in part["properties"])
    return INTRODUCTION + "".join(f"{line}\n" for part in (schema, *parts) for line in section(part))


if __name__ == "__main__":
    PAGE.write_text(page())
