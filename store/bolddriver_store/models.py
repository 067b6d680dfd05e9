"""Trained models: a row with the model's card, and a folder of files such as its weights.

A model holds all that it needs, so it outlives its job and its data set. Its row is inserted in the very
transaction that marks its job as succeeded, so there is never one without the other. Downloads that are made
on request are added later, each in a folder of its own, since a stored folder never changes.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sqlalchemy import Connection, bindparam, select

from bolddriver_models.serving.reports import InheritedSource, JobReport, ModelRecord
from bolddriver_models.serving.stored import StoredModel
from bolddriver_tables.options import Description

from . import catalog, sources
from .aliases import refuse_if_aliased
from .blobs import Blobs
from .database import Database
from .errors import Changed, Conflict, Fenced, MissingBlob, NotFound
from .formats import read_model_file
from .ids import checked, new_id
from .labels import Labels, labels_of, relabelled
from .paging import Listing, Window
from .rankings import standing_of
from .records import ListedModel, Model, Work
from .schema import models, needs, work
from .summaries import summarize, summarized_columns, summarized_values

NOUN = "model"

# Built once, because the check runs for every prediction.
OWNED = (models.c.id == bindparam("id")) & (models.c.owner_id == bindparam("owner"))
REVISION = select(models.c.revision).where(OWNED)


class Models:
    """Stores, reads and deletes models."""

    def __init__(self, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs

    @contextmanager
    def draft(
        self, claim: Work, report: JobReport, description: Description
    ) -> Iterator[Callable[[Connection], str]]:
        """Writes a model's files, and gives the block a function that inserts its row and returns its id.

        `Lifecycle.succeed` calls that function in the transaction that ends the job. If that does not commit,
        the files are deleted again. `claim` is the job, and `description` describes its training table.
        """

        def publish(connection: Connection) -> str:
            # The job is read afresh, since it may have been renamed, or adopted by another owner, meanwhile.
            standing = standing_of(report.card)
            scored = work.update().where(work.c.id == claim.id).values(standing=standing).returning(work)
            if (job := connection.execute(scored).first()) is None:
                raise Fenced(f"{claim.id} has been deleted.")
            card = relabelled({"card": report.card.model_dump(mode="json")}, labels_of(job._asdict()))
            record = ModelRecord(
                job_id=claim.id,
                card=card["card"],
                findings=report.findings,
                description=description,
                dataset_name=job.dataset_name,
            )
            return self._insert(connection, job.owner_id, record, folder, sizes).id

        sizes = {name: len(content) for name, content in report.files.items()}
        with self._blobs.draft("models", dict(report.files)) as folder:
            yield publish

    def add(self, owner: int, record: ModelRecord, files: Mapping[str, Path]) -> Model:
        """Stores a model that was trained elsewhere, under a new id. Its files may be moved."""
        sizes = {name: path.stat().st_size for name, path in files.items()}
        with self._blobs.draft("models", files) as folder, self._database.write() as connection:
            return self._insert(connection, owner, record, folder, sizes)

    def _insert(
        self, connection: Connection, owner: int, record: ModelRecord, folder: str, sizes: dict[str, int]
    ) -> Model:
        """Inserts the row of a model whose files have been written to `folder`."""
        documents = record.model_dump(mode="json", exclude={"inherited_sources"})
        row = models.insert().values(
            id=new_id("mdl"),
            owner_id=owner,
            standing=standing_of(record.card),
            folder=folder,
            sizes=sizes,
            created_at=self._database.now,
            summary=summarize(models.name, documents),
            **documents,
        )
        self._blobs.keep(connection, folder)
        inserted = connection.execute(row.returning(models)).one()
        catalog.add(connection, inserted._asdict())
        sources.note_model(connection, inserted.id, inserted.card, record.inherited_sources)
        return Model.model_validate(inserted, from_attributes=True)

    def get(self, owner: int, id: str) -> Model:
        """Returns the owner's model of this id, or raises `NotFound`."""
        with self._database.read() as connection:
            row = connection.execute(
                models.select().where(OWNED), {"id": checked(id, NOUN), "owner": owner}
            ).first()
        if row is None:
            raise NotFound(NOUN, id)
        return Model.model_validate(row, from_attributes=True)

    def inherited_sources(self, model: Model) -> list[InheritedSource]:
        """Lists the data sets of the earlier models that this one continues by `init_from`."""
        with self._database.read() as connection:
            return sources.inherited_by(connection, model.id)

    def check(self, owner: int, id: str) -> int:
        """Raises `NotFound` as `get` does, but returns only the revision, for a caller that has it cached."""
        with self._database.read() as connection:
            revision: int | None = connection.scalar(REVISION, {"id": checked(id, NOUN), "owner": owner})
        if revision is None:
            raise NotFound(NOUN, id)
        return revision

    def needed(self, id: str) -> Model:
        """Returns a model that unfinished work needs. Its owner was checked when that work was posted."""
        with self._database.read() as connection:
            row = connection.execute(models.select().where(models.c.id == id)).one()
        return Model.model_validate(row, from_attributes=True)

    def page(
        self, owner: int, window: Window, filters: catalog.Filters | None = None
    ) -> Listing[ListedModel]:
        """Lists the owner's models. Large cards come as their summaries."""
        columns = (column for column in summarized_columns(models) if column is not models.c.description)
        query = select(*columns).where(models.c.owner_id == owner)
        among = filters.matching(owner, "model") if filters else None
        with self._database.read() as connection:
            return window.fetch(
                connection, query, models.c.summary, lambda row: ListedModel(**summarized_values(row)), among
            )

    def relabel(self, model: Model, change: Callable[[Labels], Labels]) -> Model:
        """Changes a model's name and tags. Those of its job stay as they are."""
        with self._database.write() as connection:
            found = connection.execute(
                models.select().where(models.c.id == model.id).with_for_update()
            ).first()
            if found is None:
                raise NotFound(NOUN, model.id)
            row = found._asdict()
            return Model.model_validate(catalog.relabel(connection, row, change(labels_of(row))))

    def key(self, model: Model, name: str) -> str:
        """Returns where one of the model's files is stored. A key never comes to hold other bytes."""
        return f"{model.later_folders.get(name, model.folder)}/{name}"

    def open(self, model: Model, name: str) -> BinaryIO:
        """Opens one of the model's files. It then stays readable, even if the model is deleted."""
        with self._unless_deleted(model):
            return self._blobs.path(self.key(model, name)).open("rb")

    def add_file(self, model: Model, name: str, content: bytes) -> Model:
        """Adds a file to a model, and returns the model as it then is.

        If two requests add the same name at once, the first file stays, so that everyone gets the same bytes.
        """
        its_row = models.c.id == model.id
        with self._blobs.draft("models", {name: content}) as folder, self._database.write() as connection:
            row = connection.execute(models.select().where(its_row).with_for_update()).first()
            if row is None:
                raise NotFound(NOUN, model.id)
            if row.revision != model.revision:  # The file may hold rows that have been erased since.
                raise Changed
            self._blobs.keep(connection, folder)
            if name in row.sizes:
                self._blobs.discard(connection, [folder])
            else:
                added = models.update().values(
                    sizes=row.sizes | {name: len(content)}, later_folders=row.later_folders | {name: folder}
                )
                row = connection.execute(added.where(its_row).returning(models)).one()
        return Model.model_validate(row, from_attributes=True)

    def stored(self, model: Model) -> StoredModel:
        """Returns the model as the learning library takes it. Each file is read when that asks for it."""

        def read(name: str) -> bytes:
            with self._unless_deleted(model):
                return read_model_file(self._blobs.read, model.folder, name, model.description)

        return StoredModel(model.card, read, model.sizes)

    def delete(self, model: Model) -> None:
        """Deletes a model and its files, or raises `Conflict` if an alias or unfinished work needs it."""
        with self._database.write(frees_room=True) as connection:
            # The lock makes new work or a promotion either come first, and be seen here, or fail.
            connection.execute(select(models.c.id).where(models.c.id == model.id).with_for_update())
            refuse_if_aliased(connection, model.id)
            if user := connection.scalar(select(needs.c.work_id).where(needs.c.model_id == model.id)):
                raise Conflict(f"{user} still needs this model. Cancel it, or wait until it ends.")
            self.delete_within(connection, [model.id])
        self._blobs.sweep()

    def delete_within(self, connection: Connection, ids: Collection[str]) -> None:
        """Deletes models that nothing needs, in the caller's transaction. The caller then sweeps."""
        gone = models.delete().where(models.c.id.in_(ids)).returning(models.c.folder, models.c.later_folders)
        rows = connection.execute(gone).all()
        self._blobs.discard(
            connection, [each for folder, later in rows for each in (folder, *later.values())]
        )
        # Their error surfaces go with them.
        connection.execute(work.delete().where(work.c.parent_id.in_(ids)))

    @contextmanager
    def _unless_deleted(self, model: Model) -> Iterator[None]:
        """Raises `NotFound` for a file that has gone with its model, or `Changed` if it has been erased.

        A row is deleted or revised before its files go. So if it is as it was, the file has truly been lost.
        """
        try:
            yield
        except (MissingBlob, FileNotFoundError):
            with self._database.read() as connection:
                revision = connection.scalar(select(models.c.revision).where(models.c.id == model.id))
            if revision is None:
                raise NotFound(NOUN, model.id) from None
            if revision != model.revision:
                raise Changed from None
            raise
