"""Turns whatever goes wrong in a command into one line on standard error, and an exit code."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NoReturn

import typer

from ..client import ApiError, BolddriverError, BreaksCallers, NotBetter, Unreachable, WorkFailed
from .output import tell


class Exit(IntEnum):
    """The exit codes, which scripts rely on. The manual lists them."""

    WORK_FAILED = 1
    BAD_INPUT = 2
    NO_SERVICE = 3
    KEY_REFUSED = 4
    WARNED = 5
    NOT_BETTER = 6
    BREAKS_CALLERS = 7
    INTERRUPTED = 130


@contextmanager
def explained() -> Iterator[None]:
    """Catches the errors of the block that a person can act on, so that they come without a traceback."""
    try:
        yield
    except KeyboardInterrupt as interrupt:
        tell(str(interrupt) or "Interrupted.")
        raise typer.Exit(Exit.INTERRUPTED) from None
    except WorkFailed as error:
        _fail(str(error), Exit.WORK_FAILED)
    except Unreachable as error:
        _fail(str(error), Exit.NO_SERVICE)
    except NotBetter as error:
        _fail(error.detail, Exit.NOT_BETTER)
    except BreaksCallers as error:
        _fail(error.detail.replace("`force`", "--force"), Exit.BREAKS_CALLERS)
    except ApiError as error:
        if error.status == 401:
            _fail(
                "The service needs a valid key: set BOLDDRIVER_API_KEY to one from `bolddriver keys create`.",
                Exit.KEY_REFUSED,
            )
        if error.status == 403:
            _fail(error.detail, Exit.KEY_REFUSED)
        _fail(error.detail, Exit.NO_SERVICE if error.status >= 500 or error.status == 429 else Exit.BAD_INPUT)
    except BolddriverError as error:
        _fail(str(error), Exit.BAD_INPUT)
    except ImportError as error:  # It must come after `BolddriverError`, since `NotInstalled` is both.
        # This is how a compiled library reports a Ctrl-C that came while it was loading.
        if not isinstance(error.__cause__, KeyboardInterrupt):
            raise
        tell("Interrupted.")
        raise typer.Exit(Exit.INTERRUPTED) from None
    except BrokenPipeError:  # `head` has seen enough, and Typer leaves quietly.
        raise
    except OSError as error:
        if error.filename is None:
            _fail(f"{error.strerror or error}.", Exit.BAD_INPUT)
        _fail(f"Cannot use {error.filename} ({error.strerror}): check the path.", Exit.BAD_INPUT)


def _fail(message: str, code: Exit) -> NoReturn:
    tell(f"Error: {message}", style="red")
    raise typer.Exit(code)
