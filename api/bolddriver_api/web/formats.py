"""Chooses the format of an answer with predictions by the request's `Accept`, and has it written so.

JSON has its findings after the predictions. A file has no place for them, so they go in a header.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import IO, Any, NamedTuple

from bolddriver_answers.predictions import MediaType
from bolddriver_store.store import Store
from bolddriver_tables.options import Format

from ..use_cases.dialects import Dialect, dialect_of
from ..use_cases.predicting import Predicting
from . import predictions

FILES_IN_OPENAPI: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type.value: {} for media_type in MediaType if media_type != MediaType.JSON}}
}
"""Describes the answers other than JSON, for a route's `responses`."""
LIKE_UPLOAD: dict[Format, MediaType] = {
    "workbook": MediaType.XLSX,
    "parquet": MediaType.PARQUET,
    "arrow": MediaType.ARROW_FILE,
}
"""The kind of answer that suits each kind of upload. CSV suits all others."""
OTHER_NAMES = {"application/x-parquet": MediaType.PARQUET, "application/parquet": MediaType.PARQUET}
"""Programs still use these names from before Parquet had a registered one."""
PIECE_BYTES = 2**20


class Body(NamedTuple):
    """An answer to send. Most formats compute their pieces as those are iterated over."""

    pieces: Iterator[bytes]
    headers: dict[str, str]
    media_type: str


def accepted(accept: str) -> list[MediaType]:
    """Lists the formats that an `Accept` header names, best first. It is JSON if the header names none.

    A client that takes JSON and a file equally gets the file, since many name JSON without being told to.
    """
    known = {media_type.value: media_type for media_type in MediaType} | OTHER_NAMES
    qualities: dict[MediaType, float] = {}
    for entry in accept.lower().replace(" ", "").split(","):
        name, *parameters = entry.split(";")
        quality = next((each[2:] for each in parameters if each.startswith("q=")), "1")
        if name in known:
            qualities[known[name]] = float(quality) if quality.replace(".", "", 1).isdecimal() else 1
    best_first = sorted(qualities, key=lambda each: (-qualities[each], each == MediaType.JSON))
    return [each for each in best_first if qualities[each] > 0] or [MediaType.JSON]


def body_of(
    store: Store,
    predicting: Predicting,
    formats: list[MediaType],
    between: Callable[[], None],
    like_upload: bool = False,
) -> Body:
    """Gives the answer in the first of `formats`, or with `like_upload` in the one that suits the upload.

    A workbook is written whole by this call, which calls `between` now and then.
    """
    media_type = formats[0]
    dialect = Dialect()
    if media_type == MediaType.JSON:
        return Body(predictions.as_json(predicting), {}, media_type)
    if like_upload and predicting.reading:
        suited = LIKE_UPLOAD.get(predicting.reading.description.layout.format, MediaType.CSV)
        media_type = suited if suited in formats else media_type
        dialect = dialect_of(predicting.reading)
    headers = predictions.as_headers(predicting)

    if media_type in (MediaType.CSV, MediaType.TSV):
        from .answer_files.delimited import as_csv

        dialect = replace(dialect, delimiter="\t") if media_type == MediaType.TSV else dialect
        charset = dialect.encoding.removesuffix("-sig")
        return Body(as_csv(predicting, dialect), headers, f"{media_type}; charset={charset}")
    if media_type == MediaType.XLSX:
        from .answer_files.workbook import write_workbook

        # An open file stays readable after its folder has been deleted.
        with store.blobs.scratch() as folder:
            file = write_workbook(predicting, folder, between).open("rb")
        return Body(_pieces_of(file), headers, media_type)

    from .answer_files import arrow

    writers = {
        MediaType.PARQUET: arrow.as_parquet,
        MediaType.ARROW_FILE: arrow.as_arrow_file,
        MediaType.ARROW_STREAM: arrow.as_arrow_stream,
    }
    return Body(writers[media_type](predicting), headers, media_type)


def _pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, PIECE_BYTES), b"")
