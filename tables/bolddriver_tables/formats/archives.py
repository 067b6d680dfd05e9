"""This unpacks a table from gzip, bzip2, xz or a zip archive.

A tiny file can unpack to terabytes, so it is unpacked a block at a time, and refused as soon as it passes the
limit. Workbooks and npz files are zip archives too. Those are left packed, for their own readers.
"""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import IO

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.formats.unreadable import NOT_A_TABLE
from bolddriver_tables.wording import quote, quote_some

# The bytes that a file of each compression starts with.
_SIGNATURES = {"gzip": rb"\x1f\x8b", "bzip2": rb"BZh\d(?:1AY&SY|\x17rE8P)", "xz": rb"\xfd7zXZ\0"}
_PADDING = re.compile(rb"\0*")
_PACKED_BLOCK_BYTES = 2**16
_UNPACKED_BLOCK_BYTES = 2**22
# In a zip archive, these bytes start each member and the record that ends the archive.
_ZIP_MEMBER = b"PK\x03\x04"
_ZIP_END = b"PK\x05\x06"
# A zip archive with one of these members is a workbook or another document.
_DOCUMENT_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "content.xml", "Index/Document.iwa"}
_TABLE_NAME = re.compile(
    r"\.(?:[ct]sv|tab|data?|xls[xmb]?|ods|parquet|feather|arrow|(?:nd)?jsonl?|arff|npz)\b", re.I
)
# Members that are never the table: hidden files, macOS's metadata, a readme or a licence.
_BESIDE_TABLES = re.compile(r"(?:^|/)(?:\.|__MACOSX/|(?:readme|licen[cs]e)(?:\.\w+)?$)", re.I)
# Spark's markers and logs, such as `_SUCCESS`. A partition's folder, such as `_year=2024`, is none.
_BESIDE_PARTS = re.compile(r"(?:^|/)_[^/=]*(?:/|$)")
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
# A file with this many layers of packing is refused. There must be a limit, as an archive can contain itself.
_MOST_LAYERS = 4


def unpack(content: bytes, filename: str, context: ReadContext) -> tuple[bytes, str]:
    """Remove every layer of packing. Return the content, and the zip member's name or else `filename`."""
    has_members = False
    for _ in range(_MOST_LAYERS):
        archive = open_zip(content, context)
        compression = next((name for name, start in _SIGNATURES.items() if re.match(start, content)), None)
        if archive and _holds_files(archive):
            filename = _choose_member(archive, context)
            content = _read_member(archive, filename, context)
            has_members = True
        elif compression:
            if compression == "gzip":
                context.check_unpacked(_stated_size(content))
            content = _join(_decompress(content, compression), compression, context)
        elif context.options.member is not None and not has_members:
            raise TableError("`member` applies only to zip archives. Leave it out.", "member")
        else:
            return content, filename
    raise TableError(f"{NOT_A_TABLE} It is packed several times over, so unpack it first.")


def unpack_parts(content: bytes, context: ReadContext) -> Iterator[tuple[str, bytes]]:
    """Yield the name and the unpacked content of each part in a zip archive, except for empty ones."""
    archive = open_zip(content, context)
    if not archive or not _holds_files(archive):
        raise TableError("`member` applies only to zip archives. Leave it out.", "member")
    single = replace(context, options=context.options.model_copy(update={"member": None}))
    unpacked_bytes = 0
    for member in archive.infolist():
        name = member.filename
        if member.is_dir() or _BESIDE_TABLES.search(name) or _BESIDE_PARTS.search(name):
            continue
        try:
            part, _ = unpack(_read_member(archive, name, single), name, single)
        except TableError as error:
            raise type(error)(f"In {name!r}: {error.detail}") from None
        unpacked_bytes += len(part)
        context.check_unpacked(unpacked_bytes)
        if part and not part.isspace():
            yield name, part


def open_zip(content: bytes, context: ReadContext) -> zipfile.ZipFile | None:
    """Open the content as a zip archive, or return `None` if it does not start like one."""
    if not content.startswith((_ZIP_MEMBER, _ZIP_END)):
        return None
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError):
        raise TableError("The zip archive, workbook or npz file is damaged or cut short.") from None
    if _adjoins_another(archive, content):
        raise TableError("The file is several zip archives end to end. Upload one of them at a time.")
    if not _holds_files(archive):
        context.check_unpacked(sum(member.file_size for member in archive.infolist()))
    return archive


