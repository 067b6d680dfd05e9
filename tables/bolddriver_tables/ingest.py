"""Reading an uploaded file in a child process, so that no file can exhaust or crash the caller."""

from collections.abc import Iterable
from pathlib import Path

from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.options import Description, Notation, ReadLimits, ReadOptions
from bolddriver_tables.parser_process import parse


def ingest(
    source: Path,
    cache: Path,
    *,
    filename: str,
    options: ReadOptions,
    limits: ReadLimits,
    like: Description | None = None,
) -> Description:
    """Read `source` and write its typed columns to `cache`, which is left only on success.

    With `like`, columns get the types that they had in that earlier file, and its notations settle what
    this one leaves open. Raises `TableError`, `TableTooLarge`, or `OSError` when the disk is at fault.
    """
    request = {
        "source": str(source.absolute()),
        "cache": str(cache.absolute()),
        "filename": filename,
        "options": options.model_dump(),
        "limits": limits.model_dump(),
        "like": like and like.model_dump(),
    }
    try:
        match parse(request, limits):
            case {"description": description}:
                return Description(**description)
            case {"too_large": refusal}:
                raise TableTooLarge(**refusal)
            case {"refused": refusal}:
                raise TableError(**refusal)
            case {"os_error": reason}:
                raise OSError(*reason)
        raise TableError("The file could not be read as a table. It may be damaged.")
    except BaseException:
        cache.unlink(missing_ok=True)
        raise


def conforms(description: Description, like: Description, columns: Iterable[str]) -> bool:
    """Whether reading the file again `like` the other would surely leave these columns as they are."""
    ours = {column.name: column for column in description.columns}
    theirs = {column.name: column for column in like.columns}
    plain = Notation()

    def agrees(name: str) -> bool:
        if name not in ours or name not in theirs:
            return name in ours
        if (ours[name].type, ours[name].shape) != (theirs[name].type, theirs[name].shape):
            return False
        own = description.notations.get(name, plain)
        earlier = like.notations.get(name, plain)
        if None in (own.decimal, earlier.decimal):
            own = own.model_copy(update={"decimal": earlier.decimal})
        return own == earlier

    return all(map(agrees, columns))
