"""Where a command's file goes. Only a path that the person named is ever overwritten."""

import os
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from ..client import BolddriverError, Client
from ..client.client import Trained
from ..client.files import format_of, is_stream

ModelFile = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        help="Where to save the model: .keras, .onnx, .npz, or .zip for a SavedModel.",
        show_default="model.keras, or the next free name",
    ),
]


def check_writable(path: Path, source: str | None = None) -> None:
    """Before the work, so that none is done in vain."""
    if is_stream(path):
        return
    if path.is_dir():
        raise BolddriverError(f"{path} is a folder; give --output the name of a file.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise BolddriverError(
            f"Cannot write in {path.parent.absolute()}; give --output a folder that exists."
        )
    if source and path.exists() and Path(source).exists() and path.samefile(source):
        raise BolddriverError(f"{path} is the table itself; give --output another name.")


def check_model_file(output: Path | None, source: str | None = None) -> None:
    if output:
        format_of(output)
    check_writable(output or _free_name(), source)


def save_model(client: Client, model: Trained, output: Path | None) -> Path:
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
    """Creates the file, so that two commands that end at once take two names."""
    while True:
        path = _free_name()
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        return path
