"""The options that commands share, and the connection that they describe."""

import gc
import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

from bolddriver_answers.datasets import ColumnType

from ..client import BolddriverError, Client
from ..client.client import is_dataset_id
from ..client.resources import ReadOptions, UploadOptions

WHERE = "Where"
OBJECTS_BETWEEN_COLLECTIONS = 10_000
"""At Python's default of 700, a private service spends a fifth of its start on collecting garbage among its
imports.
"""

Url = Annotated[
    str | None,
    typer.Option(
        help="A running service, with its key in BOLDDRIVER_API_KEY. Also BOLDDRIVER_URL.",
        show_default="a private one",
        rich_help_panel=WHERE,
    ),
]
DataDir = Annotated[
    Path | None,
    typer.Option(
        help="Where the private service keeps things. Also BOLDDRIVER_DATA_DIR.",
        show_default="your user's data folder",
        rich_help_panel=WHERE,
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else, on standard output.")]
Limit = Annotated[int, typer.Option(min=1, help="How many of the newest to list.")]
Read = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OPTION=VALUE",
        help=f"How to read the file: {', '.join(ReadOptions.__annotations__)}.",
    ),
]
Types = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="COLUMN=TYPE", help="Read a column as number, category, date or text."),
]


def _must_be_readable(files: list[str]) -> list[str]:
    """Fails on a missing file before a service is started for nothing. A pipe is not opened, since closing it
    would end it.
    """
    if not is_dataset_id(table_in(files)):
        for path in map(Path, files):
            if not (path.is_fifo() or path.is_dir()):
                path.open("rb").close()
    return files


def table_in(files: list[str]) -> str | list[Path]:
    """Gives a command's FILE arguments as the client takes them: one path or id, or the list of parts."""
    return files[0] if len(files) == 1 else list(map(Path, files))


Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help="A table (CSV, a workbook, Parquet and more), its parts or their folder, or a data set's id.",
        callback=_must_be_readable,
    ),
]
ModelId = Annotated[
    str,
    typer.Argument(metavar="MODEL", help="An alias, the id of a model or of its job or sweep, or `latest`."),
]


def remote_url(url: str | None, data_dir: Path | None) -> str | None:
    """Gives the address of the running service to use, or None for a private one. An option wins over the
    environment.
    """
    if url and data_dir:
        raise BolddriverError("Give --url or --data-dir, not both: a running service has its own folder.")
    return url or (None if data_dir else os.environ.get("BOLDDRIVER_URL") or None)


def connect(
    url: str | None, data_dir: Path | None, *, trains: bool = False, downloads: bool = False
) -> AbstractContextManager[Client]:
    """Gives a client for the running service, or else starts a private one. That has a worker only if it
    `trains`, and `downloads` tells it that a SavedModel will be asked for.
    """
    if remote := remote_url(url, data_dir):
        return Client(remote)
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    return Client.private(data_dir, trains=trains, downloads=downloads)


def read_options(read: list[str] | None, types: list[str] | None) -> UploadOptions:
    """Parses the values of `--read` and `--type` into the options of an upload."""
    known = sorted(ReadOptions.__optional_keys__)
    options: Any = {}
    for pair in read or []:
        option, equals, value = pair.partition("=")
        if not (equals and value) or option not in known:
            raise BolddriverError(f"--read takes OPTION=VALUE, with one of {', '.join(known)}; not {pair!r}.")
        options[option] = value
    for pair in types or []:
        column, _, kind = pair.rpartition("=")
        if not column or kind not in get_args(ColumnType):
            raise BolddriverError(f"--type takes COLUMN=TYPE, such as zip=category; not {pair!r}.")
        options.setdefault("types", {})[column] = kind
    return options
