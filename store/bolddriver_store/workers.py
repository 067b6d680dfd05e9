"""The list of workers that are ready for work, which the API shows and judges its readiness by.

A worker announces itself again and again, and each time counts as alive for `lease_seconds`. So one that dies
without a word drops off the list by itself. Which worker holds which job is recorded with the job instead.
"""

from dataclasses import asdict, fields

from sqlalchemy import select

from .database import Database
from .records import HELD, Worker
from .schema import work, workers
from .settings import Settings


class Workers:
    """Adds, removes and lists workers."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._lease_seconds = settings.lease_seconds
        self._database = database

    def announce(self, worker: Worker) -> None:
        """Lists the worker, or renews its entry, as alive for one lease from now."""
        values = asdict(worker) | {"alive_until": self._database.now + self._lease_seconds}
        with self._database.write() as connection:
            if not connection.execute(
                workers.update().where(workers.c.id == worker.id).values(values)
            ).rowcount:
                connection.execute(workers.insert().values(values))

    def remove(self, id: str) -> bool:
        """Takes a worker off the list, and returns whether it was on it."""
        with self._database.write() as connection:
            return bool(connection.execute(workers.delete().where(workers.c.id == id)).rowcount)

    def prune(self) -> None:
        """Deletes the entries of workers that have stopped announcing themselves."""
        with self._database.write() as connection:
            connection.execute(workers.delete().where(workers.c.alive_until < self._database.now))

    def alive(self) -> dict[Worker, bool]:
        """Maps each living worker, newest first, to whether it holds any work."""
        busy = workers.c.id.in_(select(work.c.worker_id).where(work.c.status.in_(HELD)))
        query = (
            select(busy, *(workers.c[field.name] for field in fields(Worker)))
            .where(workers.c.alive_until > self._database.now)
            .order_by(workers.c.started_at.desc())
        )
        with self._database.read() as connection:
            return {Worker(*worker): bool(busy) for busy, *worker in connection.execute(query)}
