"""Telling that a disk is full, and keeping enough room on it to delete things.

People free a full disk by deleting data sets and models. But SQLite writes to its log before it deletes a
row, so on a full disk it could delete nothing. `Reserve` prevents that with a file of filler beside the
database, which is cut short for as long as such a transaction takes.
"""

import errno
import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .settings import MiB

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
"""The error numbers of a full disk, a used-up quota and a file that is past the system's limit."""
FULL_BELOW_BYTES = MiB
RESERVE_BYTES = 16 * MiB
"""Half of the reserve is lent at a time. That is twice the size limit of SQLite's log in `database.py`."""


def is_full(folder: Path) -> bool:
    """Tells whether the disk that holds this folder has next to no room left."""
    return shutil.disk_usage(folder).free < FULL_BELOW_BYTES


class Reserve:
    """A file of filler, whose room can be lent to SQLite. A lock on it makes processes take turns."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @property
    def is_needed(self) -> bool:
        """Tells whether the disk is so full that a write needs the reserve's room."""
        return is_full(self._file.parent)

    def fill(self) -> None:
        """Brings the file to its full size, as far as the disk has room."""
        if not (self._file.exists() and self._file.stat().st_size >= RESERVE_BYTES):
            with self._locked() as file:
                _fill(file)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Frees half of the file's room for the block, and then refills it before an upload can take that.

        Whatever filled the disk may still be writing, and may get to the room before SQLite does. The other
        half then remains for the next try.
        """
        with self._locked() as file:
            file.truncate(file.seek(0, os.SEEK_END) // 2)
            try:
                yield
            finally:
                _fill(file)

    @contextmanager
    def _locked(self) -> Iterator[BinaryIO]:
        with self._file.open("ab", buffering=0) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file


def _fill(file: BinaryIO) -> None:
    """Appends bytes until the reserve or the disk is full.

    They are random, because zeros would take no room on a disk that compresses.
    """
    noise = os.urandom(MiB)
    with suppress(OSError):
        while missing := max(0, RESERVE_BYTES - file.seek(0, os.SEEK_END)):
            file.write(noise[:missing])
