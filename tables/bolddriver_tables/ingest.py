"""This is the entry point for reading an uploaded file.

A file may be damaged, or may unpack to far more than the machine's memory. So it is parsed in a child
process, which can crash or be killed without harm to the caller.
"""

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
    """Read the file at `source`, write its typed columns to `cache`, and return their description.

    `filename` is the name under which it was uploaded. `like` describes a model's training file: columns then
    get the types that they had there, and its notations settle whatever this file leaves in doubt.

    This raises `TableError` or `TableTooLarge` if the file is at fault, and `OSError` if the disk is. After
    any error there is no file at `cache`.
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
    """Tell whether a file's named columns are already read as a model's training file, `like`, was.

    If they are, its cache can be used for that model as it is. If not, the file has to be read again.
    """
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
        # A column without any decimal mark reads the same with either.
        if None in (own.decimal, earlier.decimal):
            own = own.model_copy(update={"decimal": earlier.decimal})
        return own == earlier

    return all(map(agrees, columns))
