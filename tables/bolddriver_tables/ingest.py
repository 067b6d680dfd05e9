"""Reading an uploaded file in a child process, so that no file can exhaust or crash the caller."""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.options import Description, Notation, ReadLimits, ReadOptions
from bolddriver_tables.wording import size

logger = logging.getLogger(__name__)

# -P keeps the working folder off the path, where a stray numpy.py would be imported.
_COMMAND = [sys.executable, "-P", "-m", "bolddriver_tables.child"]
_WATCH_SECONDS = 0.02


def ingest(
    source: Path,
    cache: Path,
    *,
    filename: str,
    options: ReadOptions,
    limits: ReadLimits,
    like: Description | None = None,
) -> Description:
    """Read `source` and write its typed columns to `cache`, which is left only on success.

    With `like`, columns get the types that they had in that earlier file, and its habits settle what this one
    leaves open. Raises `TableError`, `TableTooLarge`, or `OSError` when the disk is at fault.
    """
    request = {
        "source": str(source),
        "cache": str(cache),
        "filename": filename,
        "options": options.model_dump(),
        "limits": limits.model_dump(),
        "like": like and like.model_dump(),
    }
    try:
        match _ask_child(request, limits):
            case {"description": description}:
                return Description(**description)
            case {"too_large": refusal}:
                raise TableTooLarge(**refusal)
            case {"refused": refusal}:
                raise TableError(**refusal)
            case {"os_error": reason}:
                raise OSError(*reason)
        raise TableError("The file could not be read as a table. It may be damaged.")
    except BaseException:
        cache.unlink(missing_ok=True)
        raise


def conforms(description: Description, like: Description, columns: Iterable[str]) -> bool:
    """Whether reading the file again `like` the other would leave these columns as they are."""
    ours, theirs = ({column.name: column for column in table.columns} for table in (description, like))

    def agrees(name: str) -> bool:
        if name not in ours or name not in theirs:
            return name in ours
        own, earlier = (table.notations.get(name, Notation()) for table in (description, like))
        return (
            (ours[name].type, ours[name].shape) == (theirs[name].type, theirs[name].shape)
            and own.decimal in (None, earlier.decimal or own.decimal)
            and own.unit in ("", earlier.unit)
            and (ours[name].type not in ("category", "text") or set(own.gaps) >= set(earlier.gaps))
        )

    return all(map(agrees, columns))


def _ask_child(request: dict[str, Any], limits: ReadLimits) -> Any:
    """The child's answer, or `None` if it crashed."""
    deadline = time.monotonic() + limits.seconds
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryFile() as question:
        question.write(json.dumps(request).encode())
        question.seek(0)
        child = psutil.Popen(
            _COMMAND, stdin=question, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment
        )
    with child:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    answer, complaints = child.communicate(timeout=_WATCH_SECONDS)
                    break
                _check_limits(child, limits, deadline)
        finally:
            with suppress(psutil.NoSuchProcess):
                child.kill()
    if child.returncode:
        logger.warning(
            "The reader ended with status %s: %s", child.returncode, complaints.decode(errors="replace")
        )
        return None
    return json.loads(answer)


def _check_limits(child: psutil.Process, limits: ReadLimits, deadline: float) -> None:
    # Watched from outside, because macOS does not enforce a limit on address space.
    with suppress(psutil.NoSuchProcess):
        if child.memory_info().rss > limits.memory_bytes:
            raise TableTooLarge(
                f"Reading the file takes more than the limit of {size(limits.memory_bytes)} of memory."
            )
    if time.monotonic() > deadline:
        raise TableTooLarge(f"Reading the file takes longer than the limit of {limits.seconds:g} seconds.")
