"""This folder turns a file's bytes into a `RawTable`: named columns of cells that have no types yet.

`read_raw` unpacks the file, recognises its format, and hands it to that format's module. The format is told
from the content, since a file's name often lies. Text that is neither JSON nor ARFF is read as CSV.
"""

import re
from collections.abc import Callable
from pathlib import Path

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.formats.archives import open_zip, unpack, unpack_parts
from bolddriver_tables.formats.arff import is_arff, read_arff
from bolddriver_tables.formats.delimited import read_delimited
from bolddriver_tables.formats.json_records import is_json, read_json
from bolddriver_tables.formats.npz import read_npz
from bolddriver_tables.formats.parts import read_parts
from bolddriver_tables.formats.text import decode
from bolddriver_tables.formats.unreadable import NOT_A_TABLE, check_readable
from bolddriver_tables.formats.workbook import OLD_WORKBOOK, read_workbook
from bolddriver_tables.options import ALL_MEMBERS, Format, ReadOptions
from bolddriver_tables.raw import RawTable

# These formats may have titles and totals around the table, which `grid` finds.
_GRIDS: set[Format] = {"csv", "workbook"}
# The options that apply only to some formats. Setting one for another format is refused, not ignored.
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
# The first bytes of a Feather file of either version, and of an Arrow stream.
_ARROW = (b"ARROW1\0\0", b"FEA1\0", b"\xff\xff\xff\xff")
# Control characters that text seldom has.
_CONTROL = re.compile(r"[\0-\x08\x0e-\x19]")
# A rule of thumb: a file is binary if more than one in 20 of its first 2,000 characters is such a one.
_CHARACTERS_CHECKED = 2000
_CHARACTERS_PER_CONTROL = 20


def read_raw(source: Path, filename: str, context: ReadContext) -> RawTable:
    """Read the file at `source`, in whichever format it is. `filename` is only a hint for broken JSON."""
    context.check_unpacked(source.stat().st_size)
    if context.options.member == ALL_MEMBERS:
        return read_parts(unpack_parts(source.read_bytes(), context), _read_content, context)
    # No reference to the bytes stays here, so that they are freed once they have been decoded.
    unpacked = list(unpack(source.read_bytes(), filename, context))
    return _read_content(unpacked.pop(0), unpacked.pop(), context)  # type: ignore[arg-type]


def _read_content(content: bytes, filename: str, context: ReadContext) -> RawTable:
    """Read an unpacked file, in whichever format it is."""
    if format := _binary_format(content, context):
        _check_options(context.options, format)
        return _read_binary(format, content, context)

    check_readable(content)
    text, encoding = decode(content, context)
    del content
    start = text[:_CHARACTERS_CHECKED]
    if len(_CONTROL.findall(start)) > len(start) / _CHARACTERS_PER_CONTROL:
        raise TableError(f"{NOT_A_TABLE} If it is text in an unusual encoding, set `encoding`.")
    # Some exports pad with NUL, and DOS ended a file with Ctrl-Z.
    text = (text.replace("\0", "") if "\0" in text else text).removesuffix("\x1a")
    format = "json" if is_json(text, filename) else "arff" if is_arff(text) else "csv"
    _check_options(context.options, format)
    return _TEXT_READERS[format](text, encoding, context)


def _binary_format(content: bytes, context: ReadContext) -> Format | None:
    """Recognise a binary format by its first bytes, or return `None`."""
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
    """Refuse any option that does not apply to this format."""
    for option, formats in _FORMATS_OF_OPTION.items():
        if getattr(options, option) is not None and format not in formats:
            raise TableError(f"`{option}` does not apply to {format} files. Leave it out.", option)
