"""This decodes a text file, guessing its encoding if the user has not given one.

A wrong guess silently garbles every category, and a table has too few words to tell the single-byte encodings
apart. So the guess is only between Unicode and one single-byte encoding: that of the model's training file,
or else Windows-1252. If the result looks garbled, the file is refused and the user is asked for the encoding.
The message names the likeliest of all encodings, and shows a line in it, so that the user can judge.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

import chardet

from bolddriver_tables.context import ReadContext
from bolddriver_tables.errors import TableError
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.wording import quote

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# Bytes that would be nonsense in Windows-1252: four accented letters in a row, as Cyrillic gives (Ìîñêâà), or
# UTF-8 sequences (OrlÃ©ans) in a file that one stray byte has made invalid.
_GARBLED = re.compile(rb"[\xc0-\xff][\x80-\xff]{3}|[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]")
# The likely encoding is guessed from up to this many lines that are not plain ASCII.
_TELLING_LINES = 200
_NOT_ASCII = re.compile(rb"[\x80-\xff]")
# This many bytes are taken on either side of the first such byte in a line.
_BYTES_AROUND = 200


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
        detail = f"Read the text as {encoding}. If letters look wrong, set `encoding`."
        context.report(ReaderFinding.ENCODING, detail + _suggestion(content, encoding))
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
        "or set `encoding` to the one that it was saved in." + _suggestion(content, encoding),
        "encoding",
    )


def _suggestion(content: bytes, tried: str) -> str:
    """Return a sentence that names the likely encoding, or nothing if that reads as the one `tried` does."""
    lines = list(islice(_telling_lines(content), _TELLING_LINES))
    sample = b"\n".join(lines)
    # UTF-8 with a stray byte is still UTF-8, although only a single-byte encoding would take all of it.
    as_utf8 = sample.decode(errors="replace")
    is_utf8 = 2 * as_utf8.count("\ufffd") < sum(not character.isascii() for character in as_utf8)
    likely = "utf-8" if is_utf8 else chardet.detect(sample)["encoding"]
    if not lines or not likely:
        return ""
    for line in lines:
        if (text := line.decode(likely, "replace")) != line.decode(tried, "replace"):
            return f" It is likely {codecs.lookup(likely).name}, in which it has {quote(text)}."
    return ""


def _telling_lines(content: bytes) -> Iterator[bytes]:
    """Yield the lines that are not plain ASCII, which alone tell encodings apart. Long ones are cut."""
    at = 0
    while found := _NOT_ASCII.search(content, at):
        start = max(content.rfind(b"\n", at, found.start()) + 1, found.start() - _BYTES_AROUND, at)
        at = content.find(b"\n", found.start()) + 1 or len(content)
        line = content[start:at]
        # A cut within a character of several bytes would rule out its encoding, so it is made at a blank.
        yield line.strip() if len(line) < 2 * _BYTES_AROUND else line[: 2 * _BYTES_AROUND].rsplit(b" ", 1)[0]
