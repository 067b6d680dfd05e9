"""Streams a job's progress as server-sent events.

An `epoch` event holds one entry of the job's history, and its id is the epoch's number. A `status` event
holds the whole job, and is sent whenever the job's status or phase changes. A client that loses the stream
sends the last id that it saw as `Last-Event-ID`, and the stream goes on from there.

Workers write their progress to the database, so a stream learns of it from the `Watcher`, which polls there.
A `Snapshot` is the little that it polls: the job's status, phase, attempt and epoch.
"""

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
"""A stream that is far behind catches up in pieces of this many epochs, so that others get a turn."""
PING_SECONDS = 15
"""After this long without news a comment is sent, so that no proxy closes the stream as idle."""


class Events:
    """Makes the event streams of one API process."""

    def __init__(self, store: Store, watcher: Watcher) -> None:
        self._store = store
        self._watcher = watcher
        # Streams take turns, and those that follow one job share what the first of them fetched.
        self._turns = CapacityLimiter(1)
        self._epochs = lru_cache(16)(self._format_epochs)

    async def stream(self, job: Work, after_epoch: int) -> AsyncIterator[bytes]:
        """Yields the job's events after that epoch, until the job has ended.

        The stream ends early if the job is deleted, the database fails or the server stops.
        """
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
        """Fetches up to `count` epochs, and gives how many there were and their events.

        `_attempt` is only part of the cache's key. After a crash, a new attempt may write the same epochs
        anew.
        """
        entries = self._store.work.history(id, after_epoch, count)
        numbered = enumerate(entries, after_epoch + 1)
        return len(entries), "".join(
            f"event: epoch\ndata: {entry}\nid: {n}\n\n" for n, entry in numbered
        ).encode()

    def _format_status(self, job: Work) -> tuple[Snapshot, bytes]:
        """Fetches the job as it is now, and gives its snapshot and its `status` event."""
        job = self._store.work.get(job.owner_id, job.kind, job.id)
        return snapshot_of(job), f"event: status\ndata: {show_job(job).model_dump_json()}\n\n".encode()
