"""Packs a table that is in several files, a folder or a list of them, into one zip archive to upload.

The files go as they are, so the client needs no library that reads them, and no cell changes. The service
joins them in the archive's order. Their folders go along, since one such as `year=2024` stands for a column.
"""

import os
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any

from .errors import BolddriverError

ALL_MEMBERS = "*"
"""The value of the reading option `member` that makes the service join the files."""
TABLE_SUFFIX = re.compile(r"\.(?:[ct]sv|parquet|pq|feather|arrow|jsonl?|xlsx)(?:\.\w+)?\Z", re.IGNORECASE)
LOGS_OF_VERSIONS = ("_delta_log", ".hoodie")
"""Delta Lake and Hudi keep outdated files beside the current ones, and only these logs tell them apart."""


def is_in_parts(table: Any) -> bool:
    """Tells whether a table is a folder or a list of paths. A list of other strings is a column of texts."""
    if isinstance(table, str | os.PathLike):
        return Path(table).expanduser().is_dir()
    if not (isinstance(table, list | tuple) and table and isinstance(table[0], str | os.PathLike)):
        return False
    first = table[0]
    if not isinstance(first, str) or TABLE_SUFFIX.search(first):
        return True
    return all(isinstance(each, str | os.PathLike) for each in table) and all(map(os.path.exists, table))


def paths_of(table: Any) -> list[Path]:
    """Gives the files or folders that a table is given by, and none for a table in memory."""
    given = [table] if isinstance(table, str | os.PathLike) else table if is_in_parts(table) else []
    # Links are not resolved, since that would lose the folders that the person has put them in.
    return [Path(os.path.normpath(Path(each).expanduser().absolute())) for each in given]


def pack_parts(table: Any, file: IO[bytes]) -> str:
    """Writes the parts to the file as a zip archive, and gives a name for the table."""
    is_folder = isinstance(table, str | os.PathLike)
    given = paths_of(table)
    root = given[0] if is_folder else Path(os.path.commonpath([path.parent for path in given]))
    # Listed files keep the partitions that they all share.
    while not is_folder and "=" in root.name:
        root = root.parent
    listed = (path for path in given if is_folder or not _is_marker(path))
    paths = [part for path in listed for part in _files_in(path)]
    if not paths:
        raise BolddriverError(f"There are no files of a table in {root}.")
    if twice := [path for path, times in Counter(paths).items() if times > 1]:
        raise BolddriverError(f"{twice[0]} is given twice, which would double its rows.")
    with zipfile.ZipFile(file, "w") as archive:
        for path in paths:
            # The service passes over hidden folders, but the person has asked for what is in these.
            name = re.sub(r"(^|/)[._]+(?=[^/=]*/)", r"\1-", path.relative_to(root).as_posix())
            with path.open("rb") as part, archive.open(name, "w", force_zip64=True) as member:
                copyfileobj(part, member)
    return root.name or "parts"


def _files_in(path: Path) -> Iterator[Path]:
    """Yields a file itself, or the files anywhere below a folder in their natural order."""
    if not path.is_dir():
        yield path
        return
    if any((path / log).is_dir() for log in LOGS_OF_VERSIONS):
        raise BolddriverError(
            f"{path} is a Delta Lake or Hudi table, whose files may hold outdated rows. "
            "Load it with its own library, and give that table."
        )
    for entry in sorted(path.iterdir(), key=_natural_order):
        if not _is_marker(entry):
            yield from _files_in(entry)


def _is_marker(path: Path) -> bool:
    """Tells whether a file or folder is hidden, or is a writer's note such as `_SUCCESS` or a checksum."""
    name = path.name
    return name.startswith(".") or name.endswith(".crc") or (name.startswith("_") and "=" not in name)


def _natural_order(path: Path) -> tuple[list[Any], str]:
    """Gives a sorting key by which `part-2` comes before `part-10`."""
    pieces = re.split(r"([0-9]+)", path.name)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], path.name
