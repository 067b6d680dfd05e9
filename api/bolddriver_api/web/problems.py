"""Turns every error into an HTTP answer of one form, the "problem details" of RFC 9457.

    {"type": "about:blank", "title": "Not Found", "status": 404, "code": "not_found",
     "detail": "There is no job 'job_1'."}

The store, the table reader and the learning library raise exceptions of their own, and know nothing of HTTP.
Each is first translated into a `Refusal`, whose code settles the status. An exception that nobody foresaw
becomes a 500 that does not quote it, since its message may hold things that the caller should not see.
"""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from bolddriver_answers.base import Answer
from bolddriver_answers.findings import abridge
from bolddriver_models.core.errors import SpecError
from bolddriver_store import errors
from bolddriver_store.disk import NO_ROOM
from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.options import LONGEST_NAME

from ..use_cases.refusals import ProblemCode, Refusal, invalid, pointer_to
from .pointers import malformed

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "2"}, 503: {"Retry-After": "2"}}
"""The headers that go with some statuses: how to authenticate, or how soon to try again."""
LONGEST_POINTER = 3 * LONGEST_NAME
"""A longer pointer is abridged. Any column's name fits, even if escaping doubles it, so only a pointer to an
unknown key can be longer."""

STORE_ERRORS: dict[type[Exception], ProblemCode] = {
    errors.NotFound: ProblemCode.NOT_FOUND,
    errors.AliasMoved: ProblemCode.ALIAS_MOVED,
    errors.Conflict: ProblemCode.CONFLICT,
    errors.QueueFull: ProblemCode.QUEUE_FULL,
    errors.StorageFull: ProblemCode.STORAGE_FULL,
    errors.StorageDenied: ProblemCode.STORAGE_DENIED,
    errors.Unavailable: ProblemCode.UNAVAILABLE,
    errors.MissingBlob: ProblemCode.MISSING_FILE,
}
"""The code for each of the store's errors. The first match counts, so a subclass comes before its base."""


class Fault(BaseModel):
    """What is wrong with one field of the request."""

    pointer: str = Field(description="A JSON Pointer into the body, or `/name` for a parameter.")
    detail: str


class UnknownPath(Answer):
    """The further field of a 404 for a path that no route has. A client can tell a wrong address by it."""

    path: str


class Problem(BaseModel, extra="allow"):
    """The body of every answer with a status of 400 or more. Some codes bring further fields."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="For people.")
    errors: list[Fault] = Field([], description="The fields at fault.", exclude_if=lambda faults: not faults)


def respond(error: Exception, status: int | None = None) -> Response:
    """Builds the answer for an error. `status`, if given, overrules the status that goes with its code.

    An error that the framework raised by itself, such as for an unknown path, keeps its own status and
    message.
    """
    if isinstance(error, HTTPException) and not isinstance(error.__cause__, Refusal | OSError):
        status = HTTPStatus(error.status_code)
        return _response(status, status.name.lower(), error.detail, {}, error.headers)
    refusal = _refusal(error)
    status = HTTPStatus(status or refusal.code.status)
    return _response(status, refusal.code, refusal.detail, refusal.faults, HEADERS.get(status), refusal.more)


def _response(
    status: HTTPStatus,
    code: str,
    detail: str,
    faults: Mapping[str, str],
    headers: Mapping[str, str] | None,
    more: Answer | None = None,
) -> Response:
    """Writes the problem. Its texts are abridged, since they may quote a cell or a key of any length."""
    listed = [
        Fault(pointer=abridge(pointer, LONGEST_POINTER), detail=abridge(detail))
        for pointer, detail in faults.items()
    ]
    problem = Problem(
        title=status.phrase,
        status=status,
        code=code,
        detail=abridge(detail),
        errors=listed,
        **dict(more or {}),
    )
    return Response(problem.model_dump_json(), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    """Makes the application answer every error as a problem, and say so in its OpenAPI document."""

    async def handle(request: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException) and error.status_code == HTTPStatus.NOT_FOUND:
            # The framework says only "Not Found", as when a slash in an id has led away from the route.
            path = request.scope["path"][:200]
            detail = f"There is nothing at {path!r}. `/docs` lists the routes. No id or alias has a slash."
            error = Refusal(ProblemCode.NOT_FOUND, detail, more=UnknownPath(path=path))
        return respond(error)

    for kind in (
        Refusal,
        HTTPException,
        RequestValidationError,
        errors.StoreError,
        SpecError,
        TableError,
        Exception,
    ):
        app.add_exception_handler(kind, handle)

    generate = app.openapi

    def openapi() -> dict[str, Any]:
        """Gives FastAPI's document, with the two things that it cannot work out from the routes."""
        document = generate()
        problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
        # A resolved spec is a request with every field filled in.
        for schema in document["components"]["schemas"].values():
            if spec := schema.get("properties", {}).get("spec"):
                spec["$ref"] = "#/components/schemas/JobRequest"
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def documented() -> dict[int | str, dict[str, Any]]:
    """Describes the error answers that any route may give, for the OpenAPI document."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        "4XX": {"description": "The request is refused, and changed nothing.", "content": content},
        "5XX": {"description": "The database or the storage cannot serve now.", "content": content},
    }


def _refusal(error: BaseException) -> Refusal:
    """Translates any exception into a refusal, with its code, its message and the fields at fault."""
    match error:
        case Refusal():
            return error
        case HTTPException(__cause__=BaseException() as cause):
            # FastAPI wraps whatever is raised while it reads a body.
            return _refusal(cause)
        case RequestValidationError():
            # A location begins with the part of the request, such as "query".
            return malformed((each | {"loc": each["loc"][1:]} for each in error.errors()), None)
        case SpecError():
            return invalid(error.pointer, error.detail, ProblemCode.INVALID_SPEC)
        case TableTooLarge():
            return Refusal(ProblemCode.TOO_LARGE, error.detail)
        case TableError():
            return invalid(pointer_to([error.option or "file"]), error.detail, ProblemCode.UNREADABLE_TABLE)
        case errors.IdempotencyKeyReused():
            return invalid("/Idempotency-Key", str(error), ProblemCode.IDEMPOTENCY_KEY_REUSED)
        case OSError() if error.errno in NO_ROOM:
            return _refusal(errors.StorageFull())
    for kind, code in STORE_ERRORS.items():
        if isinstance(error, kind):
            return Refusal(code, str(error))
    return Refusal(ProblemCode.INTERNAL_ERROR, "This is a fault in bolddriver. The server's log has more.")
