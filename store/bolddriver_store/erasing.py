"""Deletes a data set together with all else that is stored of its rows.

Besides the upload and its typed tables, the rows are found in these places:

- Other uploads of the same bytes, its *copies*. They have to go too, or nothing would be erased.
- The `ERASABLE_FILES` of each model that trained or validated on those bytes, even under the id of a copy
  that was deleted long ago. The same goes for each model that continues such a model by `init_from`.
- Those models' stored downloads, which are made again when they are next asked for.
- The texts of findings and errors, which quote cells, in those models and in all work that read the rows.
- The models' description of the table, which tells of the columns that they do not use too.

Checkpoints and the outputs of a sweep's groups are discarded when their work ends, and nothing is erased
while unfinished work needs any of it.

What predicting needs has to stay: the weights, the encoding with its category names, ranges and lookup of
targets, and the held-out errors behind the intervals.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, or_, select

from bolddriver_models.serving.reports import ModelCard
from bolddriver_models.serving.stored import ERASABLE_FILES
from bolddriver_tables.options import Description

from . import copies
from .blobs import Blobs
from .database import Database
from .datasets import NOUN, Datasets
from .errors import Conflict, MissingBlob, NotFound
from .ids import checked
from .pruning import digest_of, names_of
from .schema import aliases, datasets, models, needs, sources, work
from .sources import checksums_of
from .summaries import summarize
from .turns import take_turn

ERASED_TEXT = "This text was erased with the data set's rows, since it may have quoted them."


@dataclass(frozen=True)
class Erasure:
    """All that erasing one data set's rows touches. `datasets` and `models` give the names by id."""

    datasets: dict[str, str]
    """The data set and its copies. It is missing itself if it has been deleted before."""
    models: dict[str, str]
    aliases: list[str]
    """The names of the aliases that point at those models."""
    work: set[str]

    @property
    def digest(self) -> str:
        return digest_of([*self.datasets, *self.models])


class Erasing:
    """Finds and erases what is stored of a data set's rows."""

    def __init__(self, database: Database, blobs: Blobs, datasets: Datasets) -> None:
        self._database = database
        self._blobs = blobs
        self._datasets = datasets

    def plan(self, owner: int, id: str) -> Erasure:
        """Tells what `erase` would touch. A data set that is gone counts as long as anything remembers it."""
        self._add_checksums(owner, checked(id, NOUN))
        with self._database.read() as connection:
            return _find(connection, owner, id)

    def erase(self, owner: int, id: str, *, with_copies: bool, digest: str | None = None) -> Erasure:
        """Erases all or nothing.

        It raises `Conflict` if unfinished work is in the way, if there are copies and `with_copies` is false,
        or if `digest` is given and is not that of what would be touched now.
        """
        self._add_checksums(owner, checked(id, NOUN))
        with self._database.write(frees_room=True) as connection:
            take_turn(connection, owner)
            # This is read first. Work that ends later is in the way, and earlier work has its model.
            needed = connection.execute(select(needs).join(work).where(work.c.owner_id == owner)).all()
            erasure = _find(connection, owner, id)
            if digest not in (None, erasure.digest):
                raise Conflict("Other data sets or models would be touched than were listed. Look again.")
            if not with_copies and (others := [each for each in erasure.datasets if each != id]):
                more = f" and {len(others) - 3:,} more" if others[3:] else ""
                raise Conflict(
                    f"The same bytes were also uploaded as {', '.join(others[:3])}{more}, so these rows "
                    "would stay. Nothing was erased. To delete those uploads too, add `with_copies`, "
                    "or `--with-copies` on the command line."
                )
            for need in needed:
                if need.dataset_id in erasure.datasets or need.model_id in erasure.models:
                    what = need.dataset_id or need.model_id
                    raise Conflict(f"{need.work_id} still needs {what}. Cancel it, or wait until it ends.")
            # Data sets are locked before models, and those before work, as when any of them is renamed.
            self._datasets.delete_within(connection, list(erasure.datasets))
            for row in _locked(connection, models, erasure.models):
                self._erase_model(connection, row)
            for row in _locked(connection, work, erasure.work):
                _erase_work(connection, row)
        self._blobs.sweep()
        self._database.drop_old_versions()
        return erasure

    def _erase_model(self, connection: Connection, row: dict[str, Any]) -> None:
        files = row["sizes"].keys() & ERASABLE_FILES
        later = row["later_folders"]
        self._blobs.discard(connection, [*(f"{row['folder']}/{name}" for name in files), *later.values()])
        description = Description.model_validate(row["description"])
        values = {
            "card": row["card"] | {"rows_erased": True},
            "findings": _without_texts(row["findings"]),
            "description": _for_predicting(description, ModelCard.model_validate(row["card"])),
            "sizes": {name: size for name, size in row["sizes"].items() if name not in {*files, *later}},
            "later_folders": {},
            "revision": row["revision"] + 1,
        }
        _update(connection, models, row, values)
        # It keeps nothing of any data set now, so it needs none and hands none down.
        connection.execute(sources.delete().where(sources.c.model_id == row["id"]))

    def _add_checksums(self, owner: int, id: str) -> None:
        """Works out the checksums that formats 1 and 2 lacked, for all uploads that could be copies."""
        its_size = select(datasets.c.size).where(datasets.c.id == id, datasets.c.owner_id == owner)
        unknown = select(datasets.c.id, datasets.c.folder).where(
            datasets.c.owner_id == owner,
            datasets.c.sha256.is_(None),
            datasets.c.size.in_(its_size.correlate(None)),
        )
        with self._database.read() as connection:
            uploads = connection.execute(unknown).all()
        for dataset_id, folder in uploads:
            with suppress(MissingBlob, FileNotFoundError):
                checksum = {"sha256": copies.checksum_of(self._blobs.path(f"{folder}/{copies.UPLOAD}"))}
                with self._database.write(frees_room=True) as connection:
                    take_turn(connection, owner)
                    connection.execute(datasets.update().where(datasets.c.id == dataset_id).values(checksum))
                    connection.execute(
                        sources.update().where(sources.c.dataset_id == dataset_id).values(checksum)
                    )


