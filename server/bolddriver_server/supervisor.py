"""Keeps worker processes running.

A worker is a process of its own, since TensorFlow can crash or be killed for its memory, and never gives
memory back. One thread here watches each worker, and starts another when it ends. If it died, its work is
queued again at once, without waiting for its lease to run out. A worker that has grown too large gets a
successor before it ends, as `bolddriver_worker/launch.py` describes.
"""

import logging
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import IO, TYPE_CHECKING, TextIO, cast

from bolddriver_answers.outcomes import ErrorCode
from bolddriver_store.errors import SetupError, surviving
from bolddriver_store.ids import new_id
from bolddriver_worker.launch import BEGIN, GROWN, RETIRE, SHUTDOWN_GRACE_SECONDS, STANDING_BY, Launch

from .stopping import POLL_SECONDS, StopRequest

if TYPE_CHECKING:
    from bolddriver_store.store import Store

log = logging.getLogger(__name__)


def start_worker(log_file: TextIO) -> subprocess.Popen[str]:
    """Starts a worker process, which begins its imports and then waits to be sent its `Launch`."""
    # -P keeps the current folder's files from shadowing the worker's imports.
    return subprocess.Popen(
        [sys.executable, "-P", "-X", "faulthandler", "-m", "bolddriver_worker"],
        stdin=subprocess.PIPE,
        stdout=log_file,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    )


@contextmanager
def supervising(
    store: "Store",
    count: int,
    log_file: TextIO,
    stop: StopRequest,
    only_posted_by: str | None = None,
    started: subprocess.Popen[str] | None = None,
) -> Iterator[None]:
    """Runs `count` workers while the block lasts.

    At the end each is asked to hand back its work, and is killed if it takes too long or `stop` is urgent.
    With `only_posted_by`, they take only the work of the private service with that name. `started` is a
    process from `start_worker`, which becomes the first worker.
    """
    if count and store.settings.worker_backend == "jax" and not find_spec("jax"):
        # Each worker would die as it starts, and be replaced by another that does.
        raise SetupError(
            "BOLDDRIVER_WORKER_BACKEND=jax needs bolddriver's `jax` extra, or `jax-gpu` for an NVIDIA card. "
            "Install it."
        )
    supervisors = [
        Supervisor(store, log_file, stop, only_posted_by, None if place else started)
        for place in range(count)
    ]
    try:
        for supervisor in supervisors:
            supervisor.start()
        yield
    finally:
        for supervisor in supervisors:
            supervisor.send(signal.SIGTERM)
        deadline = time.monotonic() + SHUTDOWN_GRACE_SECONDS + 3
        try:
            for supervisor in supervisors:
                while supervisor.is_alive() and not stop.is_urgent and time.monotonic() < deadline:
                    supervisor.join(POLL_SECONDS)
        finally:
            for supervisor in supervisors:
                supervisor.send(signal.SIGKILL)
                supervisor.join(1)


class LaunchedWorker:
    """A worker process that has been sent its `Launch`, and the two pipes to it."""

    def __init__(self, process: subprocess.Popen[str], launch: Launch) -> None:
        self.process = process
        self.launch = launch
        self.last_lines: deque[str] = deque(maxlen=30)
        """The end of what it has printed, which may tell why it died."""
        self.tell(launch.model_dump_json())

    def tell(self, message: str) -> None:
        """Sends it a line, unless it has died."""
        with suppress(BrokenPipeError):
            print(message, file=self.process.stdin, flush=True)

    def wait_for(self, message: str) -> bool:
        """Reads what it prints until it says this, or else to its end. Tells whether it said it."""
        for line in cast(IO[str], self.process.stderr):
            if message in line:  # The backend may have left a line of its own unfinished.
                return True
            self.last_lines.append(line)
        return False

    def wait_for_exit(self) -> int:
        """Reads all that it prints, closes its pipes, and returns its exit status."""
        with suppress(BrokenPipeError), self.process:
            self.last_lines.extend(cast(IO[str], self.process.stderr))
        return self.process.wait()


