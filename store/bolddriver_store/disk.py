"""Room on this machine's disks."""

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
FULL_BELOW_BYTES = MiB
RESERVE_BYTES = 8 * MiB


def is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < FULL_BELOW_BYTES


class Reserve:
    """A file that holds room for SQLite, which has to write before it can delete."""

    def __init__(self, file: Path) -> None:
        self._file = file

    @property
    def is_needed(self) -> bool:
        return is_full(self._file.parent)

    def fill(self) -> None:
        if not (self._file.exists() and self._file.stat().st_size >= RESERVE_BYTES):
            with self._locked() as file:
                _fill(file)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Frees the room for the block. It is taken back at once, or an upload would use it up."""
        with self._locked() as file:
            file.truncate(0)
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
    """As far as there is room. Zeros would take none on a disk that compresses."""
    noise = os.urandom(MiB)
    with suppress(OSError):
        while missing := max(0, RESERVE_BYTES - file.seek(0, os.SEEK_END)):
            file.write(noise[:missing])
