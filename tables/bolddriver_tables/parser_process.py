"""Has a child process parse a file, and ends that child if it passes the limit on memory or on time.

One small child is kept between files, since starting one takes far longer than reading a small file.
"""

import json
import selectors
import time
from typing import Any

from bolddriver_tables.child_process import ChildProcess, SpareChild
from bolddriver_tables.errors import TableTooLarge
from bolddriver_tables.options import ReadLimits
from bolddriver_tables.wording import size

_ENVIRONMENT = {
    # Otherwise glibc hands back each column's memory, and getting it again takes longer than using it.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}
_WATCH_SECONDS = 0.02
_MOST_IDLE_BYTES = 256 * 2**20

_spare = SpareChild()


def parse(request: dict[str, Any], limits: ReadLimits) -> Any:
    """Returns a child's answer to `request`, or `None` if the child crashed."""
    most_idle = min(_MOST_IDLE_BYTES, limits.memory_bytes / 2)
    child = _small_child(_spare.take(), most_idle)
    answer = None
    try:
        answer = _ask(child, request, limits)
    finally:
        if answer:
            _spare.keep(_small_child(child, most_idle))
        else:
            child.close()
    return answer


def _small_child(child: ChildProcess | None, most_bytes: float) -> ChildProcess:
    """Returns this child if it is alive and small, and otherwise starts another in its place."""
    if child and child.is_worth_keeping(most_bytes):
        return child
    if child:
        child.close()
    return ChildProcess("bolddriver_tables.child", environment=_ENVIRONMENT)


def _ask(child: ChildProcess, request: dict[str, Any], limits: ReadLimits) -> Any:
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
