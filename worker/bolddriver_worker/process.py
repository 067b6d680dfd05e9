"""The threads of a worker process, from its start to its exit.

- The *engine* thread is the only one that uses the backend, TensorFlow or JAX. It claims work from the queue
  in the database and does it, until none is left.
- The *listener* thread runs Celery. A message carries no work: it only wakes the engine thread.
- The *main* thread renews the lease on the current work, announces that the worker is alive, and takes
  signals. So the worker can answer a cancel, a pause or SIGTERM during a training step that takes a minute.
- A fourth thread reads the supervisor's messages from standard input, whose end means that it is gone.

The supervisor is the process that started this one, and it replaces a worker that exits. So a worker exits on
purpose when it has grown too large, when its compiled programs cannot be used, and when a long step goes on
for work that was taken away. Nothing else can end such a step. `launch.py` tells how a worker that has grown
hands over to the next.
"""

import gc
import logging
import os
import signal
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from bolddriver_models.core.unused_libraries import hiding_unused_libraries
from bolddriver_store.broker import WAKE
from bolddriver_store.errors import Fenced, Unavailable, surviving
from bolddriver_store.records import Work, Worker
from bolddriver_store.store import Store

from . import gpus, sweep_rows
from .launch import BEGIN, GROWN, RETIRE, SHUTDOWN_GRACE_SECONDS, STANDING_BY, Launch
from .lease import Lease
from .memory import Growth, has_room_for_a_successor, resident_bytes

log = logging.getLogger(__name__)

TICK_SECONDS = 0.2
"""How long the main thread sleeps between two renewals of the lease."""
ABANDON_SECONDS = 6.0
"""How long a step whose claim is over may go on before the process exits.

It is about as long as a new process takes to start.
"""
RELISTEN_SECONDS = 5.0
"""How long the listener waits before it starts Celery again."""
REST_SECONDS = 3.0
"""How long a worker must have been idle before it warms up."""


