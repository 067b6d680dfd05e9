"""Writes docs/routes.md from the OpenAPI document and the enumeration of the error codes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bolddriver_api.app import create_app
from bolddriver_api.use_cases.refusals import ProblemCode
from bolddriver_store.settings import Settings
from bolddriver_store.store import Store

from .markdown import document, table

Json = dict[str, Any]

INTRODUCTION = """\
Every route of [the HTTP API](api.md), with the [scope](deployment.md#scopes) that a key needs for it.
A running service describes each parameter and field at `/docs`."""


def page() -> str:
    """Writes a table of routes for each tag of the OpenAPI document, and then the errors."""
    openapi = _openapi()
    schemas = openapi["components"]["schemas"]
    sections = defaultdict(list)
    for path, operations in openapi["paths"].items():
        for method, operation in operations.items():
            sections[operation["tags"][0]].append(
                (
                    f"`{method.upper()} {path}`",
                    operation["x-scope"],
                    operation["description"].partition("Scope: ")[0].strip() or operation["summary"],
                    _names(_takes(operation, schemas)),
                    _answers(operation),
                )
            )
    blocks = []
    for tag, rows in sections.items():
        blocks += [
            f"## {tag.capitalize()}",
            table(("route", "scope", "what it does", "takes", "answer"), rows),
        ]
    errors = ((str(code.status), f"`{code}`", code.cause) for code in ProblemCode)
    blocks += ["## Errors", table(("status", "`code`", "cause"), errors)]
    blocks += ["## Answers", table(("answer", "fields"), _answer_fields(openapi))]
    return document("Routes", INTRODUCTION, *blocks)


def _openapi() -> Json:
    with TemporaryDirectory() as folder, closing(Store(Settings(data_dir=Path(folder)))) as store:
        return create_app(store, trains=False).openapi()


def _names(names: Iterator[str]) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))


def _referenced(part: object) -> Iterator[str]:
    """Finds the names of the schemas that a part of the document refers to."""
    if isinstance(part, dict):
        if "$ref" in part:
            yield part["$ref"].rpartition("/")[2]
        part = list(part.values())
    if isinstance(part, list):
        for each in part:
            yield from _referenced(each)


def _takes(operation: Json, schemas: Json) -> Iterator[str]:
    """Names the fields of a route's body, and its query parameters and headers."""
    for content in operation.get("requestBody", {}).get("content", {}).values():
        body = content["schema"]
        if "$ref" in body:
            body = schemas[next(_referenced(body))]
        yield from body.get("properties", ())
    yield from (each["name"] for each in operation.get("parameters", ()) if each["in"] != "path")


def _successes(operation: Json) -> Json:
    return {status: answer for status, answer in operation["responses"].items() if status.startswith("2")}


def _answers(operation: Json) -> str:
    successes = _successes(operation).items()
    return "; ".join(f"{status} {_names(_referenced(answer))}".strip() for status, answer in successes)


def _answer_fields(openapi: Json) -> Iterator[tuple[str, str]]:
    """Lists the fields of each answer and of its parts. A request's are left to docs/spec.md."""
    schemas = openapi["components"]["schemas"]
    operations = [operation for path in openapi["paths"].values() for operation in path.values()]
    waiting = list(_referenced([_successes(operation) for operation in operations]))
    found = set()
    while waiting:
        name = waiting.pop()
        if name not in found and not name.endswith("Request"):
            found.add(name)
            waiting += _referenced(schemas[name])
    for name in sorted(found):
        if fields := schemas[name].get("properties"):
            yield f"`{name}`", _names(iter(fields))
