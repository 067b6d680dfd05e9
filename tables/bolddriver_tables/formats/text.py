"""This decodes a text file, guessing its encoding if the user has not given one.

A wrong guess silently garbles every category, and a table has too few words to tell the single-byte encodings
apart. So the guess is only between Unicode and one single-byte encoding: that of the model's training file,
or else Windows-1252. If the result looks garbled, the file is refused and the user is asked for the encoding.
"""

import codecs
import re

import chardet

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Bytes that would be nonsense in Windows-1252: four accented letters in a row, as Cyrillic gives (Ìîñêâà), or
# UTF-8 sequences (OrlÃ©ans) in a file that one stray byte has made invalid.
_GARBLED = re.compile(rb"[\xc0-\xff][\x80-\xff]{3}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")


def decode(content: bytes, context: ReadContext) -> tuple[str, str]:
    """Return the text without any byte-order mark, and the name of its encoding."""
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
    earlier = context.like.layout.encoding if context.like else None
    candidates = [*_UNICODE, earlier if earlier and earlier not in _UNICODE else "cp1252"]
    # If all bytes are ASCII, the start is enough to tell ASCII from UTF-16. Otherwise any byte may matter.
    telling_bytes = 10_000 if content.isascii() else len(content)
    guess = chardet.detect(
        content, include_encodings=candidates, no_match_encoding="utf-8", max_bytes=telling_bytes
    )
    return guess["encoding"] or "utf-8"


def _refusal(content: bytes, position: int, encoding: str) -> TableError:
    """Build the error for the byte at `position`, which is not valid in this encoding."""
    line = content.count(b"\n", 0, position) + 1
    return TableError(
        f"Line {line} is not text in {encoding}. If the file is a table, correct that line, "
        "or set `encoding` to the one that it was saved in.",
        "encoding",
    )