class WorkerProcess:
    """Runs a worker's threads, and decides when the process is to exit."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._settings = launch.settings
        self._store = Store(launch.settings)
        self._engine = ThreadPoolExecutor(1, thread_name_prefix="engine")
        self._lease: Lease | None = None
        self._growth: Growth
        self._idle_since: float
        self._warm_ups_done = 0
        self._has_card = False
        self._has_grown = False
        self._is_retiring = False
        self._may_begin = threading.Event()
        if not launch.is_successor:
            self._may_begin.set()
        self._claiming = threading.Lock()
        self._stopping_since: float | None = None
        # It cuts the main thread's sleep short. Unlike an `Event`, it is safe to use in a signal's handler.
        self._alarms: SimpleQueue[None] = SimpleQueue()

    def run(self) -> None:
        """Works until the process is to exit. It must be called in the main thread, which takes signals."""
        signal.signal(signal.SIGTERM, lambda *_: self._stop())
        threading.Thread(target=self._heed_supervisor, daemon=True).start()
        starting = self._engine.submit(self._prepare)
        while not starting.done():
            if self._stopping_since:
                return
            time.sleep(0.02)
        worker = starting.result()
        self._attend(worker)
        with surviving("The worker"), suppress(Unavailable):
            self._store.workers.remove(worker.id)

    def _prepare(self) -> Worker:
        """Chooses a device and starts the backend on it. Returns the record by which the worker is known."""
        from bolddriver_models.training import device

        settings = self._settings
        self._has_card = has_card = gpus.reserve_gpu(settings.data_dir)
        advice = gpus.find_fault(settings) if has_card else None
        on_gpu = has_card and not advice
        with hiding_unused_libraries(settings.worker_backend):
            device_name = device.prepare(
                settings.worker_backend,
                threads=settings.worker_threads,
                programs=settings.programs_dir,
                gpu=on_gpu,
            )
        # What the imports made stays for good, so no collection needs to look at it again.
        gc.freeze()
        gc.enable()
        self._growth = Growth(on_gpu=on_gpu)
        if self._launch.is_successor:
            while self._warm_up():
                pass
            print(STANDING_BY, file=sys.stderr, flush=True)
        self._may_begin.wait()
        self._idle_since = time.monotonic()
        if advice:
            log.warning(advice)
        log.info("A worker is ready", extra={"worker_id": self._launch.worker_id, "device": device_name})
        return Worker(
            id=self._launch.worker_id,
            host=socket.gethostname(),
            pid=os.getpid(),
            device="gpu" if on_gpu else "cpu",
            device_name=device_name,
            advice=advice,
            only_posted_by=self._launch.only_posted_by,
            started_at=time.time(),
        )

    def _listen(self, worker: Worker) -> None:
        """Sets the engine thread going whenever the broker has a message. It never returns."""
        app = self._store.broker.app
        app.set_default()

        # Celery's solo pool runs the task in this thread, which then waits for the work. So a busy worker
        # takes no messages away from an idle one.
        @app.task(name=WAKE, shared=False)
        def wake() -> None:
            self._engine.submit(self._work_until_idle, worker).result()

        # Celery reconnects by itself after the errors that it knows, and returns or exits after any other.
        while True:
            with surviving("The broker's listener"), suppress(SystemExit):
                app.WorkController(
                    hostname=worker.id,
                    pool_cls="solo",
                    concurrency=1,
                    queues=["auto", worker.device],
                    without_gossip=True,
                    without_heartbeat=True,
                    without_mingle=True,
                ).start()
            time.sleep(RELISTEN_SECONDS)

    def _attend(self, worker: Worker) -> None:
        """Runs the main thread's loop, which renews the lease and announces the worker, until it may exit."""
        next_beat = 0.0
        looking = self._engine.submit(self._work_until_idle, worker)
        # Celery's start would slow down work that is waiting already, and only an idle worker needs it.
        listener = threading.Thread(target=self._listen, args=[worker], name="celery", daemon=True)
        looking.add_done_callback(lambda _: listener.start())
        while not self._may_exit():
            if lease := self._lease:
                if self._stopping_since:
                    lease.leave()
                with surviving("The worker"):
                    lease.renew()
            if time.monotonic() >= next_beat:
                next_beat = time.monotonic() + min(2, self._settings.lease_seconds / 4)
                with surviving("The worker"), suppress(Unavailable):
                    self._store.workers.announce(replace(worker, memory_bytes=resident_bytes()))
                # Messages get lost, and brokers go down. Looking for work anyway makes that a short delay.
                if looking.done():
                    looking.result()
                    looking = self._engine.submit(self._work_until_idle, worker)
            with suppress(Empty):
                self._alarms.get(timeout=TICK_SECONDS)

    def _work_until_idle(self, worker: Worker) -> None:
        """Claims and does one unit of work after another, until none is left or the worker is stopping."""
        with self._claiming, surviving("The worker"), suppress(Unavailable):
            while not self._is_leaving and (claim := self._store.lifecycle.claim(worker)):
                self._work_on(claim, worker)
                self._make_way_if_grown()
                self._idle_since = time.monotonic()
        sweep_rows.forget()
        # Each call runs only one warm-up job, so work that comes meanwhile waits for one at most.
        if time.monotonic() - self._idle_since >= REST_SECONDS and not self._has_grown:
            self._warm_up()

    @property
    def _is_leaving(self) -> bool:
        return self._is_retiring or self._stopping_since is not None

    def _work_on(self, claim: Work, worker: Worker) -> None:
        """Chooses the device for a claimed unit of work, and makes one attempt at it."""
        # These import the backend, which `device.prepare` has to be the first to do.
        from bolddriver_models import backend
        from bolddriver_models.backend import kept_programs

        from .attempt import attempt
        from .placement import belongs_on_the_gpu

        on_gpu = worker.device == "gpu"
        with surviving("The choice of a device"):  # The attempt will meet the same error, and deal with it.
            on_gpu = on_gpu and belongs_on_the_gpu(self._store, claim)
        backend.use_gpu(on_gpu)
        self._lease = lease = Lease(self._store, claim if on_gpu else replace(claim, ran_on="cpu"))
        try:
            kept_programs.check()
            attempt(lease)
        except kept_programs.UnusablePrograms as error:
            log.warning("Restarting, since the compiled programs cannot be used: %.300s", error)
            self._stop()
            with suppress(Fenced):
                self._store.lifecycle.release(claim)
        finally:
            self._lease = None

    def _warm_up(self) -> bool:
        """Runs the next warm-up job, and tells whether there was one left.

        These tiny jobs load or trace the usual training programs, so that a person's first job need not.
        """
        from bolddriver_models.backend.kept_programs import UnusablePrograms
        from bolddriver_models.training.warm_up import WARM_UP_JOBS, warm_up

        if self._warm_ups_done == len(WARM_UP_JOBS):
            return False
        with surviving("The warm-up"), suppress(UnusablePrograms), self._growth.excused():
            warm_up(*WARM_UP_JOBS[self._warm_ups_done])
        self._warm_ups_done += 1
        if self._warm_ups_done == len(WARM_UP_JOBS):
            log.info("A worker has warmed up", extra={"worker_id": self._launch.worker_id})
        return True

    def _make_way_if_grown(self) -> None:
        """Has a fresh worker take this one's place, if this one holds too much memory."""
        if self._growth.after_work() <= self._settings.worker_restart_bytes or self._has_grown:
            return
        self._has_grown = True
        log.info("Restarting, to give back memory", extra={"memory_bytes": resident_bytes()})
        # A card is reserved until this process exits, so a successor that started now would not get it.
        if self._has_card or not has_room_for_a_successor():
            self._stop()
        else:
            print(GROWN, file=sys.stderr, flush=True)

    def _may_exit(self) -> bool:
        """Tells whether the process should exit now: it has stopped in good order, or has waited enough."""
        lease, now = self._lease, time.monotonic()
        if lease and lease.over_since:
            if now - lease.over_since > ABANDON_SECONDS:
                lease.log.info("Restarting, to end a step that nobody waits for")
                return True
            return self._stopping_since is not None
        if self._stopping_since is None:
            return False
        # The lock is free once the engine thread has let go of its work. It is never released again, so
        # nothing more is claimed. The time limit matters only if the database does not answer.
        return (
            self._claiming.acquire(blocking=False) or now - self._stopping_since > SHUTDOWN_GRACE_SECONDS + 2
        )

    def _stop(self) -> None:
        """Begins to shut down. The current work is handed back, and no more is claimed."""
        self._stopping_since = self._stopping_since or time.monotonic()
        self._alarms.put(None)

    def _heed_supervisor(self) -> None:
        """Does as the supervisor says until that is gone, and then stops the worker."""
        for message in map(str.strip, sys.stdin):
            if message == BEGIN:
                self._may_begin.set()
            elif message == RETIRE:
                self._is_retiring = True
                self._engine.submit(self._stop)  # The engine thread first finishes the work in hand.
        # The supervisor was reading standard output and error, and a write to its pipes would now raise.
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        self._stop()
