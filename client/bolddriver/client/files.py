"""Saves the files that the service sends, without ever leaving half of one."""

import json
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import httpx

from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Download
from bolddriver_answers.predictions import MediaType

from .errors import BolddriverError

SUFFIXES: dict[str, Download] = {
    ".keras": "keras",
    ".onnx": "onnx",
    ".npz": "npz",
    ".mlflow.zip": "mlflow",
    ".zip": "saved_model",
    ".html": "report",
    ".bolddriver": "bundle",
}
"""The first match counts, so `.mlflow.zip` must come before `.zip`."""
TABLE_SUFFIXES = {
    ".csv": MediaType.CSV,
    ".txt": MediaType.CSV,
    ".tsv": MediaType.TSV,
    ".parquet": MediaType.PARQUET,
    ".xlsx": MediaType.XLSX,
    ".arrow": MediaType.ARROW_FILE,
    ".feather": MediaType.ARROW_FILE,
}


def format_of(path: Path) -> Download:
    """Tells which download a file's suffix asks for."""
    for suffix, format in SUFFIXES.items():
        if path.name.endswith(suffix):
            return format
    raise BolddriverError(f"End {path.name!r} in one of {', '.join(SUFFIXES)}, which sets the format.")


def media_type_of(path: Path) -> MediaType:
    """Tells which format of predictions a file's suffix asks for. Without a suffix it is CSV."""
    suffix = path.suffix.lower() or ".csv"
    if suffix not in TABLE_SUFFIXES and not is_stream(path):
        raise BolddriverError(
            f"Predictions cannot be saved as {suffix}. End the name in one of {', '.join(TABLE_SUFFIXES)}."
        )
    return TABLE_SUFFIXES.get(suffix, MediaType.CSV)


def findings_in(answer: httpx.Response) -> list[Finding]:
    """Gives the findings on a file of predictions, which come in a header."""
    listed = json.loads(answer.headers["Bolddriver-Findings"])
    return [Finding.model_validate(each, extra="allow") for each in listed]


def is_stream(path: Path) -> bool:
    """Tells whether the path is a pipe or a device, which is written to and must never be replaced."""
    return path.is_fifo() or path.is_char_device()


def check_apart(path: Path, sources: Iterable[Path]) -> None:
    """Refuses a path that would replace one of a table's files, or add a part to its folder."""
    for source in filter(Path.exists, sources):
        if path.exists() and path.samefile(source) and not is_stream(path):
            raise BolddriverError(f"{path} is the table itself; give the output another name.")
        if source.resolve() in path.resolve().parents:
            raise BolddriverError(
                f"{path} would be a part of the table itself; give the output another folder."
            )


def save(chunks: Iterator[bytes], path: Path) -> None:
    """Writes to a hidden file beside `path` and then renames it, so an existing file stays until the new one
    is whole.
    """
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
