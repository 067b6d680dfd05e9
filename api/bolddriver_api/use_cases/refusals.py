"""Lists the reasons for which a request can be refused, and the exception that carries one.

A refusal has a stable code for programs and a sentence for people. If one field is at fault, it also names
that with a JSON Pointer into the request, such as `/rows/3/age`, so that a form can mark the field.
`web/problems.py` turns a refusal into the HTTP answer.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from typing import Self

from bolddriver_answers.base import Answer
from bolddriver_store.errors import NotFound
from bolddriver_tables.errors import TableError, TableTooLarge


class ProblemCode(StrEnum):
    """The stable name of one reason for refusing a request.

    Each member is written as its code, its HTTP status and its cause. The manual's table of errors is
    generated from these.
    """

    status: int
    cause: str

    def __new__(cls, code: str, status: int, cause: str) -> Self:
        member = str.__new__(cls, code)
        member._value_ = code
        member.status = status
        member.cause = cause
        return member

    BAD_REQUEST = "bad_request", 400, "The multipart body is malformed."
    UNAUTHORIZED = "unauthorized", 401, "No key, or an unknown or revoked one."
    FORBIDDEN = (
        "forbidden",
        403,
        "The key's [scope](deployment.md#scopes) is too narrow. Or, on a service without keys, a foreign "
        "`Host` or `Origin`, or a proxy's header.",
    )
    NOT_FOUND = "not_found", 404, "No such thing, or another owner's."
    UNKNOWN_ID = "unknown_id", 404, "The same, for an id in the body. Has `errors`."
    METHOD_NOT_ALLOWED = "method_not_allowed", 405, "The route has no such method."
    CLIENT_GONE = "client_gone", 408, "The client left before the answer. Only the metrics show it."
    CONFLICT = "conflict", 409, "The current state forbids it."
    ALIAS_MOVED = "alias_moved", 409, "The alias does not point at `expected_model_id`."
    READING_CHANGED = "reading_changed", 409, "The data set is now read with other options than was expected."
    NOT_BETTER = (
        "not_better",
        409,
        "A promotion's model lost on `if_better_on`. Has `comparison` and `findings`.",
    )
    BREAKS_CALLERS = (
        "breaks_callers",
        409,
        "A promotion's model would [break the alias's callers](production.md#what-breaks-a-caller), and "
        "`force` is not set. Has `findings`.",
    )
    TOO_LARGE = "too_large", 413, "Past a [limit](limits.md)."
    UNSUPPORTED_MEDIA_TYPE = "unsupported_media_type", 415, "The `Content-Type` is not the route's."
    INVALID_REQUEST = "invalid_request", 422, "A field has the wrong type or value."
    INVALID_SPEC = "invalid_spec", 422, "The spec does not fit itself, its data or a limit."
    UNREADABLE_TABLE = (
        "unreadable_table",
        422,
        "The file cannot be read, or can be read in two ways. The pointer names the option that settles it.",
    )
    INVALID_BUNDLE = "invalid_bundle", 422, "The file is no bundle, is damaged, or is from a newer release."
    IDEMPOTENCY_KEY_REUSED = "idempotency_key_reused", 422, "The key came with another spec before."
    QUEUE_FULL = "queue_full", 429, "Too many of your jobs wait."
    INTERNAL_ERROR = "internal_error", 500, "A fault in bolddriver. The server's log has the traceback."
    STORAGE_DENIED = "storage_denied", 502, "The storage refuses the server permission."
    UNAVAILABLE = "unavailable", 503, "The database or the storage is down, or the database is read-only."
    NOT_READY = "not_ready", 503, "From `/readyz`: no worker is ready."
    MISSING_FILE = "missing_file", 503, "The storage lacks a file that the database names."
    STORAGE_FULL = (
        "storage_full",
        507,
        "The disk is full. Deleting still works. `/readyz` says so with a 503.",
    )


class Refusal(Exception):
    """Ends a request with an error answer, whose `detail` is written for the person who reads it."""

    def __init__(
        self,
        code: ProblemCode,
        detail: str,
        faults: Mapping[str, str] | None = None,
        more: Answer | None = None,
    ) -> None:
        """Takes in `faults` what is wrong at each JSON Pointer, and in `more` the answer's other fields."""
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.faults = faults or {}
        self.more = more


def invalid(pointer: str, detail: str, code: ProblemCode = ProblemCode.INVALID_REQUEST) -> Refusal:
    """Makes the refusal for a single field, which `pointer` names."""
    return Refusal(code, detail, {pointer: detail})


def pointer_to(path: Iterable[str | int]) -> str:
    """Writes keys and positions as a JSON Pointer (RFC 6901), so that `["rows", 3]` becomes `/rows/3`."""
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)


@contextmanager
def blaming(field: str) -> Iterator[None]:
    """Makes this field of the request the culprit, if the block meets an unknown id or an unreadable table.

    The store and the reader do not know which field an id came from. A table that is too large is left alone,
    since that has a status of its own.
    """
    try:
        yield
    except NotFound as error:
        raise invalid(field, str(error), ProblemCode.UNKNOWN_ID) from None
    except TableTooLarge:
        raise
    except TableError as error:
        raise invalid(field, error.detail, ProblemCode.UNREADABLE_TABLE) from None
