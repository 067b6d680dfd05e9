"""Errors as RFC 9457 problems."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from bolddriver_models.spec import SpecError
from bolddriver_store import errors
from bolddriver_store.disk import NO_ROOM
from bolddriver_tables.errors import TableError, TableTooLarge

from .pointers import faults_in, pointer_to

MEDIA_TYPE = "application/problem+json"
RETRY = {"Retry-After": "2"}

# The more specific come first.
STORE_ERRORS: dict[type[Exception], tuple[int, str]] = {
    errors.NotFound: (404, "not_found"),
    errors.Conflict: (409, "conflict"),
    errors.QueueFull: (429, "queue_full"),
    errors.StorageFull: (507, "storage_full"),
    errors.StorageDenied: (502, "storage_denied"),
    errors.Unavailable: (503, "unavailable"),
    errors.MissingBlob: (503, "missing_file"),
}


class Fault(BaseModel):
    pointer: str = Field(description="A JSON Pointer into the body, or `/name` for a parameter.")
    detail: str


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs.")
    detail: str = Field(description="For people.")
    errors: list[Fault] = Field([], description="The fields at fault.", exclude_if=lambda faults: not faults)


class Refusal(HTTPException):
    def __init__(
        self,
        status: int,
        code: str,
        detail: str,
        *,
        faults: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(status, detail, headers)
        self.code = code
        self.faults = faults or {}


def invalid(pointer: str, detail: str, code: str = "invalid_request") -> Refusal:
    return Refusal(422, code, detail, faults={pointer: detail})


def malformed(faults: Mapping[str, str]) -> Refusal:
    detail = " ".join(f"{pointer or 'The body'}: {detail}" for pointer, detail in faults.items())
    return Refusal(422, "invalid_request", detail, faults=faults)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """An id in a request that names nothing, or a table that cannot be read, is that field's fault."""
    try:
        yield
    except errors.NotFound as error:
        raise Refusal(404, "unknown_id", str(error), faults={field: str(error)}) from None
    except TableTooLarge:
        raise
    except TableError as error:
        raise invalid(field, error.detail, "unreadable_table") from None


def respond(error: Exception) -> Response:
    refusal = _refusal(error)
    problem = Problem(
        title=HTTPStatus(refusal.status_code).phrase,
        status=refusal.status_code,
        code=refusal.code,
        detail=refusal.detail,
        errors=[Fault(pointer=pointer, detail=detail) for pointer, detail in refusal.faults.items()],
    )
    return Response(problem.model_dump_json(), refusal.status_code, refusal.headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def handle(_request: Request, error: Exception) -> Response:
        return respond(error)

    for kind in (HTTPException, RequestValidationError, errors.StoreError, SpecError, TableError, Exception):
        app.add_exception_handler(kind, handle)

    generate = app.openapi

    def openapi() -> dict[str, Any]:
        document = generate()
        problem = Problem.model_json_schema(ref_template="#/components/schemas/{model}")
        document["components"]["schemas"] |= {**problem.pop("$defs"), "Problem": problem}
        return document

    app.openapi = openapi  # type: ignore[method-assign]


def documented() -> dict[int | str, dict[str, Any]]:
    """The error responses of a route, for the OpenAPI document."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        "4XX": {"description": "The request is refused, and changed nothing.", "content": content},
        "5XX": {"description": "The database or the storage cannot serve now.", "content": content},
    }


def _refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():
            # A location begins with the part of the request, such as "query".
            return malformed(faults_in((each | {"loc": each["loc"][1:]} for each in error.errors()), None))
        case SpecError():
            return invalid(error.pointer, error.detail, "invalid_spec")
        case TableTooLarge():
            return Refusal(413, "too_large", error.detail)
        case TableError():
            return invalid(pointer_to([error.option or "file"]), error.detail, "unreadable_table")
        case errors.IdempotencyKeyReused():
            return invalid("/Idempotency-Key", str(error), "idempotency_key_reused")
        case HTTPException(__cause__=OSError() as cause) if cause.errno in NO_ROOM:
            return _refusal(errors.StorageFull())
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return Refusal(error.status_code, code, error.detail, headers=error.headers)
    for kind, (status, code) in STORE_ERRORS.items():
        if isinstance(error, kind):
            return Refusal(status, code, str(error), headers=RETRY if status in (429, 503) else None)
    return Refusal(500, "internal_error", "This is a fault in bolddriver. The server's log has more.")
