"""Writes the pages that follow from the code: `python -m docs.generate`."""

import json
import re
from pathlib import Path

from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_api.use_cases.refusals import ProblemCode
from bolddriver_models.core.findings import AliasFinding, HeldOutFinding, InputFinding, TrainingFinding
from bolddriver_models.spec import JobRequest
from bolddriver_tables.findings import ReaderFinding

DOCS = Path(__file__).parent
NOTICE = "<!-- Written by `python -m docs.generate`. Edit the classes that it reads instead. -->"
INTRODUCTION = f"""# The spec

{NOTICE}

The body of `POST /v1/jobs`. A default of "recipe" depends on the table and on the other fields: see
[the recipes](models.md), or post with `?validate_only=true` to see it filled in.
A field that is `null` counts as left out, except for `validation`. [Methods](methods.md) has the formulas.
"""
FINDINGS = """\
Data sets, jobs, sweeps, models, predictions, evaluations and promotions have `findings`, each `{code, level,
column, detail}`. A `code` is stable. A `warning` means that the result
may mislead, and ordinary good input gets none."""
BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def values(schema):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        title = name.removesuffix("Request")
        return f"[{title}](#{title.lower()})"
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        choices = [choice for choice in choices if choice.get("type") != "null"]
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


def spec_page():
    schema = JobRequest.model_json_schema()
    parts = sorted(schema["$defs"].values(), key=lambda part: "type" in part["properties"])
    return INTRODUCTION + "".join(f"{line}\n" for part in (schema, *parts) for line in section(part))


def outcomes_page():
    lines = ["# How a job ends", "", NOTICE]
    for field, outcomes in (("stop_reason", StopReason), ("error.code", ErrorCode)):
        lines += ["", outcomes.__doc__, "", f"| `{field}` | meaning |", "|---|---|"]
        lines += [f"| `{outcome}` | {outcome.meaning} |" for outcome in outcomes]
    return "".join(f"{line}\n" for line in lines)


def api_page():
    """The page as it is, but for its table of errors."""
    head = "| status | `code` | cause |\n|---|---|---|\n"
    rows = "".join(f"| {code.status} | `{code}` | {code.cause} |\n" for code in ProblemCode)
    page, tables = re.subn(
        re.escape(head) + r"(\|.*\n)*", lambda _: head + rows, (DOCS / "api.md").read_text()
    )
    assert tables == 1
    return page


def findings_page():
    lines = ["# Findings", "", NOTICE, "", FINDINGS]
    for codes in (ReaderFinding, TrainingFinding, InputFinding, HeldOutFinding, AliasFinding):
        lines += [
            "",
            f"## {codes.__doc__.rstrip('.')}",
            "",
            "| `code` | level | meaning | what to do |",
            "|---|---|---|---|",
        ]
        lines += [f"| `{code}` | {code.level} | {code.meaning} | {code.remedy} |" for code in codes]
    return "".join(f"{line}\n" for line in lines)


PAGES = {
    DOCS / "api.md": api_page,
    DOCS / "findings.md": findings_page,
    DOCS / "spec.md": spec_page,
    DOCS / "outcomes.md": outcomes_page,
}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write())
