"""A child process that parses files, watched from outside."""

import atexit
import json
import os
import selectors
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import psutil

from bolddriver_tables.errors import TableTooLarge
from bolddriver_tables.options import ReadLimits
from bolddriver_tables.wording import size

# -P keeps the working folder off the path, where a stray numpy.py would be imported.
_COMMAND = [sys.executable, "-P", "-m", "bolddriver_tables.child"]
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc hands back each column's memory, and getting it again takes longer than using it.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}
_WATCH_SECONDS = 0.02
_MOST_IDLE_BYTES = 256 * 2**20


class ParserProcess:
    def __init__(self) -> None:
        environment = os.environ | _ENVIRONMENT
        self._child = psutil.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)

    def ask(self, request: dict[str, Any], limits: ReadLimits) -> Any:
        """The child's answer, or `None` if it crashed."""
        deadline = time.monotonic() + limits.seconds
        with suppress(BrokenPipeError):
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
        # Memory is polled because macOS does not enforce a limit on address space.
        with selectors.DefaultSelector() as answered:
            answered.register(self._child.stdout, selectors.EVENT_READ)
            while not answered.select(_WATCH_SECONDS):
                if self.memory() > limits.memory_bytes:
                    raise TableTooLarge(
                        f"Reading the file passes the limit of {size(limits.memory_bytes)} of memory."
                    )
                if time.monotonic() > deadline:
                    raise TableTooLarge(f"Reading the file passes the limit of {limits.seconds:g} seconds.")
        line = self._child.stdout.readline()
        return json.loads(line) if line.endswith(b"\n") else None

    def memory(self) -> int:
        """Resident bytes, or 0 once the child has ended."""
        with suppress(psutil.NoSuchProcess):
            return self._child.memory_info().rss if self._child.poll() is None else 0
        return 0

    def close(self) -> None:
        with suppress(BrokenPipeError, psutil.NoSuchProcess), self._child:
            self._child.kill()


class _Spare:
    """Keeps one small child between files, since starting one takes far longer than reading a small file.

    The child ends by itself when its parent does, for its input closes.
    """

    def __init__(self) -> None:
        self.forget()
        atexit.register(self.close)
        os.register_at_fork(after_in_child=self.forget)

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._process: ParserProcess | None = None

    def swap(self, process: ParserProcess | None) -> ParserProcess | None:
        with self._lock:
            process, self._process = self._process, process
        return process

    def close(self) -> None:
        if process := self.swap(None):
            process.close()


_spare = _Spare()


def parse(request: dict[str, Any], limits: ReadLimits) -> Any:
    """Have a child answer `request` within the limits on memory and time."""
    most_idle = min(_MOST_IDLE_BYTES, limits.memory_bytes / 2)
    process = _spare.swap(None)
    try:
        if process and not 0 < process.memory() < most_idle:
            process.close()
            process = None
        process = process or ParserProcess()
        answer = process.ask(request, limits)
        if answer:
            # A child does not give back the memory of a large file, so a new one waits in its place.
            if process.memory() >= most_idle:
                process.close()
                process = ParserProcess()
            process = _spare.swap(process)
        return answer
    finally:
        if process:
            process.close()
