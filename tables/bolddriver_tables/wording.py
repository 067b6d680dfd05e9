"""These helpers word the findings and errors, and keep them short however large the table is."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice

# No more of a cell or a name than this is looked at, for a quote or for a suggestion.
_CHARACTERS_READ = 1000
_CHARACTERS_COMPARED = 100


def quote(text: object) -> str:
    """Put a cell or a name in quotes, on one line, and cut it to 60 characters."""
    line = " ".join(str(text).lstrip()[:_CHARACTERS_READ].split()).encode(errors="replace").decode()
    return f"'{line}'" if len(line) <= 60 else f"'{line[:57]}...'"


def nearest_name(name: str, names: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the one of `names` that was probably meant, if any is as similar as `difflib`'s `cutoff`.

    Only their beginnings are compared, since `difflib` can take time cubic in their length.
    """
    by_beginning = {each[:_CHARACTERS_COMPARED]: each for each in names}
    matches = get_close_matches(name[:_CHARACTERS_COMPARED], by_beginning, n=1, cutoff=cutoff)
    return by_beginning[matches[0]] if matches else None


def count(number: int, noun: str) -> str:
    """Write a number with its noun, as in "1 row" and "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Collection[object], most: int = 5, separator: str = ", ") -> str:
    """List the first `most` items, and say how many more there are."""
    shown = separator.join(map(str, islice(items, most)))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def quote_some(texts: Collection[str], most: int = 5) -> str:
    """List the first `most` texts in quotes, and say how many more there are."""
    return some([quote(text) for text in texts], most)


def size(byte_count: int) -> str:
    """Write a number of bytes, in MiB if it is at least one."""
    return f"{byte_count / 2**20:,.0f} MiB" if byte_count >= 2**20 else count(byte_count, "byte")
