"""Finds an owner's old things that nothing needs, and deletes them.

Something is *old* if it dates from before a cutoff. An old thing is still kept in these cases:

- A model is kept if an alias points at it, if repeated rollbacks would reach it, or if unfinished work needs
  it. Its error surfaces stay or go with it.
- A job or a sweep is kept while its model is, since it has that model's learning curves. Its age counts from
  its end, so unfinished work is never old.
- A data set is kept if a kept model, job or sweep trained or validated on it, since segments and error
  surfaces read those rows. So is one that unfinished work needs, or that a promotion has compared on lately.
  If a kept model's data set is deleted or on another server, the team's uploads of the same file stand in.

A `Plan` lists the rest. It is carried out in short transactions, so that other requests go on meanwhile. Each
takes the owner's turn, and only then asks again which of its things are unneeded. A promotion, a rollback or
a new job has therefore either come first, and keeps what it needs, or finds that it is gone.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, exists, false, func, or_, select

from bolddriver_answers.work import ENDED

from .blobs import Blobs
from .database import Database
from .datasets import Datasets
from .labels import labels_of, spec_of, targets_of
from .lifecycle import Lifecycle
from .models import Models
from .schema import alias_moves, aliases, datasets, models, needs, readings, sources, work
from .turns import take_turn

Rows = Sequence[Row[*tuple[Any, ...]]]

AT_ONCE = 200
"""One transaction deletes at most so many things. It is a rule of thumb."""


@dataclass(frozen=True)
class Thing:
    """A model, a job, a sweep or a data set that is to be deleted."""

    id: str
    kind: str
    created_at: float
    size: int
    """The bytes of files that go with it. A file that several of them share counts for the oldest."""


@dataclass(frozen=True)
class Plan:
    """What is unneeded and from before the time `before`. Each kind is listed from its oldest."""

    before: float
    things: list[Thing]

    @property
    def digest(self) -> str:
        """Gives a text that is equal for two plans only if they delete the same things."""
        return digest_of([thing.id for thing in self.things])


def digest_of(ids: Collection[str]) -> str:
    return hashlib.sha256(" ".join(sorted(ids)).encode()).hexdigest()[:32]


def names_of(connection: Connection, ids: Sequence[str]) -> dict[str, str]:
    """Gives the names by which lists show these things. One that has no name goes by its target."""
    names: dict[str, str] = {}
    for start in range(0, len(ids), AT_ONCE):
        batch = ids[start : start + AT_ONCE]
        for id, name in connection.execute(select(*datasets.c["id", "name"]).where(datasets.c.id.in_(batch))):
            names[id] = name
        for table, columns in ((models, ("id", "card")), (work, ("id", "kind", "request"))):
            for found in connection.execute(select(*table.c[columns]).where(table.c.id.in_(batch))):
                row = found._asdict()
                names[found.id] = labels_of(row).name or ", ".join(targets_of(spec_of(row)))
    return names


class Pruning:
    """Makes plans, and carries them out."""

    def __init__(
        self, database: Database, blobs: Blobs, datasets: Datasets, models: Models, lifecycle: Lifecycle
    ) -> None:
        self._database = database
        self._blobs = blobs
        self._datasets = datasets
        self._models = models
        self._lifecycle = lifecycle

    def cutoff(self, age: float) -> float:
        """Returns the time that was `age` seconds ago on the database's clock."""
        with self._database.read() as connection:
            now: float = connection.execute(select(self._database.now)).scalar_one()
        # A cutoff is written with six decimals, and must be read back as the same number.
        return round(now - age, 6)

    def plan(self, owner: int, before: float) -> Plan:
        """Lists what would be deleted, and changes nothing."""
        model_goes = _is_unneeded_model(owner, before)
        work_goes = _is_unneeded_work(owner, before, model_goes)
        dataset_goes = _is_unneeded_dataset(owner, before, model_goes, work_goes)
        with self._database.read() as connection:

            def fetch(query: Select[*tuple[Any, ...]]) -> Rows:
                return connection.execute(query).all()

            old_models = fetch(
                select(*models.c["id", "created_at", "sizes"]).where(model_goes).order_by(models.c.seq)
            )
            old_work = fetch(
                select(*work.c["id", "kind", "created_at"]).where(work_goes).order_by(work.c.seq)
            )
            old_datasets = fetch(
                select(*datasets.c["id", "created_at"]).where(dataset_goes).order_by(datasets.c.seq)
            )
            freed = _bytes_freed(connection, owner, {row.id for row in old_datasets})
        things = [Thing(id, "model", at, sum(sizes.values())) for id, at, sizes in old_models]
        things += [Thing(id, kind, at, 0) for id, kind, at in old_work]
        things += [Thing(id, "dataset", at, freed[id]) for id, at in old_datasets]
        return Plan(before, things)

    def names(self, ids: Sequence[str]) -> dict[str, str]:
        with self._database.read() as connection:
            return names_of(connection, ids)

    def carry_out(self, owner: int, plan: Plan) -> Plan:
        """Deletes those things of the plan that are still unneeded, and returns a plan of just those."""
        before = plan.before
        # Each kind is asked about once the kinds before it have gone. What is still there then is kept.
        steps = (
            ({"model"}, models, _is_unneeded_model(owner, before), self._models.delete_within),
            (
                {"job", "sweep"},
                work,
                _is_unneeded_work(owner, before, false()),
                self._lifecycle.delete_within,
            ),
            (
                {"dataset"},
                datasets,
                _is_unneeded_dataset(owner, before, false(), false()),
                self._datasets.delete_within,
            ),
        )
        deleted: set[str] = set()
        for kinds, table, is_unneeded, delete in steps:
            ids = [thing.id for thing in plan.things if thing.kind in kinds]
            for start in range(0, len(ids), AT_ONCE):
                batch = ids[start : start + AT_ONCE]
                deleted.update(self._delete(owner, table.c.id, batch, is_unneeded, delete))
        self._blobs.sweep()
        return Plan(before, [thing for thing in plan.things if thing.id in deleted])

    def _delete(
        self,
        owner: int,
        id: ColumnElement[str],
        batch: list[str],
        is_unneeded: ColumnElement[bool],
        delete: Callable[[Connection, Collection[str]], object],
    ) -> Collection[str]:
        with self._database.write(frees_room=True) as connection:
            take_turn(connection, owner)
            # As a column and not a filter, the condition cannot make SQLite read all the owner's rows.
            answers = connection.execute(select(id, is_unneeded).where(id.in_(batch)))
            unneeded = [id for id, goes in answers if goes]
            delete(connection, unneeded)
        return unneeded


