"""A child process that answers requests over pipes, and a place to keep one between requests.

The file reader and the maker of downloads both work in a child, so that a crash or a large allocation cannot
hurt the API. Each has its own messages. A child ends by itself when its parent does, since its input closes.
"""

import atexit
import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress

import psutil


class ChildProcess:
    """Runs `python -m module arguments`, with more variables in its environment."""

    def __init__(
        self, module: str, *arguments: str, environment: Mapping[str, str], stderr: int | None = None
    ) -> None:
        self._process = psutil.Popen(
            # -P keeps the working folder off the path, where a stray numpy.py would be imported.
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", **environment},
        )
        self.answers = self._process.stdout

    def send(self, request: bytes) -> None:
        """Writes to the child's input. If the child has ended, that shows when `answers` is read."""
        with suppress(BrokenPipeError):
            self._process.stdin.write(request)
            self._process.stdin.flush()

    def memory(self) -> int:
        """Returns the child's resident bytes, or 0 once it has ended."""
        with suppress(psutil.NoSuchProcess):
            return self._process.memory_info().rss if self._process.poll() is None else 0
        return 0

    def is_worth_keeping(self, most_bytes: float) -> bool:
        """Tells whether the child is alive and small. It does not give back the memory of a large request."""
        return 0 < self.memory() < most_bytes

    def close(self) -> None:
        with suppress(BrokenPipeError, psutil.NoSuchProcess), self._process:
            self._process.kill()


class SpareChild:
    """Keeps at most one idle child, for up to `idle_seconds`. Any thread may take it or leave another."""

    def __init__(self, idle_seconds: float | None = None) -> None:
        self._idle_seconds = idle_seconds
        self._forget()
        atexit.register(self.close)
        # A forked copy of this process must not share the child's pipes.
        os.register_at_fork(after_in_child=self._forget)

    def take(self) -> ChildProcess | None:
        """Returns the idle child, if there is one. The caller must then keep it again, or close it."""
        return self._swap(None)

    def keep(self, child: ChildProcess | None, expiry: threading.Timer | None = None) -> None:
        """Holds this child for the next request, and ends the one that was waiting.

        `expiry` is started now, and cancelled once the child is taken. It overrules `idle_seconds`.
        """
        if child and self._idle_seconds and not expiry:
            expiry = threading.Timer(self._idle_seconds, self.close)
        if earlier := self._swap(child, expiry):
            earlier.close()

    def close(self) -> None:
        self.keep(None)

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._child: ChildProcess | None = None
        self._expiry: threading.Timer | None = None

    def _swap(self, child: ChildProcess | None, expiry: threading.Timer | None = None) -> ChildProcess | None:
        with self._lock:
            if self._expiry:
                self._expiry.cancel()
            self._expiry = expiry
            if expiry:
                expiry.daemon = True
                expiry.start()
            earlier, self._child = self._child, child
        return earlier
