"""This is the entry point for reading an uploaded file.

A file may be damaged, or may unpack to far more than the machine's memory. So it is parsed in a child
process, which can crash or be killed without harm to the caller.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bolddriver_tables.errors import TableError, TableTooLarge
from bolddriver_tables.options import Description, Notation, ReadLimits, ReadOptions
from bolddriver_tables.parser_process import parse
from bolddriver_tables.written.extent import Extent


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
    request = _request(source, cache, filename, options, limits, like)
    try:
        return Description(**_ask(request, limits, "description"))
    except BaseException:
        cache.unlink(missing_ok=True)
        raise


def extract_written(
    source: Path,
    target: Path,
    description: Description,
    positions: Sequence[int],
    *,
    filename: str,
    options: ReadOptions,
    limits: ReadLimits,
    like: Description | None = None,
) -> Extent:
    """Save the columns at `positions` to `target` as the file wrote them, for `written.column.load`.

    `description` is what `ingest` gave for the same arguments, and the errors are the same as there.
    The result says which rows were found this time.
    """

    def decimal_mark(position: int) -> str | None:
        column = description.columns[position]
        notation = description.notations.get(column.name, Notation())
        return (notation.decimal or ".") if column.type == "number" or notation.is_code else None

    request = _request(source, target, filename, options, limits, like)
    request["written"] = [(position, decimal_mark(position)) for position in positions]
    return Extent(**_ask(request, limits, "extent"))


def _request(
    source: Path,
    cache: Path,
    filename: str,
    options: ReadOptions,
    limits: ReadLimits,
    like: Description | None,
) -> dict[str, Any]:
    """Build a request for the child process."""
    return {
        "source": str(source.absolute()),
        "cache": str(cache.absolute()),
        "filename": filename,
        "options": options.model_dump(),
        "limits": limits.model_dump(),
        "like": like and like.model_dump(),
    }


def _ask(request: dict[str, Any], limits: ReadLimits, key: str) -> Any:
    """Return what the child process answers under `key`, or raise the error that it met."""
    match parse(request, limits):
        case dict() as answer if key in answer:
            return answer[key]
        case {"too_large": refusal}:
            raise TableTooLarge(**refusal)
        case {"refused": refusal}:
            raise TableError(**refusal)
        case {"os_error": reason}:
            raise OSError(*reason)
    raise TableError("The file could not be read as a table. It may be damaged.")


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
