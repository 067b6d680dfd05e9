"""Keeps worker processes running, and takes back at once what a dead one held."""

import logging
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, TextIO, cast

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_store.errors import surviving
from bolddriver_store.ids import new_id
from bolddriver_store.store import Store
from bolddriver_worker.launch import SHUTDOWN_GRACE_SECONDS, Launch

log = logging.getLogger(__name__)


@contextmanager
def supervising(
    store: Store, count: int, log_file: TextIO, only_posted_by: str | None = None
) -> Iterator[None]:
    supervisors = [Supervisor(store, log_file, only_posted_by) for _ in range(count)]
    try:
        for supervisor in supervisors:
            supervisor.start()
        yield
    finally:
        for supervisor in supervisors:
            supervisor.send(signal.SIGTERM)
        try:
            for supervisor in supervisors:
                supervisor.join(SHUTDOWN_GRACE_SECONDS + 3)
        finally:
            for supervisor in supervisors:
                supervisor.send(signal.SIGKILL)
                supervisor.join(1)


class Supervisor(threading.Thread):
    """Runs one worker process after another."""

    def __init__(self, store: Store, log_file: TextIO, only_posted_by: str | None) -> None:
        super().__init__(name="supervisor", daemon=True)
        self._store = store
        self._log_file = log_file
        self._only_posted_by = only_posted_by
        self._process: subprocess.Popen[str] | None = None
        self._starting = threading.Lock()
        self._done = threading.Event()

    def send(self, stop_signal: signal.Signals) -> None:
        """Signals the worker, and starts no other."""
        with self._starting:
            self._done.set()
            if self._process:
                self._process.send_signal(stop_signal)

    def run(self) -> None:
        delay = 0.0
        while not self._done.wait(delay):
            was_ready = False
            with surviving("The supervisor"):
                was_ready = self._run_worker()
            delay = 0 if was_ready else min(2 * delay + 0.25, 30)

    def _run_worker(self) -> bool:
        """Returns, once the process has ended, whether it had got as far as being ready."""
        launch = Launch(
            worker_id=new_id("wrk"), settings=self._store.settings, only_posted_by=self._only_posted_by
        )
        with self._starting:
            if self._done.is_set():
                return False
            # -P keeps the current folder's files from shadowing the worker's imports.
            process = self._process = subprocess.Popen(
                [sys.executable, "-P", "-X", "faulthandler", "-m", "bolddriver_worker"],
                stdin=subprocess.PIPE,
                stdout=self._log_file,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        last_words: deque[str] = deque(maxlen=30)
        with suppress(BrokenPipeError), process:
            print(launch.model_dump_json(), file=process.stdin, flush=True)
            last_words.extend(cast(IO[str], process.stderr))
        return process.returncode == 0 or self._recover_from(launch, process.returncode, last_words)

    def _recover_from(self, launch: Launch, status: int, last_words: deque[str]) -> bool:
        """Returns whether the dead worker had been ready. In an outage, its lease runs out instead."""
        cause = _cause_of_death(status)
        if not self._done.is_set():
            fields = {"worker_id": launch.worker_id, "output": "".join(last_words)}
            log.warning("A worker died, and another is starting: %s", cause, extra=fields)
        for unit in self._store.lifecycle.recover(cause, launch.worker_id):
            log.warning("Its worker was lost", extra={"job_id": unit.id, "status": unit.status})
        if self._store.workers.remove(launch.worker_id):
            return True
        if self._only_posted_by and not self._done.is_set():
            detail = f"The worker could not start: {cause} {last_words[-1] if last_words else ''}"
            self._store.lifecycle.fail_unclaimed(self._only_posted_by, ErrorCode.WORKER_LOST, detail.strip())
        return False


def _cause_of_death(status: int) -> str:
    if status == -signal.SIGKILL:
        return (
            "it was killed by SIGKILL, which is how the system ends a process when memory runs out. "
            "Use a smaller network, batch or table, or a worker with more memory."
        )
    if status < 0:
        return f"it ended on signal {-status} ({signal.strsignal(-status)})."
    return f"it exited with status {status}."