def _adjoins_another(archive: zipfile.ZipFile, content: bytes) -> bool:
    """Tell whether another archive comes before or after this one, which `zipfile` would pass over."""
    start = min((member.header_offset for member in archive.infolist()), default=content.rfind(_ZIP_END))
    return _ZIP_END in content[: max(0, start)] or _ZIP_MEMBER in content[content.rfind(_ZIP_END) :]


def _holds_files(archive: zipfile.ZipFile) -> bool:
    """Tell whether the archive is one that somebody packed files into, and not a document or an npz file."""
    names = archive.namelist()
    is_npz = bool(names) and all(name.endswith(".npy") for name in names)
    return not is_npz and _DOCUMENT_PARTS.isdisjoint(names)


def _choose_member(archive: zipfile.ZipFile, context: ReadContext) -> str:
    """Return the member that the option names, or else the only one that looks like a table."""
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
            f"The archive holds {quote_some(tables, 10)}. Set `member` to the one to read, or to * if they "
            "are the parts of one table.",
            "member",
        )
    if others := [name for name in files if name not in tables]:
        detail = f"Read {quote(tables[0])}. Set `member` to read {quote_some(others)} instead."
        context.report(ReaderFinding.TABLE_CHOSEN, detail)
    return tables[0]


def _read_member(archive: zipfile.ZipFile, name: str, context: ReadContext) -> bytes:
    if archive.namelist().count(name) > 1:
        raise TableError(f"The archive holds several files named {quote(name)}. Unpack the one to read.")
    context.check_unpacked(archive.getinfo(name).file_size)
    try:
        stream = archive.open(name)
    except (RuntimeError, ValueError, zipfile.BadZipFile):
        raise TableError(
            f"{quote(name)} is damaged, has a password, or is packed in a rare way. Unpack it first."
        ) from None
    return _join(_blocks_of(stream), "zip", context)


def _stated_size(content: bytes) -> int:
    """Return the unpacked size that a gzip file states in its last four bytes, to refuse a huge one at once.

    If the file was cut short, those bytes are arbitrary. So a size far above what the file's start suggests
    is not believed, and 0 is returned.
    """
    stated = int.from_bytes(content[-4:], "little")
    start = content[: 2**14]
    try:
        rate = len(zlib.decompressobj(wbits=31).decompress(start)) / len(start)
    except zlib.error:
        return 0
    return stated if stated <= 2 * rate * len(content) else 0


def _decompress(content: bytes, compression: str) -> Iterator[bytes]:
    """Yield the unpacked bytes of every stream in the file, a block at a time.

    A file may hold several streams end to end, with NUL bytes as padding after each. `gzip.open` reads them
    all. But `bz2.open` and `lzma.open` stop without a word at padding or at a damaged later stream, and the
    rest of the table would be lost.
    """
    packed = io.BytesIO(content)
    if compression == "gzip":
        yield from _blocks_of(gzip.GzipFile(fileobj=packed))
        return
    while packed.tell() < len(content):
        stream = bz2.BZ2Decompressor() if compression == "bzip2" else lzma.LZMADecompressor(lzma.FORMAT_XZ)
        while not stream.eof:
            block = packed.read(_PACKED_BLOCK_BYTES) if stream.needs_input else b""
            if stream.needs_input and not block:
                raise EOFError
            yield stream.decompress(block, _UNPACKED_BLOCK_BYTES)
        end = packed.tell() - len(stream.unused_data)
        padding = _PADDING.match(content, end)
        packed.seek(padding.end() if padding else end)


def _blocks_of(stream: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    while block := stream.read(_UNPACKED_BLOCK_BYTES):
        yield block


def _join(blocks: Iterable[bytes], kind: str, context: ReadContext) -> bytes:
    """Collect the unpacked blocks, stopping as soon as they pass the limit."""
    unpacked = io.BytesIO()
    try:
        for block in blocks:
            context.check_unpacked(unpacked.tell() + len(block))
            unpacked.write(block)
    except _DAMAGE:
        raise TableError(f"The {kind} file is damaged or cut short.") from None
    return unpacked.getvalue()
