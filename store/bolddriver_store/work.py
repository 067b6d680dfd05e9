"""Queries that read the queue of work. Every change to it is in `lifecycle.py`.

A unit of work is a row that one worker at a time can hold, such as a job or a sweep. A unit can have parts,
which are units too: a sweep trains its trials in groups. Methods that take an `owner` show only that owner's
work. The others are for callers that have checked the owner already, or that serve no one owner.
"""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from bolddriver_answers.work import Phase, Status

from . import history
from .catalog import Filters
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
    """The few columns that tell whether a unit has moved on. The API polls them for clients that wait."""

    status: Status
    phase: Phase | None
    attempt: int
    epoch: int


class WorkQueries:
    """Reads units of work, their history and their parts."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, owner: int, kind: Kind, id: str) -> Work:
        """Returns the owner's unit of this kind and id, or raises `NotFound`."""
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
        filters: Filters | None = None,
    ) -> Listing[Work]:
        """Lists the owner's units of one kind. Large requests and results come as their summaries."""
        query = select(*summarized_columns(work)).where(work.c.owner_id == owner, work.c.kind == kind)
        among = None
        # A sweep's row is queued while its groups train. The catalog has the status that people see.
        if filters or (status and kind == "sweep"):
            among = (filters or Filters()).matching(owner, kind, status)
        elif status:
            query = query.where(work.c.status == status)
        if parent_id:
            query = query.where(work.c.parent_id == parent_id)
        with self._database.read() as connection:
            document = func.coalesce(work.c.summary, work.c.result)
            return window.fetch(
                connection, query, document, lambda row: Work.of(summarized_values(row)), among
            )

    def history(self, id: str, after_epoch: int, limit: int) -> list[str]:
        """Returns up to `limit` entries, as JSON, of the epochs that follow `after_epoch`."""
        with self._database.read() as connection:
            return history.read(connection, id, after_epoch, limit)

    def snapshots(self, ids: Collection[str]) -> dict[str, Snapshot]:
        """Returns the units' snapshots by id. A unit that has been deleted is left out."""
        query = select(work.c.id, *work.c[Snapshot._fields]).where(work.c.id.in_(ids))
        with self._database.read() as connection:
            return {id: Snapshot(*snapshot) for id, *snapshot in connection.execute(query)}

    def parts(self, id: str) -> list[Work]:
        """Returns a unit's parts, oldest first."""
        with self._database.read() as connection:
            rows = connection.execute(work.select().where(work.c.parent_id == id).order_by(work.c.seq))
            return [Work.of(row._asdict()) for row in rows]

    def summarize_parts(self, id: str) -> list[PartProgress]:
        """Returns how far each of a unit's parts has come, without loading their requests and results."""
        query = select(work.c.status, work.c.size, work.c.timings).where(work.c.parent_id == id)
        with self._database.read() as connection:
            return [PartProgress(*row) for row in connection.execute(query)]

    def counts(self) -> dict[tuple[Kind, Status], int]:
        """Counts all owners' units by kind and status."""
        query = select(work.c.kind, work.c.status, func.count()).group_by(work.c.status, work.c.kind)
        with self._database.read() as connection:
            return {(kind, status): count for kind, status, count in connection.execute(query)}

    def longest_wait(self) -> float:
        """Returns for how many seconds the oldest unit that has never started has waited, or else 0."""
        waited = select(func.max(self._database.now - work.c.created_at))
        with self._database.read() as connection:
            return (
                connection.scalar(waited.where(work.c.status == "queued", work.c.started_at.is_(None))) or 0.0
            )
