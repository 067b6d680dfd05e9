"""Bytes to text."""

import codecs
import math

from charset_normalizer import from_bytes

from bolddriver_tables.errors import TableError
from bolddriver_tables.raw import Reading

_UNICODE = ["utf_8", "utf_32", "utf_16"]


def decode(content: bytes, reading: Reading) -> tuple[str, str]:
    """The text, and the name of its encoding."""
    if encoding := reading.options.encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), codecs.lookup(encoding).name
        except UnicodeError as error:
            raise TableError(f"The file is not written in {encoding}: {error}.", "encoding") from None

    # Single-byte encodings cannot be told apart on a table's few words, so only one is a candidate.
    earlier = reading.like.layout.encoding if reading.like else None
    candidates = [*_UNICODE, earlier if earlier and not earlier.startswith("utf") else "cp1252"]
    matches = from_bytes(content, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
    # Bytes that are valid UTF-8 are UTF-8, however odd the text.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None or (not match.encoding.startswith("utf") and match.chaos >= 1):
        raise TableError(
            "The file is not a table, or its text is not in UTF-8, UTF-16 or Windows-1252. "
            "If it is text, set `encoding`.",
            "encoding",
        )
    encoding = codecs.lookup(match.encoding).name
    if encoding != "utf-8":
        reading.notes.append(f"Read the text as {encoding}. If letters look wrong, set `encoding`.")
    return str(match).removeprefix("\ufeff"), encoding