class Supervisor(threading.Thread):
    """A thread that runs one worker process after another. While they fail to start, it waits longer each
    time.
    """

    def __init__(
        self,
        store: "Store",
        log_file: TextIO,
        stop: StopRequest,
        only_posted_by: str | None,
        started: subprocess.Popen[str] | None,
    ) -> None:
        super().__init__(name="supervisor", daemon=True)
        self._store = store
        self._log_file = log_file
        self._stop_request = stop
        self._only_posted_by = only_posted_by
        self._first_process = started
        self._worker: LaunchedWorker | None = None
        self._successor: LaunchedWorker | None = None
        self._starting = threading.Lock()
        self._done = threading.Event()

    def send(self, stop_signal: signal.Signals) -> None:
        """Sends the worker and any successor this signal, and starts no further one."""
        with self._starting:
            self._done.set()
            for worker in filter(None, (self._worker, self._successor)):
                worker.process.send_signal(stop_signal)

    def run(self) -> None:
        delay = 0.0
        while not self._done.wait(delay):
            was_ready = False
            with surviving("The supervisor"):
                was_ready = self._run_worker()
            delay = 0 if was_ready else min(2 * delay + 0.25, 30)
        if self._successor:
            self._successor.wait_for_exit()

    def _run_worker(self) -> bool:
        """Runs one process to its end, and tells whether it had got as far as being ready."""
        with self._starting:
            if self._done.is_set():
                return False
            successor, self._successor = self._successor, None
            if successor and successor.process.poll() is not None:  # It has died, and held no work.
                successor.wait_for_exit()
                successor = None
            worker = self._worker = successor or self._launch(is_successor=False)
        worker.tell(BEGIN)
        with ThreadPoolExecutor(1) as beside:
            if worker.wait_for(GROWN):
                # This thread must go on reading, or the worker would block when it prints.
                beside.submit(self._hand_over, worker)
            status = worker.wait_for_exit()
            return status == 0 or self._recover_from(worker.launch, status, worker.last_lines)

    def _launch(self, *, is_successor: bool) -> LaunchedWorker:
        process, self._first_process = self._first_process or start_worker(self._log_file), None
        launch = Launch(
            worker_id=new_id("wrk"),
            settings=self._store.settings,
            only_posted_by=self._only_posted_by,
            is_successor=is_successor,
        )
        return LaunchedWorker(process, launch)

    def _hand_over(self, worker: LaunchedWorker) -> None:
        """Starts a successor, and retires the worker once that stands by.

        If the successor dies first, the worker retires all the same, and the next one starts after it.
        """
        with surviving("The supervisor"):
            with self._starting:
                if self._done.is_set():
                    return
                successor = self._successor = self._launch(is_successor=True)
            if not successor.wait_for(STANDING_BY):
                successor.process.wait()
        with suppress(ValueError):  # Its pipe is closed if it has exited meanwhile.
            worker.tell(RETIRE)

    def _recover_from(self, launch: Launch, status: int, last_lines: deque[str]) -> bool:
        """Queues a dead worker's work again, and tells whether it had been ready. If the database is down,
        its lease runs out instead.
        """
        cause = _cause_of_death(status)
        # A terminal sends Ctrl-C to the workers too. One that has only just started does not ignore it yet.
        is_expected = self._done.is_set() or self._stop_request.is_made
        if not is_expected:
            fields = {"worker_id": launch.worker_id, "output": "".join(last_lines)}
            log.warning("A worker died, and another is starting: %s", cause, extra=fields)
        for unit in self._store.lifecycle.recover(cause, launch.worker_id):
            log.warning("Its worker was lost", extra={"job_id": unit.id, "status": unit.status})
        if self._store.workers.remove(launch.worker_id):
            return True
        if self._only_posted_by and not is_expected:
            detail = f"The worker could not start: {cause} {last_lines[-1] if last_lines else ''}"
            self._store.lifecycle.fail_unclaimed(self._only_posted_by, ErrorCode.WORKER_LOST, detail.strip())
        return False


def _cause_of_death(status: int) -> str:
    """Words a process's exit status as the end of a sentence."""
    if status == -signal.SIGKILL:
        return (
            "it was killed by SIGKILL, which is how the system ends a process when memory runs out. "
            "Use a smaller network, batch or table, or a worker with more memory."
        )
    if status < 0:
        return f"it ended on signal {-status} ({signal.strsignal(-status)})."
    return f"it exited with status {status}."
