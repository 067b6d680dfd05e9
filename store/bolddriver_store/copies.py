"""Lets data sets with the same bytes share their stored files.

Data sets of one owner that were uploaded with the same bytes are *copies* of each other. Each has rows of its
own, so it can be renamed, read in another way or deleted alone. But those rows name the same folders: one for
the upload, and one for each typed table that they have in common. A file is discarded with the last row that
names it.

There is no counter that could go wrong, only the rows. So whoever adds or deletes such a row first locks all
the copies. Otherwise a new copy could name a file that is just being discarded, or two deletions could each
leave the file to the other.
"""

import hashlib
from collections.abc import Collection
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from bolddriver_tables.options import ReadLimits, is_named_like_json

from .schema import datasets, readings

# The names of the stored files. A data set's first table shares a folder with the upload.
UPLOAD = "upload"
TABLE = "table"

RELEASE = version("bolddriver")


def checksum_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def table_digest(fingerprint: str, filename: str, limits: ReadLimits) -> str:
    """Returns a digest of all that decides which table comes of some bytes.

    `fingerprint` stands for the options. The year is in it because it settles the century of a date such as
    31/12/46, and the limits are because a file that they refuse must not get in as a copy.
    """
    parts = (fingerprint, is_named_like_json(filename), date.today().year, limits.model_dump(), RELEASE)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def lock(connection: Connection, which: ColumnElement[bool]) -> list[str]:
    """Locks the data sets that meet the condition, with their copies, and returns their uploads' folders.

    A new job, reading or copy then either has come first, and is seen by this transaction, or waits for it.
    """
    folders = select(datasets.c.folder).where(which).correlate(None)
    # Everyone locks in the same order, so that nobody deadlocks.
    all_copies = select(datasets.c.folder).where(datasets.c.folder.in_(folders)).order_by(datasets.c.seq)
    return list(connection.scalars(all_copies.with_for_update()))


def find_table(connection: Connection, upload_folder: str, digest: str) -> Row[Any] | None:
    """Returns a reading of any of these copies that has this `table_digest`."""
    same = (
        select(readings)
        .join(datasets, datasets.c.id == readings.c.dataset_id)
        .where(datasets.c.folder == upload_folder, readings.c.table_digest == digest)
    )
    return connection.execute(same.limit(1)).first()


def unused(connection: Connection, folders: Collection[str]) -> list[str]:
    """Lists what can be discarded of these folders, once some rows that named them have been deleted."""
    with_upload, with_table = (
        set(connection.scalars(select(table.c.folder).where(table.c.folder.in_(folders)).distinct()))
        for table in (datasets, readings)
    )
    return [f"{folder}/{TABLE}" if folder in with_upload else folder for folder in {*folders} - with_table]
