"""Writes the pages that follow from the code: `python -m docs.generate`."""

import json
import re
from pathlib import Path

from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_api.use_cases.refusals import ProblemCode
from bolddriver_models.core.findings import AliasFinding, HeldOutFinding, InputFinding, TrainingFinding
from bolddriver_models.recipes.tabular_defaults import RULES, TUNED_OPTIMIZERS, WIDEST_FOR_MUON, Defaults
from bolddriver_models.spec import JobRequest
from bolddriver_tables.findings import ReaderFinding
from docs.defaults import shown_default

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
        if "default" in field:
            default = shown_default(schema["title"], name, json.dumps(field["default"]))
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


def shown(name, value):
    """Writes one of the recipe's values as the manual shows it."""
    if name == "hidden":
        return "-".join(map(str, value))
    if value and isinstance(value, dict):
        return f"({listed(value)})"
    if isinstance(value, tuple):
        return " to ".join(f"{bound:,}" for bound in dict.fromkeys(value))
    if isinstance(value, int | float):
        return f"{value:,g}"
    return f"`{value}`" if value else "none"


def listed(values):
    return ", ".join(f"`{name}` {shown(name, value)}" for name, value in values.items())


def recipe_tables():
    yield from ("| value | default | meaning |", "|---|---|---|")
    for name, field in Defaults.model_fields.items():
        yield f"| `{name}` | {shown(name, field.default)} | {' '.join(field.description.split())} |"
    yield from ("", "Some jobs get other values. Where several rows apply, the later one holds.", "")
    yield from ("| with | values |", "|---|---|")
    for cases, changes in RULES.items():
        condition = ", and ".join(case.description for case in cases)
        yield f"| {condition[0].upper()}{condition[1:]} | {listed(changes.model_dump(exclude_unset=True))} |"
    yield from ("", "The optimizer is `muon`.")
    yield f"A linear model, full batches or a layer of over {WIDEST_FOR_MUON} units get `adam`."
    yield from ("", "| optimizer | its fields in this recipe |", "|---|---|")
    for name, fields in TUNED_OPTIMIZERS.items():
        yield f"| `{name}` | {listed(fields)} |"


def models_page():
    """The page as it is, but for the tables of the default recipe."""
    start = "<!-- Written by `python -m docs.generate`, from recipes/tabular_defaults.py. -->"
    end = "<!-- The generated part ends here. -->"
    before, rest = (DOCS / "models.md").read_text().split(start)
    _, after = rest.split(end)
    return "\n".join([before + start, "", *recipe_tables(), "", end + after])


PAGES = {
    DOCS / "api.md": api_page,
    DOCS / "findings.md": findings_page,
    DOCS / "models.md": models_page,
    DOCS / "spec.md": spec_page,
    DOCS / "outcomes.md": outcomes_page,
}

if __name__ == "__main__":
    for path, write in PAGES.items():
        path.write_text(write())
