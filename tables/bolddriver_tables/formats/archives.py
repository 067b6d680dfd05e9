"""A table inside gzip, bzip2, xz or a zip archive."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import IO, Any

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.formats.unreadable import NOT_A_TABLE
from bolddriver_tables.wording import quote, quote_some

_COMPRESSIONS: dict[str, tuple[bytes, Callable[[io.BytesIO], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d(?:1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}
# Workbooks and other documents are zip archives too, and have one of these files.
_DOCUMENT_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml", "Index/Document.iwa"}
_TABLE_NAME = re.compile(
    r"\.(?:[ct]sv|tab|data?|xls[xmb]?|ods|parquet|feather|arrow|(?:nd)?jsonl?|arff|npz)\b", re.I
)
_BESIDE_TABLES = re.compile(r"(?:^|/)(?:\.|__MACOSX/|(?:readme|licen[cs]e)(?:\.\w+)?$)", re.I)
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_MOST_LAYERS = 4


def unpack(content: bytes, filename: str, context: ReadContext) -> tuple[bytes, str]:
    """The file inside any wrappings, and its name."""
    has_members = False
    for _ in range(_MOST_LAYERS):
        archive = open_zip(content, context)
        compression = next(
            (name for name, (start, _) in _COMPRESSIONS.items() if re.match(start, content)), None
        )
        if archive and _holds_files(archive):
            filename = _choose_member(archive, context)
            content = _read_member(archive, filename, context)
            has_members = True
        elif compression:
            if compression == "gzip":
                context.check_unpacked(_stated_size(content))
            content = _read_all(_COMPRESSIONS[compression][1](io.BytesIO(content)), compression, context)
        elif context.options.member is not None and not has_members:
            raise TableError("`member` applies only to zip archives. Leave it out.", "member")
        else:
            return content, filename
    raise TableError(f"{NOT_A_TABLE} It is packed several times over, so unpack it first.")


def open_zip(content: bytes, context: ReadContext) -> zipfile.ZipFile | None:
    if not content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise TableError("The zip archive, workbook or npz file is damaged or cut short.") from None
    if not _holds_files(archive):
        context.check_unpacked(sum(member.file_size for member in archive.infolist()))
    return archive


def _holds_files(archive: zipfile.ZipFile) -> bool:
    """Whether it is an archive that someone packed, and not a document or an npz file."""
    names = archive.namelist()
    is_npz = bool(names) and all(name.endswith(".npy") for name in names)
    return not is_npz and _DOCUMENT_PARTS.isdisjoint(names)


def _choose_member(archive: zipfile.ZipFile, context: ReadContext) -> str:
    names = [member.filename for member in archive.infolist() if not member.is_dir()]
    files = [name for name in names if not _BESIDE_TABLES.search(name)]
    if (wanted := context.options.member) is not None:
        matches = (
            [wanted] if wanted in names else [name for name in files if PurePosixPath(name).name == wanted]
        )
        if len(matches) != 1:
            listed = quote_some(files, 10)
            raise TableError(
                f"{quote(wanted)} is not one file of the archive, which holds {listed}.", "member"
            )
        return matches[0]
    tables = list(filter(_TABLE_NAME.search, files)) or files
    if not tables:
        raise TableError("The archive holds no table.")
    if len(tables) > 1:
        raise TableError(
            f"The archive holds {quote_some(tables, 10)}. Set `member` to the one to read.", "member"
        )
    if others := [name for name in files if name not in tables]:
        detail = f"Read {quote(tables[0])}. Set `member` to read {quote_some(others)} instead."
        context.report(ReaderFinding.TABLE_CHOSEN, detail)
    return tables[0]


def _read_member(archive: zipfile.ZipFile, name: str, context: ReadContext) -> bytes:
    context.check_unpacked(archive.getinfo(name).file_size)
    try:
        stream = archive.open(name)
    except (RuntimeError, ValueError, zipfile.BadZipFile):
        raise TableError(
            f"{quote(name)} is damaged, has a password, or is packed in a rare way. Unpack it first."
        ) from None
    return _read_all(stream, "zip", context)


def _stated_size(content: bytes) -> int:
    """The size at a gzip file's end, which refuses most large files at once. 0 if it seems cut short."""
    stated = int.from_bytes(content[-4:], "little")
    start = content[: 2**14]
    try:
        rate = len(zlib.decompressobj(wbits=31).decompress(start)) / len(start)
    except zlib.error:
        return 0
    return stated if stated <= 2 * rate * len(content) else 0


def _read_all(stream: IO[bytes], kind: str, context: ReadContext) -> bytes:
    unpacked = io.BytesIO()
    try:
        while block := stream.read(2**22):
            context.check_unpacked(unpacked.tell() + len(block))
            unpacked.write(block)
    except _DAMAGE:
        raise TableError(f"The {kind} file is damaged or cut short.") from None
    return unpacked.getvalue()
