"""Bytes to text."""

import codecs
import re

import chardet

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# What another script, or UTF-8 beside a stray byte, turns into in Windows-1252: Ìîñêâà, OrlÃ©ans.
_GARBLED = re.compile(rb"[\xc0-\xff][\x80-\xff]{3}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


def decode(content: bytes, context: ReadContext) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    encoding = codecs.lookup(context.options.encoding or _guess_encoding(content, context)).name
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        raise _refusal(content, getattr(error, "start", 0), encoding) from None
    if context.options.encoding is None and encoding not in _UNICODE:
        if encoding == "cp1252" and _GARBLED.search(content):
            valid_start = content.decode(errors="replace").partition("\ufffd")[0]
            raise _refusal(content, len(valid_start.encode()), "UTF-8")
        context.report(
            ReaderFinding.ENCODING, f"Read the text as {encoding}. If letters look wrong, set `encoding`."
        )
    return text.removeprefix("\ufeff"), encoding


def _guess_encoding(content: bytes, context: ReadContext) -> str:
    # Single-byte encodings cannot be told apart on a table's few words, so only one is a candidate.
    earlier = context.like.layout.encoding if context.like else None
    candidates = [*_UNICODE, earlier if earlier and earlier not in _UNICODE else "cp1252"]
    # All of an ASCII file says no more than its start.
    telling_bytes = 10_000 if content.isascii() else len(content)
    guess = chardet.detect(
        content, include_encodings=candidates, no_match_encoding="utf-8", max_bytes=telling_bytes
    )
    return guess["encoding"] or "utf-8"


def _refusal(content: bytes, position: int, encoding: str) -> TableError:
    line = content.count(b"\n", 0, position) + 1
    return TableError(
        f"Line {line} is not text in {encoding}. If the file is a table, correct that line, "
        "or set `encoding` to the one that it was saved in.",
        "encoding",
    )
