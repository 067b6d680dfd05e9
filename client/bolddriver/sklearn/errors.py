"""Errors for bad input that are both scikit-learn's kind and the client's.

scikit-learn raises a `ValueError` for bad rows or parameters, and code that is written for it catches that.
The client raises an `ApiError` if the service refuses a request, and `WorkFailed` if a job fails. The
estimators' errors inherit from both sides, so either `except` clause catches them. An error that is not the
input's fault, such as a missing key or a full disk, is left as the client raised it.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from bolddriver_answers.outcomes import ErrorCode

from ..client import ApiError, WorkFailed

BAD_INPUT_STATUSES = (HTTPStatus.REQUEST_ENTITY_TOO_LARGE, HTTPStatus.UNPROCESSABLE_ENTITY)
# Faults of the input that show only when a worker reads the rows.
BAD_INPUT_CODES = (
    ErrorCode.BAD_ROW_WEIGHTS,
    ErrorCode.BAD_TARGET,
    ErrorCode.INVALID_SPEC,
    ErrorCode.SEEN_ROWS,
    ErrorCode.TOO_FEW_ROWS,
    ErrorCode.UNKNOWN_CLASS,
)


class InputRefused(ApiError, ValueError):
    """The service refused the rows or a parameter."""


class InputUnusable(WorkFailed, ValueError):
    """The job failed because of the rows or a parameter."""


@contextmanager
def bad_input_as_value_error() -> Iterator[None]:
    """Makes the client's errors in the block `ValueError`s too, if the input is at fault."""
    try:
        yield
    except ApiError as error:
        # An `init_from` that names no model is a bad parameter too, though its status is 404.
        if error.status in BAD_INPUT_STATUSES or "/init_from" in error.errors:
            raise InputRefused(error.detail, error.status, error.code, error.errors) from None
        raise
    except WorkFailed as error:
        if error.work.error and error.work.error.code in BAD_INPUT_CODES:
            raise InputUnusable(error.work) from None
        raise
