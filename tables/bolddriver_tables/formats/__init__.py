"""From a file's bytes to raw cells. The content tells the format; a file's name often lies."""

import re
from collections.abc import Callable
from pathlib import Path

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.formats.archives import open_zip, unpack
from bolddriver_tables.formats.arff import is_arff, read_arff
from bolddriver_tables.formats.delimited import read_delimited
from bolddriver_tables.formats.json_records import is_json, read_json
from bolddriver_tables.formats.npz import read_npz
from bolddriver_tables.formats.text import decode
from bolddriver_tables.formats.unreadable import NOT_A_TABLE, check_readable
from bolddriver_tables.formats.workbook import OLD_WORKBOOK, read_workbook
from bolddriver_tables.options import Format, ReadOptions
from bolddriver_tables.raw import RawTable

_GRIDS: set[Format] = {"csv", "workbook"}
_FORMATS_OF_OPTION: dict[str, set[Format]] = {
    "sheet": {"workbook"},
    "encoding": {"csv", "json", "arff"},
    "delimiter": {"csv"},
    "quotes": {"csv"},
    "header": _GRIDS,
    "header_line": _GRIDS,
    "keep_headings": _GRIDS,
    "keep_comments": _GRIDS,
    "keep_totals": _GRIDS,
    "keep_empty_rows": _GRIDS,
}
_TEXT_READERS: dict[Format, Callable[[str, str, ReadContext], RawTable]] = {
    "csv": read_delimited,
    "json": read_json,
    "arff": read_arff,
}
# A Feather file of either version, or Arrow's stream.
_ARROW = (b"ARROW1\0\0", b"FEA1\0", b"\xff\xff\xff\xff")
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")


def read_raw(source: Path, filename: str, context: ReadContext) -> RawTable:
    context.check_unpacked(source.stat().st_size)
    content, filename = unpack(source.read_bytes(), filename, context)
    if format := _binary_format(content, context):
        _check_options(context.options, format)
        return _read_binary(format, content, context)

    check_readable(content)
    text, encoding = decode(content, context)
    del content
    start = text[:2000]
    if len(_CONTROL.findall(start)) > len(start) / 20:
        raise TableError(f"{NOT_A_TABLE} If it is text in an unusual encoding, set `encoding`.")
    text = text.replace("\0", "").removesuffix("\x1a")
    format = "json" if is_json(text, filename) else "arff" if is_arff(text) else "csv"
    _check_options(context.options, format)
    return _TEXT_READERS[format](text, encoding, context)


def _binary_format(content: bytes, context: ReadContext) -> Format | None:
    if archive := open_zip(content, context):
        return "npz" if all(name.endswith(".npy") for name in archive.namelist()) else "workbook"
    if content.startswith(OLD_WORKBOOK):
        return "workbook"
    if content.startswith(b"PAR1") and b"\0" in content:
        return "parquet"
    return "arrow" if content.startswith(_ARROW) else None


def _read_binary(format: Format, content: bytes, context: ReadContext) -> RawTable:
    if format == "workbook":
        return read_workbook(content, context)
    if format == "npz":
        return read_npz(content, context)
    # PyArrow takes longer to import than a small CSV file takes to read.
    from bolddriver_tables.formats.arrow import read_arrow, read_parquet

    return read_parquet(content, context) if format == "parquet" else read_arrow(content, context)


def _check_options(options: ReadOptions, format: Format) -> None:
    for option, formats in _FORMATS_OF_OPTION.items():
        if getattr(options, option) is not None and format not in formats:
            raise TableError(f"`{option}` does not apply to {format} files. Leave it out.", option)
