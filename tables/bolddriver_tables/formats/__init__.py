"""From a file's bytes to raw cells. The content tells the format; a file's name often lies."""

import gzip
import io
import re
import zipfile
import zlib
from pathlib import Path

from bolddriver_tables.errors import TableError
from bolddriver_tables.formats.delimited import read_delimited
from bolddriver_tables.formats.json_records import read_json
from bolddriver_tables.formats.npz import read_npz
from bolddriver_tables.formats.parquet import read_parquet
from bolddriver_tables.formats.text import decode
from bolddriver_tables.formats.workbook import read_workbook
from bolddriver_tables.options import Format, ReadOptions
from bolddriver_tables.raw import RawTable, Reading

NOT_A_TABLE = "The file is not a table in a known format: CSV, TSV, xlsx, Parquet, JSON, JSON Lines or npz."

_FORMATS_OF_OPTION: dict[str, set[Format]] = {
    "header": {"csv", "xlsx"},
    "delimiter": {"csv"},
    "encoding": {"csv", "json"},
    "sheet": {"xlsx"},
}
_JSON_START = re.compile(r'\s*(?:\[\s*[\[{\]]|\{\s*(?:\}|"[^"]*"\s*:))')
_NOT_TABULAR = re.compile(r"\s*(?:<[!?]|<html|<table|%PDF|\{\\rtf)", re.IGNORECASE)
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
_MOST_DEFLATE_GAINS = 1032


def read_raw(source: Path, filename: str, reading: Reading) -> RawTable:
    reading.check_unpacked(source.stat().st_size)
    content = source.read_bytes()
    if content.startswith(b"\x1f\x8b"):
        content = _gunzip(content, reading)
    if content.startswith(b"PK\x03\x04"):
        return _read_archive(content, reading)
    if content.startswith(b"PAR1") and b"\0" in content:
        _check_options(reading.options, "parquet")
        return read_parquet(content, reading)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise TableError(
            "The file is an old or password-protected workbook. Save it as plain xlsx or as CSV."
        )

    text, encoding = decode(content, reading)
    del content
    start = text[:2000]
    if _NOT_TABULAR.match(start) or len(_CONTROL.findall(start)) > len(start) / 20:
        raise TableError(f"{NOT_A_TABLE} If it is text in an unusual encoding, set `encoding`.")
    text = text.replace("\0", "").removesuffix("\x1a")
    named_json = filename.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    if _JSON_START.match(text) or (named_json and re.search(r"(?m)^\s*[\[{]", start)):
        _check_options(reading.options, "json")
        return read_json(text, encoding, reading)
    _check_options(reading.options, "csv")
    return read_delimited(text, encoding, reading)


def _gunzip(content: bytes, reading: Reading) -> bytes:
    # The last four bytes state the size, which refuses most files at once. They can be wrong either way.
    stated = int.from_bytes(content[-4:], "little")
    if stated <= _MOST_DEFLATE_GAINS * len(content) and _is_whole(content, stated):
        reading.check_unpacked(stated)
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(content)) as stream:
            while block := stream.read(2**22):
                unpacked.write(block)
                reading.check_unpacked(unpacked.tell())
    except (OSError, EOFError, zlib.error) as error:
        raise TableError(f"The gzip file is damaged or cut short: {error}.") from None
    return unpacked.getvalue()


def _is_whole(content: bytes, stated: int) -> bool:
    """Whether the start of the file unpacks at about the rate that the stated size implies."""
    start = content[: 2**14]
    try:
        rate = len(zlib.decompressobj(wbits=31).decompress(start)) / len(start)
    except zlib.error:
        return False
    return stated <= 2 * rate * len(content)


def _read_archive(content: bytes, reading: Reading) -> RawTable:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except zipfile.BadZipFile:
        raise TableError("The xlsx or npz file is damaged or cut short.") from None
    reading.check_unpacked(sum(member.file_size for member in archive.infolist()))
    names = archive.namelist()
    if "xl/workbook.xml" in names:
        _check_options(reading.options, "xlsx")
        return read_workbook(content, reading)
    if all(name.endswith(".npy") for name in names):
        _check_options(reading.options, "npz")
        return read_npz(content, reading)
    raise TableError(f"{NOT_A_TABLE} If this archive holds one, unpack it first.")


def _check_options(options: ReadOptions, format: Format) -> None:
    for option, formats in _FORMATS_OF_OPTION.items():
        if getattr(options, option) is not None and format not in formats:
            raise TableError(f"`{option}` does not apply to {format} files. Leave it out.", option)