def _find(connection: Connection, owner: int, id: str) -> Erasure:
    """Collects the owner's things that have the data set's id or its checksum, or raises `NotFound`."""

    def is_same(id_column: ColumnElement[str], checksum: ColumnElement[str]) -> ColumnElement[bool]:
        return (id_column == id) | checksum.in_(checksums)

    checksums = connection.scalars(checksums_of(owner, id)).all()
    if not checksums:
        raise NotFound(NOUN, id)
    uploads = select(datasets.c.id).where(
        datasets.c.owner_id == owner, is_same(datasets.c.id, datasets.c.sha256)
    )
    have_read = select(sources).where(is_same(sources.c.dataset_id, sources.c.sha256)).cte()
    its_models = select(models.c.id).where(
        models.c.owner_id == owner, models.c.id.in_(select(have_read.c.model_id))
    )
    units = select(work.c.id).where(
        work.c.owner_id == owner,
        or_(work.c.id.in_(select(have_read.c.work_id)), work.c.model_id.in_(its_models)),
    )
    parts = select(work.c.id).where(work.c.parent_id.in_(units.correlate(None)), work.c.error.is_not(None))
    named = select(aliases.c.name).where(aliases.c.model_id.in_(its_models)).order_by(aliases.c.name)
    dataset_ids = connection.scalars(uploads.order_by(datasets.c.seq)).all()
    model_ids = connection.scalars(its_models.order_by(models.c.seq)).all()
    names = names_of(connection, [*dataset_ids, *model_ids])
    return Erasure(
        datasets={each: names.get(each, "") for each in dataset_ids},
        models={each: names.get(each, "") for each in model_ids},
        aliases=list(connection.scalars(named)),
        work={*connection.scalars(units), *connection.scalars(parts)},
    )


def _locked(connection: Connection, table: Table, ids: Collection[str]) -> Iterator[dict[str, Any]]:
    """Yields the rows that are still there, one at a time, since their documents can be large."""
    for id in ids:
        if row := connection.execute(table.select().where(table.c.id == id).with_for_update()).first():
            yield row._asdict()


def _erase_work(connection: Connection, row: dict[str, Any]) -> None:
    error = row["error"] and row["error"] | {"detail": ERASED_TEXT}
    _update(connection, work, row, {"findings": _without_texts(row["findings"]), "error": error})


def _update(connection: Connection, table: Table, row: dict[str, Any], values: dict[str, Any]) -> None:
    """Changes a row, and its summary with it, which holds a copy of its findings."""
    summary = summarize(table.name, row | values)
    connection.execute(table.update().where(table.c.id == row["id"]).values(values | {"summary": summary}))


def _without_texts(findings: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Keeps each finding's code, level and column, so that a warning still shows."""
    return [finding | {"detail": ERASED_TEXT} for finding in findings]


def _for_predicting(description: Description, card: ModelCard) -> dict[str, Any]:
    """Takes from a table's description the cells that the model does not need in order to read new rows."""
    used = {*card.spec.columns, *(each.column for each in card.inputs)}
    stripped: dict[str, Any] = description.model_dump(mode="json") | {"findings": []}
    for column in stripped["columns"]:
        if column["name"] not in used:
            column |= {"minimum": None, "maximum": None}
            stripped["notations"].pop(column["name"], None)
    return stripped
