"""Data sets: uploaded files, kept exactly as they came, and the typed tables that are parsed from them.

One file can be parsed in several ways, with other options or column types. Each way is a *reading*, which has
a row, a description of the columns and a stored table. A reading never changes, so a job that refers to one
trains on the very table that its spec was checked against.

A data set points at its current reading. It gets others in two ways:

- Its owner changes its options or types. The new reading becomes the current one. All others are marked as
  superseded, and are deleted once no unfinished work needs them.
- A model is to predict on it, and needs its columns read as the training table's were. That reading is kept
  beside the current one, for the next such request.

Data sets with the same bytes share their files, as `copies.py` explains.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Row, exists, or_, select

from bolddriver_answers.models import TrainingFile
from bolddriver_tables import cache
from bolddriver_tables.errors import TableError
from bolddriver_tables.ingest import conforms, extract_written, ingest
from bolddriver_tables.matching import loose_name
from bolddriver_tables.options import Description, ReadLimits
from bolddriver_tables.table import Cells, Table
from bolddriver_tables.written.extent import Extent

from . import catalog, copies
from .blobs import Blobs
from .copies import TABLE, UPLOAD
from .database import Database
from .errors import Changed, Conflict, MissingBlob, NotFound
from .ids import checked, new_id
from .paging import Listing, Window
from .records import Dataset, Reading, ReadRequest
from .schema import datasets, needs, readings
from .settings import Settings
from .turns import take_turn

if TYPE_CHECKING:
    from bolddriver_tables.written.column import WrittenColumn

NOUN = "data set"

Values = dict[str, Any]
"""Some of the values of a row, by column."""

WITH_READING = select(datasets, *(column.label(f"reading.{column.name}") for column in readings.c)).join_from(
    datasets, readings, readings.c.id == datasets.c.reading_id
)


class Datasets:
    """Stores, parses, reads and deletes data sets."""

    def __init__(self, settings: Settings, database: Database, blobs: Blobs) -> None:
        self._database = database
        self._blobs = blobs
        # Only two files are parsed at once, since each takes a process of up to `max_read_memory_bytes`.
        self._readers = threading.Semaphore(2)
        self._limits = ReadLimits(
            rows=settings.max_rows,
            columns=settings.max_columns,
            unpacked_bytes=settings.max_unpacked_bytes,
            memory_bytes=settings.max_read_memory_bytes,
            seconds=settings.max_read_seconds,
        )

    def add(
        self,
        owner: int,
        upload: Path,
        *,
        name: str,
        filename: str,
        request: ReadRequest,
        key_id: str | None = None,
    ) -> Dataset:
        """Parses an uploaded file and stores it, which may move it. If parsing fails, nothing is kept.

        What the owner has stored already is not stored again. A file that was read in the same way before is
        not even parsed. A limited key, whose id is `key_id`, shares files only among its own uploads. A quick
        answer would otherwise tell it that someone else has uploaded those bytes.
        """
        id, checksum = new_id("ds"), copies.checksum_of(upload)
        row = {
            "id": id,
            "owner_id": owner,
            "name": name,
            "filename": filename,
            "size": upload.stat().st_size,
            "sha256": checksum,
            "key_id": key_id,
            "created_at": self._database.now,
        }
        reading = self._reading_row(id, filename, request)
        is_copy = (
            (datasets.c.owner_id == owner) & (datasets.c.key_id == key_id) & (datasets.c.sha256 == checksum)
        )
        self._stop_sharing_lost_files(is_copy)

        def insert(parsed: Values | None) -> bool:
            """Adds the rows. Without a `parsed` table it can do so only if a copy has that, and says if."""
            with self._database.write() as connection:
                # Two first uploads of the same bytes have no copy to lock.
                take_turn(connection, owner)
                shared = next(iter(copies.lock(connection, is_copy)), None)
                table = self._choose_table(connection, shared, reading, parsed)
                if table is None:
                    return False
                if shared and table is parsed:
                    self._blobs.discard(connection, [f"{table['folder']}/{UPLOAD}"])
                own = {"folder": shared or table["folder"], "reading_id": reading["id"]}
                connection.execute(datasets.insert().values(row | own))
                connection.execute(readings.insert(), reading | table)
            return True

        if not insert(None):
            with self._blobs.scratch() as scratch:
                with self._blobs.preparing(upload, scratch / TABLE):
                    description = self._ingest(upload, scratch / TABLE, filename, request)
                with self._draft({UPLOAD: upload, TABLE: scratch / TABLE}, description) as parsed:
                    insert(parsed)
        return self.get(owner, id)

    def get(self, owner: int, id: str) -> Dataset:
        """Returns the owner's data set of this id, with its current reading, or raises `NotFound`."""
        query = WITH_READING.where(datasets.c.id == checked(id, NOUN), datasets.c.owner_id == owner)
        with self._database.read() as connection:
            if row := connection.execute(query).first():
                return _dataset(row)
        raise NotFound(NOUN, id)

    def get_or_copy(self, owner: int, id: str, file: TrainingFile | None, key_id: str | None) -> Dataset:
        """Does as `get`, but for a data set that is not here, gives the newest upload of the same file.

        It looks among the team's uploads, and those that belong to the key `key_id`.
        """
        if file:
            is_visible = datasets.c.key_id.is_(None) | (datasets.c.key_id == key_id)
            is_copy = (datasets.c.sha256 == file.sha256) & is_visible
            query = select(datasets.c.id).where(datasets.c.owner_id == owner, (datasets.c.id == id) | is_copy)
            best = query.order_by((datasets.c.id == id).desc(), datasets.c.seq.desc()).limit(1)
            with self._database.read() as connection:
                id = connection.scalar(best) or id
        return self.get(owner, id)

    def page(
        self, owner: int, window: Window, key_ids: Collection[str | None] = (None,), sha256: str | None = None
    ) -> Listing[Dataset]:
        """Lists the uploads of these keys, or with `sha256` only those of one file.

        Among the keys, `None` stands for the team's own data sets.
        """
        listed = or_(*(datasets.c.key_id == key_id for key_id in key_ids))
        query = WITH_READING.where(datasets.c.owner_id == owner, listed)
        if sha256:
            query = query.where(datasets.c.sha256 == sha256)
        with self._database.read() as connection:
            return window.fetch(connection, query, readings.c.description, _dataset)

    def change(self, dataset: Dataset, *, name: str | None, request: ReadRequest) -> Dataset:
        """Renames a data set, and makes the reading that `request` describes its current one.

        It raises `Changed` if another request has changed its reading, or deleted it, since `dataset` was
        read.
        """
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
            if name != dataset.name:
                catalog.note_dataset_name(connection, dataset.id, name)
            if reading.id != dataset.reading.id:
                marked = its_readings.values(superseded=readings.c.id != reading.id)
                # A reading that was reused may have been superseded and pruned meanwhile.
                if reading.id not in connection.scalars(marked.returning(readings.c.id)).all():
                    raise Changed
        self.prune()
        return dataset.model_copy(update={"name": name, "reading": reading})

    def prune(self) -> None:
        """Deletes the superseded readings that no unfinished work needs any more."""
        unneeded = readings.c.superseded & ~exists().where(needs.c.reading_id == readings.c.id)
        with self._database.read() as connection:
            dataset_ids = connection.scalars(select(readings.c.dataset_id).where(unneeded).distinct()).all()
        for id in dataset_ids:
            with self._database.write() as connection:
                copies.lock(connection, datasets.c.id == id)
                gone = readings.delete().where(readings.c.dataset_id == id, unneeded)
                folders = connection.scalars(gone.returning(readings.c.folder)).all()
                self._blobs.discard(connection, copies.unused(connection, folders))
            self._blobs.sweep()

    def delete(self, dataset: Dataset) -> None:
        """Deletes a data set with all its readings. It raises `Conflict` if unfinished work needs it."""
        with self._database.write(frees_room=True) as connection:
            self.delete_within(connection, [dataset.id])
        self._blobs.sweep()

    def delete_within(self, connection: Connection, ids: Collection[str]) -> None:
        """Does as `delete` for several data sets, in the caller's transaction. The caller then sweeps."""
        copies.lock(connection, datasets.c.id.in_(ids))
        if user := connection.scalar(select(needs.c.work_id).where(needs.c.dataset_id.in_(ids))):
            raise Conflict(f"{user} still needs this data set. Cancel it, or wait until it ends.")
        its_readings = readings.delete().where(readings.c.dataset_id.in_(ids)).returning(readings.c.folder)
        folders = set(connection.scalars(its_readings))
        gone = datasets.delete().where(datasets.c.id.in_(ids)).returning(datasets.c.folder)
        folders.update(connection.scalars(gone))
        self._blobs.discard(connection, copies.unused(connection, folders))

    def note_comparison(self, owner: int, id: str) -> None:
        """Records that a promotion compares models on this data set, which `pruning.py` counts as a use."""
        this = (datasets.c.id == checked(id, NOUN)) & (datasets.c.owner_id == owner)
        with self._database.write() as connection:
            take_turn(connection, owner)
            connection.execute(datasets.update().where(this).values(compared_at=self._database.now))

    def reading(self, id: str) -> Reading:
        """Returns a reading that unfinished work needs. Its owner was checked when that work was posted."""
        with self._database.read() as connection:
            row = connection.execute(readings.select().where(readings.c.id == id)).one()
        return Reading.model_validate(row, from_attributes=True)

    def file_of(self, reading: Reading) -> TrainingFile:
        """Describes the upload that a reading was parsed from, for a model's card."""
        with self._database.read() as connection:
            row = connection.execute(datasets.select().where(datasets.c.id == reading.dataset_id)).first()
        if row is None:
            raise NotFound(NOUN, reading.dataset_id)
        with self._unless_deleted(reading):
            checksum = row.sha256 or copies.checksum_of(self._blobs.path(f"{row.folder}/{UPLOAD}"))
        return TrainingFile(name=row.filename, size=row.size, rows=reading.description.rows, sha256=checksum)

    def table_id(self, reading: Reading) -> str:
        """Identifies a table by its file's checksum, its archive member and its sheet.

        The same table gets the same id in every upload of that file.
        """
        place = (reading.request.options.member, reading.description.layout.sheet)
        return json.dumps([self.file_of(reading).sha256, *place])

    def table(self, reading: Reading) -> Path:
        """Returns the reading's table as a file on this machine, which `bolddriver_tables.cache` loads."""
        with self._unless_deleted(reading):
            return self._blobs.path(f"{reading.folder}/{TABLE}")

    def column(self, reading: Reading, name: str) -> Cells:
        """Loads one column of a reading."""
        with self._unless_deleted(reading):
            return cache.load(self.table(reading), [name])[name]

    def batches(self, reading: Reading, columns: Collection[str], rows: int) -> Iterator[Table]:
        """Loads some columns of a reading, `rows` rows at a time."""
        with self._unless_deleted(reading):
            yield from cache.load_batches(self.table(reading), columns, rows)

    def rows(self, reading: Reading, columns: Collection[str], rows: NDArray[np.intp]) -> Table:
        """Loads some columns of the rows at these positions."""
        with self._unless_deleted(reading):
            return cache.load_rows(self.table(reading), columns, rows)

    def read_like(self, dataset: Dataset, like: Description, columns: Collection[str]) -> Reading:
        """Returns a reading in which these columns are read as they were in the table that `like` describes.

        For example, postal codes that were categories in training must be so again, even if this file's look
        like numbers. The current reading is returned if it already fits.
        """
        if conforms(dataset.reading.description, like, list(columns)):
            return dataset.reading
        options = dataset.reading.request.options
        forms = set(map(loose_name, columns))
        types = {name: type for name, type in options.types.items() if loose_name(name) not in forms}
        return self.read(
            dataset, ReadRequest.following(like, set(columns), options.model_copy(update={"types": types}))
        )

    def written(
        self, dataset: Dataset, reading: Reading, find: Callable[[Reading], Sequence[int]]
    ) -> tuple[Reading, list["WrittenColumn"]]:
        """Returns some columns as the upload wrote them, and a reading that has the very same rows.

        `find` gives the columns' positions in a reading. The reading is the given one, unless an earlier
        release made that, and its reader took other lines for the table than today's does.
        """
        # Only this needs PyArrow, which is slow to import.
        from bolddriver_tables.written.column import load

        with self._blobs.scratch() as scratch, self._unless_deleted(reading):
            upload = self._blobs.path(f"{dataset.folder}/{UPLOAD}")
            extent = self._extract(upload, dataset.filename, reading, find(reading), scratch / TABLE)
            description = reading.description
            if extent != Extent.of(description.rows, len(description.columns), description.findings):
                reading = self.read(dataset, reading.request, extent)
                self._extract(upload, dataset.filename, reading, find(reading), scratch / TABLE)
            return reading, load(scratch / TABLE)

    def read(self, dataset: Dataset, request: ReadRequest, extent: Extent | None = None) -> Reading:
        """Returns the reading that `request` describes, and parses the upload only if there is none yet.

        With an `extent`, an earlier reading counts only if it was made for that same extent.
        """
        reading = self._reading_row(dataset.id, dataset.filename, request, extent)
        earlier = readings.select().where(
            readings.c.dataset_id == dataset.id,
            readings.c.fingerprint == reading["fingerprint"],
            ~readings.c.superseded,
        )
        with self._database.read() as connection:
            if row := connection.execute(earlier).first():
                return Reading.model_validate(row, from_attributes=True)
        self._stop_sharing_lost_files(datasets.c.folder == dataset.folder)

        def insert(parsed: Values | None) -> Values | None:
            """Adds the row, and returns its values. Without a `parsed` table it needs a copy to have that."""
            with self._database.write() as connection:
                copies.lock(connection, datasets.c.folder == dataset.folder)
                if not connection.scalar(select(datasets.c.seq).where(datasets.c.id == dataset.id)):
                    raise Changed
                table = self._choose_table(connection, dataset.folder, reading, parsed)
                if table:
                    connection.execute(readings.insert(), reading | table)
            return table and reading | table

        if (inserted := insert(None)) is None:
            with self._blobs.scratch() as scratch:
                with self._unless_deleted(dataset.reading):
                    upload = self._blobs.path(f"{dataset.folder}/{UPLOAD}")
                    description = self._ingest(upload, scratch / TABLE, dataset.filename, request)
                with self._draft({TABLE: scratch / TABLE}, description) as parsed:
                    inserted = insert(parsed)
        return Reading.model_validate(inserted)

    def read_unstored(self, upload: Path, table: Path, filename: str, request: ReadRequest) -> Reading:
        """Parses a file into the file `table`, and stores neither. The reading belongs to no data set."""
        description = self._ingest(upload, table, filename, request)
        return Reading(id="", dataset_id="", folder="", request=request, description=description)

    def written_unstored(
        self, upload: Path, filename: str, reading: Reading, positions: Sequence[int]
    ) -> list["WrittenColumn"]:
        """Returns some columns as a file wrote them. `reading` is what `read_unstored` gave for it."""
        from bolddriver_tables.written.column import load

        with self._blobs.scratch() as scratch:
            self._extract(upload, filename, reading, positions, scratch / TABLE)
            return load(scratch / TABLE)

    @contextmanager
    def _unless_deleted(self, reading: Reading) -> Iterator[None]:
        """Raises `Changed` in place of an error about a file, if its reading has been deleted meanwhile.

        Such an error would wrongly blame the storage or the table.
        """
        try:
            yield
        except (MissingBlob, OSError, TableError):
            with self._database.read() as connection:
                if connection.scalar(select(readings.c.id).where(readings.c.id == reading.id)) is None:
                    raise Changed from None
            raise

    def _ingest(self, upload: Path, table: Path, filename: str, request: ReadRequest) -> Description:
        """Parses the upload into the file `table`, and describes its columns."""
        with self._readers:
            return ingest(
                upload,
                table,
                filename=filename,
                options=request.options,
                limits=self._limits,
                like=request.like,
            )

    def _extract(
        self, upload: Path, filename: str, reading: Reading, positions: Sequence[int], target: Path
    ) -> Extent:
        """Parses the upload as it was for this reading, and saves some columns as written to `target`."""
        with self._readers:
            return extract_written(
                upload,
                target,
                reading.description,
                positions,
                filename=filename,
                options=reading.request.options,
                limits=self._limits,
                like=reading.request.like,
            )

    def _reading_row(
        self, dataset_id: str, filename: str, request: ReadRequest, extent: Extent | None = None
    ) -> Values:
        """Gives the values of a new reading's row, but for those that describe its table."""
        fingerprint = _fingerprint(request, extent)
        return {
            "id": new_id("rd"),
            "dataset_id": dataset_id,
            "request": request.model_dump(mode="json"),
            "fingerprint": fingerprint,
            "table_digest": copies.table_digest(fingerprint, filename, self._limits),
        }

    @contextmanager
    def _draft(self, files: dict[str, Path], description: Description) -> Iterator[Values]:
        """Writes a folder with a new table, and gives the block the values that describe that table."""
        size = files[TABLE].stat().st_size
        with self._blobs.draft("datasets", files) as folder:
            yield {"folder": folder, "description": description.model_dump(mode="json"), "table_size": size}

    def _choose_table(
        self, connection: Connection, upload_folder: str | None, reading: Values, parsed: Values | None
    ) -> Values | None:
        """Gives a new reading the equal table of a copy, or else the draft `parsed`, if there is either.

        The copies in `upload_folder` must be locked. A draft that is not needed after all is discarded.
        """
        if parsed:
            self._blobs.keep(connection, parsed["folder"])
        equal = upload_folder and copies.find_table(connection, upload_folder, reading["table_digest"])
        if not equal:
            return parsed
        if parsed:
            self._blobs.discard(connection, [parsed["folder"]])
        return {"folder": equal.folder, "description": equal.description, "table_size": equal.table_size}

    def _stop_sharing_lost_files(self, which: ColumnElement[bool]) -> None:
        """Takes the digests from these data sets and their readings where the storage has lost the file.

        Uploading a file again is how people mend such a loss, so the new data set must not share it.
        """
        uploads = select(datasets.c.folder).where(which, datasets.c.sha256.is_not(None))
        tables = select(readings.c.folder).join_from(
            readings, datasets, readings.c.dataset_id == datasets.c.id
        )
        tables = tables.where(which, readings.c.table_digest.is_not(None))
        for query, name, digest in (
            (uploads, UPLOAD, datasets.c.sha256),
            (tables, TABLE, readings.c.table_digest),
        ):
            with self._database.read() as connection:
                folders = connection.scalars(query.distinct()).all()
            for folder in folders:
                if not self._blobs.has(f"{folder}/{name}"):
                    with self._database.write() as connection:
                        copies.lock(connection, which)
                        lost = digest.table.update().where(digest.table.c.folder == folder)
                        connection.execute(lost.values({digest: None}))


def _fingerprint(request: ReadRequest, extent: Extent | None = None) -> str:
    """Returns a digest by which an earlier reading of the same request is found."""
    asked = request.model_dump_json() + (extent.model_dump_json() if extent else "")
    return hashlib.sha256(asked.encode()).hexdigest()


def _dataset(row: Row[*tuple[Any, ...]]) -> Dataset:
    """Makes a `Dataset` of a row of `WITH_READING`."""
    values = row._asdict()
    reading = {name: values[f"reading.{name}"] for name in Reading.model_fields}
    return Dataset.model_validate(values | {"reading": reading})
