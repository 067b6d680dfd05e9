"""Lets any number of requests wait for work to change, at the cost of one database query for them all.

Workers are other processes, perhaps on other machines, so the API can learn of their progress only by polling
the database. Each waiting request leaves a future here, with the `Snapshot` that it last saw: the work's
status, phase, attempt and epoch. One task polls the snapshots of all work that anyone waits for, and resolves
the futures of those who are out of date. That task runs only while somebody waits.
"""

import asyncio
from collections import defaultdict
from contextlib import suppress
from typing import Annotated

from anyio import to_thread
from fastapi import Query

from bolddriver_answers.work import ENDED
from bolddriver_store.errors import Unavailable
from bolddriver_store.records import Kind, Work
from bolddriver_store.store import Store
from bolddriver_store.work import Snapshot

POLL_SECONDS = 0.05
"""The pause between two queries, and so about the longest that a change goes unnoticed."""

Wait = Annotated[
    float, Query(ge=0, le=60, description="Wait up to this many seconds for it to end or be paused.")
]
"""The query parameter with which a request for a job, a sweep or a surface waits for its end."""


class Watcher:
    """Keeps the waiting requests of one API process. All its methods must be called in the event loop."""

    def __init__(self, store: Store) -> None:
        self.closed = False
        self._store = store
        self._waiters: dict[str, dict[asyncio.Future[Snapshot | None], Snapshot]] = defaultdict(dict)
        self._polling: asyncio.Task[None] | None = None

    async def settled(self, owner: int, kind: Kind, id: str, seconds: float) -> Work:
        """Gives the work as soon as it has ended or is paused, or else as it is after `seconds`."""
        unit = await to_thread.run_sync(self._store.work.get, owner, kind, id)
        if not seconds or unit.status in (*ENDED, "paused"):
            return unit
        snapshot: Snapshot | None = snapshot_of(unit)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while snapshot and snapshot.status not in (*ENDED, "paused"):
                    snapshot = await self.change(id, snapshot)
        return await to_thread.run_sync(self._store.work.get, owner, kind, id)

    async def change(self, id: str, known: Snapshot) -> Snapshot | None:
        """Waits until the work's snapshot differs from `known`, and gives the new one.

        It gives None if the work is deleted, or the server is stopping.
        """
        if self.closed:
            return None
        waiter = asyncio.get_running_loop().create_future()
        self._waiters[id][waiter] = known
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        try:
            return await waiter
        finally:
            del self._waiters[id][waiter]
            if not self._waiters[id]:
                del self._waiters[id]

    def close(self) -> None:
        """Wakes all who wait, so that their requests end and the server can stop."""
        self.closed = True
        for waiters in self._waiters.values():
            for waiter in waiters:
                if not waiter.done():
                    waiter.set_result(None)

    async def _poll(self) -> None:
        """Queries the database until nobody waits any more. It sits out an outage."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            # Those who come during the query may know of a later state than it finds.
            asking = {id: dict(waiters) for id, waiters in self._waiters.items()}
            if not asking:
                return
            try:
                snapshots = await to_thread.run_sync(self._store.work.snapshots, list(asking))
            except Unavailable:
                await asyncio.sleep(1)
                continue
            for id, waiters in asking.items():
                for waiter, known in waiters.items():
                    if snapshots.get(id) != known and not waiter.done():
                        waiter.set_result(snapshots.get(id))


def snapshot_of(unit: Work) -> Snapshot:
    """Picks the fields of a unit of work whose change wakes a waiting request."""
    return Snapshot(unit.status, unit.phase, unit.attempt, unit.epoch)
