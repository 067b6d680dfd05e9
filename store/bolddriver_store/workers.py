"""The workers that are ready for work."""

from dataclasses import asdict, fields

from sqlalchemy import select

from .database import Database
from .records import HELD, Worker
from .schema import work, workers
from .settings import Settings


class Workers:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._lease_seconds = settings.lease_seconds
        self._database = database

    def announce(self, worker: Worker) -> None:
        """The worker counts as alive for one lease from now."""
        values = asdict(worker) | {"alive_until": self._database.now + self._lease_seconds}
        with self._database.write() as connection:
            if not connection.execute(
                workers.update().where(workers.c.id == worker.id).values(values)
            ).rowcount:
                connection.execute(workers.insert().values(values))

    def remove(self, id: str) -> bool:
        """Whether the worker was listed."""
        with self._database.write() as connection:
            return bool(connection.execute(workers.delete().where(workers.c.id == id)).rowcount)

    def prune(self) -> None:
        with self._database.write() as connection:
            connection.execute(workers.delete().where(workers.c.alive_until < self._database.now))

    def alive(self) -> dict[Worker, bool]:
        """Each worker, newest first, and whether it is busy."""
        busy = workers.c.id.in_(select(work.c.worker_id).where(work.c.status.in_(HELD)))
        query = (
            select(busy, *(workers.c[field.name] for field in fields(Worker)))
            .where(workers.c.alive_until > self._database.now)
            .order_by(workers.c.started_at.desc())
        )
        with self._database.read() as connection:
            return {Worker(*worker): bool(busy) for busy, *worker in connection.execute(query)}
