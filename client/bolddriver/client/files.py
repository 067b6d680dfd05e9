"""Saving what the service sends."""

import uuid
from collections.abc import Iterator
from pathlib import Path

from bolddriver_answers.models import Format

from .errors import BolddriverError

SUFFIXES: dict[str, Format] = {
    ".keras": "keras",
    ".onnx": "onnx",
    ".npz": "npz",
    ".mlflow.zip": "mlflow",
    ".zip": "saved_model",
}


def format_of(path: Path) -> Format:
    for suffix, format in SUFFIXES.items():
        if path.name.endswith(suffix):
            return format
    raise BolddriverError(f"End {path.name!r} in one of {', '.join(SUFFIXES)}, which sets the format.")


def is_stream(path: Path) -> bool:
    """A pipe or a device, which is written to and must never be replaced."""
    return path.is_fifo() or path.is_char_device()


def save(chunks: Iterator[bytes], path: Path) -> None:
    """A file that is there stays until the new one is whole."""
    if is_stream(path):
        with path.open("wb") as stream:
            return stream.writelines(chunks)
    target = path.resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with partial.open("xb") as file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            file.writelines(chunks)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
