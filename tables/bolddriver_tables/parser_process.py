"""This hands a file to a child process to parse, and kills the child if it takes too much memory or time.

The child's own code is in `child.py`. Starting Python and its imports takes far longer than reading a small
file, so one idle child is kept for the next file. If two files are read at once, the second gets a new child.

A child keeps much of the memory that a large file took. It is therefore replaced, but only after a pause. A
new child's start would slow down the rest of the request, and files often come one after another.
"""

import json
import selectors
import threading
import time
from typing import Any

from bolddriver_tables.child_process import ChildProcess, SpareChild
from bolddriver_tables.errors import TableTooLarge
from bolddriver_tables.options import ReadLimits
from bolddriver_tables.wording import size

_ENVIRONMENT = {
    # These make glibc keep one column's memory for the next. Asking the system for it each time is slow.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}
# How often a working child's memory and time are checked.
_WATCH_SECONDS = 0.02
# An idle child that holds more memory than this is replaced.
_MOST_IDLE_BYTES = 256 * 2**20
# That happens after this pause, or at once if it holds over this share of the next file's limit on memory.
_PAUSE_SECONDS = 5
_MOST_SHARE_OF_LIMIT = 1 / 8

_spare = SpareChild()


def parse(request: dict[str, Any], limits: ReadLimits) -> Any:
    """Have a child answer `request` within the limits on memory and time. Return `None` if it crashed."""
    most_idle = min(_MOST_IDLE_BYTES, limits.memory_bytes / 2)
    most_in_pause = max(most_idle, limits.memory_bytes * _MOST_SHARE_OF_LIMIT)
    child = _small_child(_spare.take(), most_in_pause)
    answer = None
    try:
        answer = ask(child, request, limits)
    finally:
        if answer:
            child = _small_child(child, most_in_pause)
            renewal = threading.Timer(_PAUSE_SECONDS, _renew, [most_idle])
            _spare.keep(child, renewal if child.memory() > most_idle else None)
        else:
            child.close()
    return answer


def warm_up() -> None:
    """Start a child now, unless one is idle, so that the next file need not wait for its imports."""
    _spare.keep(_small_child(_spare.take(), _MOST_IDLE_BYTES))


def end_idle_child() -> None:
    """End the child that waits for the next file, if there is one."""
    _spare.close()


def _renew(most_bytes: float) -> None:
    """Replace the idle child if it is still large."""
    if child := _spare.take():
        _spare.keep(_small_child(child, most_bytes))


def _small_child(child: ChildProcess | None, most_bytes: float) -> ChildProcess:
    """Return this child if it is alive and small, and otherwise starts another in its place."""
    if child and child.is_worth_keeping(most_bytes):
        return child
    if child:
        child.close()
    return ChildProcess("bolddriver_tables.child", environment=_ENVIRONMENT)


def ask(child: ChildProcess, request: dict[str, Any], limits: ReadLimits) -> Any:
    """Send a request and return the answer, or `None` if the child crashes. Raise if it passes a limit."""
    deadline = time.monotonic() + limits.seconds
    child.send(json.dumps(request).encode() + b"\n")
    # Memory is polled because macOS does not enforce a limit on address space.
    with selectors.DefaultSelector() as answered:
        answered.register(child.answers, selectors.EVENT_READ)
        while not answered.select(_WATCH_SECONDS):
            if child.memory() > limits.memory_bytes:
                raise TableTooLarge(
                    f"Reading the file passes the limit of {size(limits.memory_bytes)} of memory."
                )
            if time.monotonic() > deadline:
                raise TableTooLarge(f"Reading the file passes the limit of {limits.seconds:g} seconds.")
    line = child.answers.readline()
    return json.loads(line) if line.endswith(b"\n") else None
