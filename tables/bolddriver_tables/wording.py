"""Pieces of the sentences that notes and errors are made of."""

from collections.abc import Collection
from itertools import islice


def quote(text: object) -> str:
    """A cell or a name in quotes, cut to a length that suits a sentence."""
    line = " ".join(str(text).split()).encode(errors="replace").decode()
    return f"'{line}'" if len(line) <= 60 else f"'{line[:57]}...'"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Collection[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    shown = ", ".join(map(str, islice(items, most)))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def quote_some(texts: Collection[str], most: int = 5) -> str:
    return some([quote(text) for text in texts], most)


def size(byte_count: int) -> str:
    return f"{byte_count / 2**20:,.0f} MiB" if byte_count >= 2**20 else count(byte_count, "byte")
