"""Decides where a command's file goes, and writes it.

Only a path that the person named is ever overwritten. Paths are checked before the work begins, so that a
long job is not run for a file that cannot be saved.
"""

import os
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Annotated

import httpx
import typer

from bolddriver_answers.predictions import MediaType

from ..client import BolddriverError, Client
from ..client.client import Trained
from ..client.files import check_apart, format_of, is_stream, media_type_of, save
from ..client.progress import printable
from .output import tell

ModelFile = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        help="Where to save the model: .keras, .onnx, .npz, .mlflow.zip, .zip for a SavedModel, .html for "
        "a report on it, or .bolddriver for a bundle that another server can import.",
        show_default="model.keras, or the next free name",
    ),
]
TableFile = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        help="A file to write: .csv, .tsv, .parquet, .xlsx or .arrow.",
        show_default="CSV on standard output",
    ),
]


def check_writable(path: Path, sources: Sequence[str] = ()) -> None:
    """Refuses a path that cannot be written, or that is one of the table's `sources` or in their folder."""
    if is_stream(path):
        return
    if path.is_dir():
        raise BolddriverError(f"{path} is a folder; give --output the name of a file.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise BolddriverError(
            f"Cannot write in {path.parent.absolute()}; give --output a folder that exists."
        )
    check_apart(path, map(Path, sources))


def check_model_file(output: Path | None, sources: Sequence[str] = ()) -> None:
    """Refuses a model's path if it cannot be written, or if its suffix names no format."""
    if output:
        format_of(output)
    check_writable(output or _free_name(), sources)


def table_format(output: Path | None, as_json: bool, sources: Sequence[str] = ()) -> MediaType:
    """Gives the format that a table's path asks for.

    It refuses a path that cannot be written, that has another format's suffix, or that comes with `--json`.
    """
    if not output:
        return MediaType.CSV
    if as_json:
        raise BolddriverError("--json prints on standard output, so leave out --output.")
    check_writable(output, sources)
    return media_type_of(output)


def write_table(answer: httpx.Response, output: Path | None, what: str) -> None:
    """Writes to the file or to standard output. On a terminal, control characters in the cells
    are escaped.
    """
    if output:
        save(answer.iter_bytes(), output)
        tell(f"Saved {what} as {output}", "green")
    elif sys.stdout.isatty():
        for text in answer.iter_text():
            lines = text.removeprefix("\ufeff").replace("\r", "").split("\n")
            sys.stdout.write("\n".join(map(printable, lines)))
    else:
        sys.stdout.buffer.writelines(answer.iter_bytes())
        sys.stdout.buffer.flush()


def save_model(client: Client, model: Trained, output: Path | None) -> Path:
    """Downloads the model to `output`, or else to the first free name of model.keras, model-2.keras and so
    on.
    """
    if output:
        return client.download(model, output)
    path = _reserve()
    try:
        return client.download(model, path)
    except BaseException:
        path.unlink()
        raise


def _free_name() -> Path:
    names = (Path("model.keras" if number == 1 else f"model-{number}.keras") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _reserve() -> Path:
    """Creates an empty file under a free name, so that two commands which end at once take
    different names.
    """
    while True:
        path = _free_name()
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        return path
