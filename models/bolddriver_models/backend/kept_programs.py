"""Looks after the folder in which XLA keeps compiled programs for all the workers of a machine.

Compiling a program takes seconds, and reading it back takes a fraction of that. The backend writes and reads
the files by itself, and finds each by a digest of the program, so a change to our code never gets a wrong
one. It leaves three things to us:

- It does not tell processors and library versions apart. So each setup has a subfolder of its own.
- It never deletes. So `check` keeps only the newest files.
- It trusts what it reads. A file with flipped bytes would be run as machine code, and after one that cannot
  be parsed TensorFlow refuses that program for as long as the process lives. So each file gets a checksum as
  soon as it is written, and `check` deletes those that no longer match. They are then compiled again.

Before XLA can look for a program, Python must have traced it into a graph, which is slow too. So the folder
also holds those graphs (see `recall`). Nothing but our code tells what a graph will be, so a digest of that
code is a part of each one's name.
"""

import errno
import gzip
import hashlib
import logging
import os
import pickle
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import psutil

T = TypeVar("T")

log = logging.getLogger(__name__)

MOST_BYTES = 256 * 2**20
CHECKSUM_SUFFIX = ".sha256"

_folder: Path | None = None
_code_digest = b""
_folder_changed_at: int | None = None
"""When the folder had last gained or lost a file, as of the last check."""
_verified: set[tuple[Path, int]] = set()
"""Files that matched their checksums, each with its time of last change. They need not be read again."""


class UnusablePrograms(BaseException):
    """The kept programs stop this process from training. A new process can train, with or without them.

    Like `SystemExit` it is no `Exception`, so that nothing on the way takes it for a fault of the job.
    """


def keep_in(root: Path, setup: object) -> Path | None:
    """Give the subfolder of `root` for the backend's programs, or None if it cannot be used.

    The `repr` of `setup` names the backend's version and whatever else of its own shapes the machine code.
    """
    global _folder, _code_digest
    # It is taken at the start, since an upgrade may replace the files under a process that is running.
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    _code_digest = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).digest()
    flags = [flag for flag in os.getenv("XLA_FLAGS", "").split() if not flag.startswith("--xla_dump")]
    # The time of booting stands for the processor, the card and its driver.
    description = repr((setup, flags, psutil.boot_time()))
    _folder = root / hashlib.sha256(description.encode()).hexdigest()[:16]
    try:
        _repair(_folder)
        tempfile.TemporaryFile(dir=_folder).close()
    except OSError as error:
        log.warning("Compiled programs will not be kept: %s", error)
        _folder = None
    return _folder


def recall(key: str, trace: Callable[[], T]) -> T:
    """Give what `trace` gave any process for this key and the same code, or else call it and keep the result.

    The key must tell all else that the result depends on.
    """
    if not _folder:
        return trace()
    file = _folder / f"{hashlib.sha256(_code_digest + key.encode()).hexdigest()}.graph"
    # The checksum within a gzip file also catches one that another worker is still writing.
    with suppress(OSError, EOFError, zlib.error):
        return pickle.loads(gzip.decompress(file.read_bytes()))
    traced = trace()
    with suppress(OSError):  # The job does not need the file.
        _delete(_checksum_of(file))
        file.write_bytes(gzip.compress(pickle.dumps(traced), compresslevel=1, mtime=0))
    return traced


def check() -> None:
    """Delete damaged programs and the oldest ones, and give each new one a checksum. Call it before a job."""
    global _folder_changed_at
    if _folder:
        # What cannot be repaired matters only if a call then fails, which `guarded` deals with.
        with suppress(OSError):
            _repair(_folder)
        _folder_changed_at = _changed_at(_folder)


def guarded(call: Callable[[], T]) -> T:
    """Run a call that may read or write a kept program.

    TensorFlow fails the call if it cannot write the program, as on a full disk. The folder is then emptied,
    and the call has a second try. An error that does not name the folder is passed on, and deletes nothing.
    """
    try:
        result = call()
    except Exception as error:
        if not _folder or _folder.name not in str(error):
            raise
        result = _retry_with_empty_folder(call, _folder)
    if _folder and _changed_at(_folder) != _folder_changed_at:
        check()
    return result


def _retry_with_empty_folder(call: Callable[[], T], folder: Path) -> T:
    shutil.rmtree(folder.parent, ignore_errors=True)
    check()
    try:
        return call()
    except Exception as error:
        if os.strerror(errno.ENOSPC) in str(error):
            raise OSError(errno.ENOSPC, str(error)) from error
        if folder.name in str(error):
            raise UnusablePrograms(str(error)) from error
        raise


def _repair(folder: Path) -> None:
    for each in (folder.parent, folder):
        if not each.is_dir():
            each.unlink(missing_ok=True)
            each.mkdir(parents=True, exist_ok=True)
    room = MOST_BYTES
    programs = [file for file in folder.parent.glob("*/*") if file.suffix != CHECKSUM_SUFFIX]
    for file in sorted(programs, key=_changed_at, reverse=True):
        with suppress(FileNotFoundError):  # Another worker has just deleted it.
            room -= file.lstat().st_size
            if room < 0 or (file.parent == folder and not _is_intact(file)):
                _delete(file)
                _delete(_checksum_of(file))


def _is_intact(file: Path) -> bool:
    """Tell whether a file matches its checksum. One that has none is new, and gets it now."""
    checksum = _checksum_of(file)
    try:
        version = file, file.stat().st_ctime_ns
        if version in _verified:
            return True
        digest = hashlib.sha256(file.read_bytes()).hexdigest().encode()
        if not checksum.exists():
            checksum.write_bytes(digest)
        if checksum.read_bytes() != digest:
            return False
    except OSError:
        return False
    _verified.add(version)
    return True


def _checksum_of(file: Path) -> Path:
    return file.with_name(file.name + CHECKSUM_SUFFIX)


def _delete(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)


def _changed_at(path: Path) -> int:
    """Give the time at which a file was last written, or 0 if it is gone."""
    try:
        return path.lstat().st_mtime_ns
    except OSError:
        return 0
