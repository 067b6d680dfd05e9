"""The two threads of a worker process.

Celery's thread waits for a message, then claims and works until nothing is left. The main thread renews the
lease and takes signals, so it can answer a cancel, a pause or SIGTERM while a step that takes a minute runs.
The only way to end such a step is to end the process, which the supervisor then replaces.
"""

import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace

import psutil

from bolddriver_store.broker import WAKE, queue_for
from bolddriver_store.errors import Unavailable
from bolddriver_store.records import Worker
from bolddriver_store.store import Store

from .launch import SHUTDOWN_GRACE_SECONDS, Launch
from .lease import Lease

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2
# A step whose claim is over may finish by itself for about as long as a new process takes to start.
ABANDON_SECONDS = 6.0


class WorkerProcess:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._settings = launch.settings
        self._store = Store(launch.settings)
        self._worker: Worker | None = None
        self._lease: Lease | None = None
        self._claiming = threading.Lock()
        self._stopping_since: float | None = None

    def run(self) -> int:
        """Returns the exit status."""
        signal.signal(signal.SIGTERM, lambda *_: self._stop())
        threading.Thread(target=self._outlive_nobody, daemon=True).start()
        celery = threading.Thread(target=self._consume, name="celery", daemon=True)
        celery.start()

        announced_at = 0.0
        while celery.is_alive() and not self._may_exit():
            if lease := self._lease:
                if self._stopping_since:
                    lease.leave()
                lease.renew()
            if self._worker and time.monotonic() - announced_at > min(2, self._settings.lease_seconds / 4):
                with suppress(Unavailable):
                    self._store.workers.announce(replace(self._worker, memory_bytes=_memory_bytes()))
                    announced_at = time.monotonic()
            time.sleep(TICK_SECONDS)

        if not celery.is_alive():
            return 1
        with suppress(Unavailable):
            self._store.workers.remove(self._launch.worker_id)
        return 0

    def _may_exit(self) -> bool:
        lease, now = self._lease, time.monotonic()
        if lease and lease.over_since:
            if now - lease.over_since > ABANDON_SECONDS:
                lease.log.info("Restarting, to end a step that nobody waits for")
                return True
            return self._stopping_since is not None
        if self._stopping_since is None:
            return False
        # The lock is never released, so nothing more is claimed. Only a dead database outlasts the grace.
        return (
            self._claiming.acquire(blocking=False) or now - self._stopping_since > SHUTDOWN_GRACE_SECONDS + 2
        )

    def _stop(self) -> None:
        self._stopping_since = self._stopping_since or time.monotonic()

    def _outlive_nobody(self) -> None:
        sys.stdin.read()
        # The supervisor was reading these, and a write to its pipe would now raise.
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        self._stop()

    def _consume(self) -> None:
        from bolddriver_models import device

        prepared = device.prepare(self._settings.worker_threads)
        # These import TensorFlow, which `prepare` has to be the first to do.
        from .attempt import attempt

        # What the imports made stays for good, so no collection needs to look at it again.
        gc.freeze()
        worker = self._worker = Worker(
            id=self._launch.worker_id,
            host=socket.gethostname(),
            pid=os.getpid(),
            device="cpu" if prepared.name.lower().startswith("cpu") else "gpu",
            device_name=prepared.name,
            advice=prepared.advice,
            only_posted_by=self._launch.only_posted_by,
            started_at=time.time(),
        )
        log.info("A worker is ready", extra={"worker_id": worker.id, "device": prepared.name})
        if prepared.advice:
            log.warning(prepared.advice)

        def work_until_idle() -> None:
            with self._claiming, suppress(Unavailable):
                while not self._stopping_since and (claim := self._store.lifecycle.claim(worker)):
                    self._lease = Lease(self._store, claim)
                    try:
                        attempt(self._lease)
                    finally:
                        self._lease = None
                    self._shed_memory()

        app = self._store.broker.app
        app.set_default()
        app.task(name=WAKE, shared=False)(work_until_idle)
        work_until_idle()
        # The solo pool runs a task in this thread, so a busy worker takes no message away from an idle one.
        app.WorkController(
            hostname=worker.id,
            pool_cls="solo",
            concurrency=1,
            queues=[queue_for("auto"), queue_for(worker.device)],
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        ).start()

    def _shed_memory(self) -> None:
        gc.collect()
        if (held := _memory_bytes()) > self._settings.worker_restart_bytes:
            log.info("Restarting, to give back memory", extra={"memory_bytes": held})
            self._stop()


def _memory_bytes() -> int:
    return psutil.Process().memory_info().rss
