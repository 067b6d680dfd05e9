"""A job's server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import lru_cache

from anyio import CapacityLimiter, to_thread

from bolddriver_answers.work import ENDED
from bolddriver_store.errors import NotFound, Unavailable
from bolddriver_store.records import Work
from bolddriver_store.store import Store
from bolddriver_store.work import Snapshot

from ..schemas.jobs import show_job
from .watcher import Watcher, snapshot_of

EPOCHS_AT_ONCE = 2000
PING_SECONDS = 15


class Events:
    def __init__(self, store: Store, watcher: Watcher) -> None:
        self._store = store
        self._watcher = watcher
        # Streams take turns, and those that follow one job share what the first of them fetched.
        self._turns = CapacityLimiter(1)
        self._epochs = lru_cache(16)(self._format_epochs)

    async def stream(self, job: Work, after_epoch: int) -> AsyncIterator[bytes]:
        """Ends early if the database fails or the server stops. The client then sends `Last-Event-ID`."""
        snapshot: Snapshot | None = snapshot_of(job)
        shown = None
        with suppress(NotFound, Unavailable):
            while snapshot:
                while after_epoch < snapshot.epoch:
                    count = min(snapshot.epoch - after_epoch, EPOCHS_AT_ONCE)
                    count, text = await to_thread.run_sync(
                        self._epochs, job.id, snapshot.attempt, after_epoch, count, limiter=self._turns
                    )
                    if not count:  # A crash has taken the job back to its checkpoint.
                        break
                    after_epoch += count
                    yield text

                if shown != (snapshot.status, snapshot.phase):
                    current, text = await to_thread.run_sync(self._format_status, job, limiter=self._turns)
                    if current.status in ENDED and current != snapshot:  # Its last epochs go first.
                        snapshot = current
                        continue
                    shown = (current.status, current.phase)
                    yield text
                    if current.status in ENDED:
                        return

                try:
                    snapshot = await asyncio.wait_for(self._watcher.change(job.id, snapshot), PING_SECONDS)
                except TimeoutError:
                    yield b": ping\n\n"

    def _format_epochs(self, id: str, _attempt: int, after_epoch: int, count: int) -> tuple[int, bytes]:
        entries = self._store.work.history(id, after_epoch, count)
        numbered = enumerate(entries, after_epoch + 1)
        return len(entries), "".join(
            f"event: epoch\ndata: {entry}\nid: {n}\n\n" for n, entry in numbered
        ).encode()

    def _format_status(self, job: Work) -> tuple[Snapshot, bytes]:
        job = self._store.work.get(job.owner_id, job.kind, job.id)
        return snapshot_of(job), f"event: status\ndata: {show_job(job).model_dump_json()}\n\n".encode()