def _within_rollbacks(owner: int) -> Select[str]:
    """Selects the models that the owner's aliases point at, or would after any number of rollbacks."""
    move = select(*alias_moves.c["model_id", "returns_to"])
    latest = move.join(aliases, aliases.c.last_move == alias_moves.c.seq).where(aliases.c.owner_id == owner)
    chain = latest.cte(recursive=True, nesting=True)
    chain = chain.union(move.join(chain, chain.c.returns_to == alias_moves.c.seq))
    return select(chain.c.model_id)


def _is_unneeded_model(owner: int, before: float) -> ColumnElement[bool]:
    return (
        (models.c.owner_id == owner)
        & (models.c.created_at < before)
        & models.c.id.not_in(_within_rollbacks(owner))
        & ~exists().where(needs.c.model_id == models.c.id)
    )


def _is_unneeded_work(owner: int, before: float, model_goes: ColumnElement[bool]) -> ColumnElement[bool]:
    return (
        (work.c.owner_id == owner)
        & work.c.kind.in_(("job", "sweep"))
        & work.c.status.in_(ENDED)
        & (work.c.finished_at < before)
        & ~exists().where(models.c.id == work.c.model_id, ~model_goes).correlate(work)
    )


def _is_unneeded_dataset(
    owner: int, before: float, model_goes: ColumnElement[bool], work_goes: ColumnElement[bool]
) -> ColumnElement[bool]:
    is_source = (sources.c.dataset_id == datasets.c.id) & ~sources.c.inherited
    model_stays = exists().where(models.c.id == sources.c.model_id, models.c.owner_id == owner, ~model_goes)
    # An error surface is never listed by itself, and uses its data set only for as long as it is recent.
    is_old_surface = (work.c.kind == "surface") & (work.c.created_at < before)
    work_stays = exists().where(work.c.id == sources.c.work_id, ~work_goes, ~is_old_surface)
    is_used = exists().where(is_source, or_(model_stays.correlate(sources), work_stays.correlate(sources)))
    return (
        (datasets.c.owner_id == owner)
        & (func.coalesce(datasets.c.compared_at, datasets.c.created_at) < before)
        & ~exists().where(needs.c.dataset_id == datasets.c.id)
        & ~is_used.correlate(datasets)
        & ~_stands_in(owner, model_goes)
    )


def _stands_in(owner: int, model_goes: ColumnElement[bool]) -> ColumnElement[bool]:
    """Tells whether a data set of the team's is the same file as a kept model's table, which is not here."""
    original = datasets.alias()
    original_is_here = exists().where(original.c.id == sources.c.dataset_id, original.c.owner_id == owner)
    # One list serves all data sets. Asking for each would take quadratic time among many equal uploads.
    missing_files = (
        select(sources.c.sha256)
        .join(models)
        .where(models.c.owner_id == owner, ~model_goes, ~original_is_here.correlate(sources))
        .where(~sources.c.inherited, sources.c.sha256.is_not(None))
    )
    return (
        datasets.c.key_id.is_(None)
        & datasets.c.sha256.is_not(None)
        & datasets.c.sha256.in_(missing_files.correlate(None))
    )


def _bytes_freed(connection: Connection, owner: int, going: set[str]) -> Counter[str]:
    """Adds up the files that only these data sets use. A table's size is unknown before format 3."""
    uploads = select(*datasets.c["id", "folder", "size"])
    tables = select(datasets.c.id, readings.c.folder, func.coalesce(readings.c.table_size, 0)).join_from(
        readings, datasets, readings.c.dataset_id == datasets.c.id
    )
    freed = Counter[str]()
    for query in (uploads, tables):
        files = connection.execute(query.where(datasets.c.owner_id == owner).order_by(datasets.c.seq)).all()
        settled = {folder for id, folder, _ in files if id not in going}
        for id, folder, size in files:
            if folder not in settled:
                freed[id] += size
                settled.add(folder)
    return freed
