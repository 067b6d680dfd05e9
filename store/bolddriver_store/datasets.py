"""Uploads, kept as they came, and their readings into typed tables."""

import hashlib
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Row, exc, exists, select

from bolddriver_tables import cache
from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms, ingest
from bolddriver_tables.options import Description, ReadLimits
from bolddriver_tables.table import Cells, Table

from .blobs import Blobs
from .database import Database
from .errors import Changed, Conflict, MissingBlob, NotFound
from .ids import checked, new_id
from .paging import Listing, Window
from .records import Dataset, Reading, ReadRequest
from .schema import datasets, needs, readings
from .settings import Settings

NOUN = "data set"
UPLOAD = "upload"
TABLE = "table"

WITH_READING = select(datasets, *(column.label(f"reading.{column.name}") for column in readings.c)).join_from(
    datasets, readings, readings.c.id == datasets.c.reading_id
)


class Datasets:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs
        # Each reader is a child process that may take `max_read_memory_bytes`.
        self._readers = threading.Semaphore(2)
        self._limits = ReadLimits(
            rows=settings.max_rows,
            columns=settings.max_columns,
            unpacked_bytes=settings.max_unpacked_bytes,
            memory_bytes=settings.max_read_memory_bytes,
            seconds=settings.max_read_seconds,
        )

    def add(self, owner: int, upload: Path, *, name: str, filename: str, request: ReadRequest) -> Dataset:
        """Takes the file over. Nothing is stored unless it can be read."""
        id, reading_id, size = new_id("ds"), new_id("rd"), upload.stat().st_size
        with self._blobs.scratch() as scratch:
            description = self._ingest(upload, scratch / TABLE, filename, request)
            with (
                self._blobs.draft("datasets", {UPLOAD: upload, TABLE: scratch / TABLE}) as folder,
                self._database.write() as connection,
            ):
                connection.execute(
                    datasets.insert().values(
                        id=id,
                        owner_id=owner,
                        name=name,
                        filename=filename,
                        size=size,
                        folder=folder,
                        reading_id=reading_id,
                        created_at=self._database.now,
                    )
                )
                reading = Reading(
                    id=reading_id, dataset_id=id, request=request, description=description, folder=folder
                )
                self._insert(connection, reading)
        return self.get(owner, id)

    def get(self, owner: int, id: str) -> Dataset:
        query = WITH_READING.where(datasets.c.id == checked(id, NOUN), datasets.c.owner_id == owner)
        with self._database.read() as connection:
            if row := connection.execute(query).first():
                return _dataset(row)
        raise NotFound(NOUN, id)

    def page(self, owner: int, window: Window) -> Listing[Dataset]:
        query = WITH_READING.where(datasets.c.owner_id == owner)
        with self._database.read() as connection:
            return window.fetch(connection, query, readings.c.description, _dataset)

    def change(self, dataset: Dataset, *, name: str | None, request: ReadRequest) -> Dataset:
        """Raises `Changed` unless the data set is still read as `dataset` shows it."""
        reading = dataset.reading if request == dataset.reading.request else self.read(dataset, request)
        unchanged = (datasets.c.id == dataset.id) & (datasets.c.reading_id == dataset.reading.id)
        change = (
            datasets.update().where(unchanged).values(name=name or datasets.c.name, reading_id=reading.id)
        )
        its_readings = readings.update().where(readings.c.dataset_id == dataset.id)
        with self._database.write() as connection:
            name = connection.scalar(change.returning(datasets.c.name))
            if name is None:
                raise Changed
            if reading.id != dataset.reading.id:
                marked = its_readings.values(superseded=readings.c.id != reading.id)
                if reading.id not in connection.scalars(marked.returning(readings.c.id)).all():
                    raise Changed
        self.prune()
        return dataset.model_copy(update={"name": name, "reading": reading})

    def prune(self) -> None:
        """Deletes the typed tables that a change has superseded, once no work needs them."""
        unneeded = readings.c.superseded & ~exists().where(needs.c.reading_id == readings.c.id)
        with self._database.read() as connection:
            dataset_ids = connection.scalars(select(readings.c.dataset_id).where(unneeded).distinct()).all()
        for id in dataset_ids:
            with self._database.write() as connection:
                upload_folder = _lock(connection, id)
                gone = (
                    readings.delete()
                    .where(readings.c.dataset_id == id, unneeded)
                    .returning(readings.c.folder)
                )
                folders = connection.scalars(gone).all()
                keys = [f"{folder}/{TABLE}" if folder == upload_folder else folder for folder in folders]
                self._blobs.discard(connection, keys)
            self._blobs.sweep()

    def delete(self, dataset: Dataset) -> None:
        with self._database.write(frees_room=True) as connection:
            upload_folder = _lock(connection, dataset.id)
            if user := connection.scalar(select(needs.c.work_id).where(needs.c.dataset_id == dataset.id)):
                raise Conflict(f"{user} still needs this data set. Cancel it, or wait until it ends.")
            its_readings = readings.delete().where(readings.c.dataset_id == dataset.id)
            folders = connection.scalars(its_readings.returning(readings.c.folder))
            self._blobs.discard(connection, {upload_folder, *folders})
            connection.execute(datasets.delete().where(datasets.c.id == dataset.id))
        self._blobs.sweep()

    def reading(self, id: str) -> Reading:
        with self._database.read() as connection:
            row = connection.execute(readings.select().where(readings.c.id == id)).one()
        return Reading.model_validate(row, from_attributes=True)

    def table(self, reading: Reading) -> Path:
        """The file that `bolddriver_tables.cache` loads."""
        with self._unless_deleted(reading):
            return self._blobs.path(f"{reading.folder}/{TABLE}")

    def column(self, reading: Reading, name: str) -> Cells:
        with self._unless_deleted(reading):
            return cache.load(self.table(reading), [name])[name]

    def batches(self, reading: Reading, columns: Collection[str], rows: int) -> Iterator[Table]:
        with self._unless_deleted(reading):
            yield from cache.load_batches(self.table(reading), columns, rows)

    def rows(self, reading: Reading, columns: Collection[str], rows: NDArray[np.intp]) -> Table:
        with self._unless_deleted(reading):
            return cache.load_rows(self.table(reading), columns, rows)

    def read_like(self, dataset: Dataset, like: Description, columns: Collection[str]) -> Reading:
        """A reading in which these columns mean what they meant in another table."""
        if conforms(dataset.reading.description, like, list(columns)):
            return dataset.reading
        options = dataset.reading.request.options
        types = {name: type for name, type in options.types.items() if name not in columns}
        return self.read(
            dataset, ReadRequest.following(like, set(columns), options.model_copy(update={"types": types}))
        )

    def read(self, dataset: Dataset, request: ReadRequest) -> Reading:
        """Reads the upload again, unless it has been read in this way before."""
        earlier = readings.select().where(
            readings.c.dataset_id == dataset.id,
            readings.c.fingerprint == _fingerprint(request),
            ~readings.c.superseded,
        )
        with self._database.read() as connection:
            if row := connection.execute(earlier).first():
                return Reading.model_validate(row, from_attributes=True)
        with self._blobs.scratch() as scratch:
            with self._unless_deleted(dataset.reading):
                upload = self._blobs.path(f"{dataset.folder}/{UPLOAD}")
                description = self._ingest(upload, scratch / TABLE, dataset.filename, request)
            with (
                self._blobs.draft("datasets", {TABLE: scratch / TABLE}) as folder,
                self._database.write() as connection,
            ):
                reading = Reading(
                    id=new_id("rd"),
                    dataset_id=dataset.id,
                    request=request,
                    description=description,
                    folder=folder,
                )
                self._insert(connection, reading)
        return reading

    @contextmanager
    def _unless_deleted(self, reading: Reading) -> Iterator[None]:
        """A file that has gone with its row is no fault of the storage's, nor of the table's."""
        try:
            yield
        except (MissingBlob, OSError, TableError):
            with self._database.read() as connection:
                if connection.scalar(select(readings.c.id).where(readings.c.id == reading.id)) is None:
                    raise Changed from None
            raise

    def _ingest(self, upload: Path, table: Path, filename: str, request: ReadRequest) -> Description:
        with self._readers:
            return ingest(
                upload,
                table,
                filename=filename,
                options=request.options,
                limits=self._limits,
                like=request.like,
            )

    def _insert(self, connection: Connection, reading: Reading) -> None:
        row = reading.model_dump(mode="json") | {"fingerprint": _fingerprint(reading.request)}
        try:
            connection.execute(readings.insert(), row)
        except exc.IntegrityError:
            raise Changed from None
        self._blobs.keep(connection, reading.folder)


def _lock(connection: Connection, id: str) -> str | None:
    """A new job or reading then either came first, and is seen, or fails. Gives the upload's folder."""
    return connection.scalar(select(datasets.c.folder).where(datasets.c.id == id).with_for_update())


def _fingerprint(request: ReadRequest) -> str:
    return hashlib.sha256(request.model_dump_json().encode()).hexdigest()


def _dataset(row: Row[*tuple[Any, ...]]) -> Dataset:
    values = row._asdict()
    reading = {name: values[f"reading.{name}"] for name in Reading.model_fields}
    return Dataset.model_validate(values | {"reading": reading})
