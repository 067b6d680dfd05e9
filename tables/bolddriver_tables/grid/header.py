"""The top of a table: titles, the row of names, and a row of units."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from bolddriver_tables.cells.labels import spell
from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import Row, filled, is_blank, is_comment, kind_of, number_in
from bolddriver_tables.raw import Reading
from bolddriver_tables.wording import quote

_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]{1,3}|\S*[/²³°%]\S*|years?|days?|hours?|months?|count|units?", re.I)
_RULE = re.compile(r"[-=:+_ ]{3,}")
_COMMENT_SIGN = re.compile(r"^#\s+(?!of\b)")
_MOST_TITLES = 30


@dataclass(frozen=True)
class Top:
    header: Row | None
    # The position of the first row of data.
    start: int


def find_top(head: list[Row], reading: Reading) -> Top:
    """Find the header and the first row of data among the first rows of a file, none of them blank."""
    width = Counter(len(cells) for _, cells in head[len(head) // 2 :]).most_common(1)[0][0]
    first = _skip_titles(head, width, reading)
    line, cells = head[first]
    below = [row for row in head[first + 1 :] if row[1] != cells]
    # The row right below may be one of units.
    profile = Profile(
        below[1:] if len(below) > 1 and _is_units(below[0][1], Profile(below[1:], width)) else below, width
    )

    has_header = reading.options.header
    if has_header is None:
        has_header = _names_known_columns(cells, reading) or _is_header(cells, profile, reading)
        if not has_header and first and _may_hold_names(head[first - 1], line, width):
            first, has_header = first - 1, True
            line, (name, *others) = head[first]
            cells = [_COMMENT_SIGN.sub("", spell(name)), *others]
    for row in head[:first]:
        _note_skipped(row, "above the table", reading)
    if not has_header:
        return Top(None, first)

    start = first + 1
    while start < min(first + 3, len(head) - 1) and _is_units(head[start][1], profile):
        _note_skipped(head[start], "which holds units and no data", reading)
        start += 1
    return Top((line, cells), start)


def _note_skipped(row: Row, reason: str, reading: Reading) -> None:
    reading.notes.append(f"Skipped line {row[0]}, {reason}: {quote(' '.join(filled(row[1])))}.")


def _skip_titles(head: list[Row], width: int, reading: Reading) -> int:
    """The position of the first row that belongs to the table."""
    candidates = head[: min(_MOST_TITLES, len(head) - 1)]
    known = next(
        (at for at, (_, cells) in enumerate(candidates) if _names_known_columns(cells, reading)), None
    )
    if known is not None and reading.options.header is not False and not is_comment(head[known][1], width):
        return known

    lower_half = head[len(head) // 2 :]
    profile = Profile(lower_half, width)
    usual = max(len(filled(cells)) for _, cells in lower_half)
    first = 0
    for at, (line, cells) in enumerate(candidates):
        texts = filled(cells)
        is_full = len(texts) >= usual - is_blank(cells[0])
        set_apart = head[at + 1][0] > line + 1
        if is_comment(cells, width) or _RULE.fullmatch("".join(texts)):
            first = at + 1
        elif profile.recurring(cells) or (is_full and width > 2 and not set_apart):
            break
        elif _is_caption(cells, width, is_full, set_apart) or (
            _could_be_names(head[at + 1][1], profile, usual)
            and (not is_full or _gives_way(cells, head[at + 1][1], profile, set_apart))
        ):
            first = at + 1
        elif is_full and not profile.among_values(cells, "value"):
            break
    return first


def _is_caption(cells: list[Any], width: int, is_full: bool, set_apart: bool) -> bool:
    """A lone phrase, a fact such as `Author:,Ann`, or a short line with a blank one below it."""
    first, *others = filled(cells)
    if kind_of(first) != "word":
        return False
    is_fact = first.endswith(":") and len(others) == 1 and not others[0].endswith(":")
    return is_fact or (not is_full and (not others or (set_apart and len(cells) < width)))


def _could_be_names(cells: list[Any], profile: Profile, usual: int) -> bool:
    names = filled(cells)
    words = [cells[at].strip() for at in profile.among_values(cells, "word")]
    return (
        len(set(names)) == len(names) >= usual - is_blank(cells[0])
        and len(words) > len(profile.of_values) / 2
        and not profile.recurring(cells)
        and not all(word[0] in "([" for word in words)
    )


def _gives_way(cells: list[Any], following: list[Any], profile: Profile, set_apart: bool) -> bool:
    """Of two full rows that could both be the names, whether the upper one is only a title."""
    if profile.among_values(cells, "value"):
        return set_apart or len(profile.among_values(following, "word")) > 1
    return set_apart and not all(map(_UNIT.fullmatch, filled(following)))


def _may_hold_names(title: Row, first_line: int, width: int) -> bool:
    """A line right above the data is its header, even as `# x,y`, and even if the rows are then too long."""
    line, cells = title
    if spell(cells[0]).startswith("sep="):
        return False
    return line == first_line - 1 and (len(cells) == width or not is_comment(cells, width))


def _names_known_columns(cells: list[Any], reading: Reading) -> bool:
    """Whether the row is mostly names from the earlier file, or holds most of them."""
    if reading.like is None:
        return False
    known = {column.name for column in reading.like.columns}
    shared = known & {clean_name(spell(cell)) for cell in cells}
    return len(shared) > min(len(known), max(len(cells), 2)) / 2


def _is_header(cells: list[Any], profile: Profile, reading: Reading) -> bool:
    """Names are words above numbers, and words that do not come again."""
    words, values = profile.among_values(cells, "word"), profile.among_values(cells, "value")
    recurring = profile.recurring(cells)
    if not profile.of_values:
        return _is_header_of_words(cells, profile, reading)
    if len(words) >= max(1, recurring, len(values) + 1):
        return True
    return bool(values) and not recurring and _values_are_names(cells, values, profile)


def _is_header_of_words(cells: list[Any], profile: Profile, reading: Reading) -> bool:
    if profile.recurring(cells) > profile.foreign(cells) or (reading.like and not reading.like.layout.header):
        return False
    if profile.rows == 0:
        return "value" not in map(kind_of, cells)
    reading.notes.append("Took the first row as the column names. If it is data, set `header` to false.")
    return True


def _values_are_names(cells: list[Any], values: list[int], profile: Profile) -> bool:
    """Years, wavelengths, dates or 0, 1, 2: they run in one direction, unlike the numbers below them."""
    numbers = [number for at in values if (number := number_in(cells[at])) is not None]
    if not numbers:
        return all(map(profile.numbers, values))
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    if len(numbers) < len(values) or (steps and min(steps) <= 0 <= max(steps)):
        return False

    unusual = sum(map(profile.is_unusual, values, numbers)) / len(values)
    are_years = all(number % 1 == 0 and 1900 <= number <= 2100 for number in numbers)
    counts_up = steps == {1} and numbers[0] in (0, 1)
    is_series = len(steps) == 1 and len(values) > 2
    if profile.among_values(cells, "word"):
        return unusual > 0.5 or is_series or are_years or (counts_up and numbers[0] == 0)
    if profile.foreign(cells) and (unusual > 0.5 or is_series):
        return True
    if are_years:
        return unusual == 1 or (len(values) > 2 and steps == {1})
    return counts_up and (len(values) >= 6 or (numbers[0] == 0 and unusual > 0.5))


def _is_units(cells: list[Any], profile: Profile) -> bool:
    if _RULE.fullmatch("".join(filled(cells))) or set(filled(cells)) == {"-"}:
        return True
    words = [cells[at].strip() for at in profile.among_values(cells, "word")]
    if not words or profile.among_values(cells, "value") or profile.recurring(cells):
        return False
    labels = [
        label
        for label in filled([cells[at] for at in profile.labels if at < len(cells)])
        if kind_of(label) != "gap"
    ]
    return len(set(words)) > 1 or (len(words) > 1 and not labels) or all(map(_UNIT.fullmatch, words + labels))
