"""Reading units of work. `lifecycle` changes them."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from bolddriver_answers.work import Phase, Status

from . import history
from .database import Database
from .errors import NotFound
from .ids import checked
from .paging import Listing, Window
from .records import Kind, PartProgress, Work
from .schema import work
from .summaries import summarized_columns, summarized_values

# Built once, because clients poll it.
ONE = work.select().where(
    work.c.id == bindparam("id"), work.c.kind == bindparam("kind"), work.c.owner_id == bindparam("owner")
)


class Snapshot(NamedTuple):
    """The part of a unit's state that people wait on."""

    status: Status
    phase: Phase | None
    attempt: int
    epoch: int


class WorkQueries:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, owner: int, kind: Kind, id: str) -> Work:
        with self._database.read() as connection:
            row = connection.execute(ONE, {"id": checked(id, kind), "kind": kind, "owner": owner}).first()
        if row is None:
            raise NotFound(kind, id)
        return Work.of(row._asdict())

    def page(
        self,
        owner: int,
        kind: Kind,
        window: Window,
        status: Status | None = None,
        parent_id: str | None = None,
    ) -> Listing[Work]:
        """Large requests and results come as their summaries."""
        query = select(*summarized_columns(work)).where(work.c.owner_id == owner, work.c.kind == kind)
        if status and kind == "sweep" and status in ("queued", "running"):
            # As in `Work.shown_status`.
            started = work.c.started_at.is_not(None)
            query = query.where(
                work.c.status.in_(("queued", "running")), started if status == "running" else ~started
            )
        elif status:
            query = query.where(work.c.status == status)
        if parent_id:
            query = query.where(work.c.parent_id == parent_id)
        with self._database.read() as connection:
            document = func.coalesce(work.c.summary, work.c.result)
            return window.fetch(connection, query, document, lambda row: Work.of(summarized_values(row)))

    def history(self, id: str, after_epoch: int, limit: int) -> list[str]:
        """The entries that follow an epoch, as JSON."""
        with self._database.read() as connection:
            return history.read(connection, id, after_epoch, limit)

    def snapshots(self, ids: Collection[str]) -> dict[str, Snapshot]:
        query = select(work.c.id, *work.c[Snapshot._fields]).where(work.c.id.in_(ids))
        with self._database.read() as connection:
            return {id: Snapshot(*snapshot) for id, *snapshot in connection.execute(query)}

    def parts(self, id: str) -> list[Work]:
        with self._database.read() as connection:
            rows = connection.execute(work.select().where(work.c.parent_id == id).order_by(work.c.seq))
            return [Work.of(row._asdict()) for row in rows]

    def summarize_parts(self, id: str) -> list[PartProgress]:
        query = select(work.c.status, work.c.size, work.c.timings).where(work.c.parent_id == id)
        with self._database.read() as connection:
            return [PartProgress(*row) for row in connection.execute(query)]

    def counts(self) -> dict[tuple[Kind, Status], int]:
        query = select(work.c.kind, work.c.status, func.count()).group_by(work.c.status, work.c.kind)
        with self._database.read() as connection:
            return {(kind, status): count for kind, status, count in connection.execute(query)}

    def longest_wait(self) -> float:
        """Seconds since the oldest work that has never started was posted."""
        waited = select(func.max(self._database.now - work.c.created_at))
        with self._database.read() as connection:
            return (
                connection.scalar(waited.where(work.c.status == "queued", work.c.started_at.is_(None))) or 0.0
            )
