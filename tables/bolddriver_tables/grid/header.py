"""The top of a table: titles, the row of names, and a row of units."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from bolddriver_tables.cells.labels import spell
from bolddriver_tables.cells.values import clean_name
from bolddriver_tables.grid.rows import Row, filled, is_blank, is_comment, kind_of, number_in
from bolddriver_tables.raw import Reading
from bolddriver_tables.table import fold
from bolddriver_tables.wording import quote

_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]{1,3}|\S*[/²³°%]\S*|years?|days?|hours?|months?|count|units?", re.I)
_RULE = re.compile(r"[-=:+_ ]{3,}")
_MOST_TITLES = 30
_PROFILE_CELLS = 3000


@dataclass(frozen=True)
class Top:
    header: Row | None
    # The position of the first row of data.
    start: int


class Profile:
    """What each column holds in some rows that are surely data."""

    def __init__(self, rows: list[Row], width: int) -> None:
        rows = rows[: max(12, _PROFILE_CELLS // width)]
        self.rows = len(rows)
        self.columns = [[cells[at] for _, cells in rows if at < len(cells)] for at in range(width)]
        kinds = [Counter(map(kind_of, column)) for column in self.columns]
        self.of_values = [at for at, found in enumerate(kinds) if found["value"] > 2 * found["word"]]
        self.of_words = [at for at, found in enumerate(kinds) if found["word"] and at not in self.of_values]

    def among_values(self, cells: list[Any], kind: str) -> list[int]:
        """Where the row has a cell of this kind in a column of numbers or dates."""
        return [at for at in self.of_values if at < len(cells) and kind_of(cells[at]) == kind]

    def recurring(self, cells: list[Any]) -> int:
        """How many of the row's words appear again in their own column."""
        return sum(
            kind_of(cells[at]) == "word"
            and fold(cells[at]) in {fold(spell(cell)) for cell in self.columns[at]}
            for at in self.of_words
            if at < len(cells)
        )

    def is_unusual(self, at: int, number: float) -> bool:
        """Whether `number` is outside its column's range, or whole among fractions."""
        others = [other for other in map(number_in, self.columns[at]) if other is not None]
        if not others or not min(others) <= number <= max(others):
            return True
        return number % 1 == 0 and len(others) >= 5 and all(other % 1 for other in others)


def find_top(head: list[Row], reading: Reading) -> Top:
    """Find the header and the first row of data among the first rows of a file, none of them blank."""
    width = Counter(len(cells) for _, cells in head[len(head) // 2 :]).most_common(1)[0][0]
    first = _skip_titles(head, width, reading)
    number, cells = head[first]
    below = [row for row in head[first + 1 :] if row[1] != cells]
    profile = Profile(below[1:] if len(below) > 2 else below, width)

    has_header = reading.options.header
    if has_header is None:
        has_header = _names_known_columns(cells, reading) or _is_header(cells, profile, reading)
    if first and reading.options.header is not False and not has_header:
        # With no names under it, the last "title" holds them, as `# x,y` does, or else rows are too long.
        above = head[first - 1]
        if above[0] == number - 1 and (len(above[1]) == width or not is_comment(above[1], width)):
            first, has_header = first - 1, True
            number, cells = above[0], [re.sub(r"^#\s+", "", spell(above[1][0])), *above[1][1:]]
    for line, title in head[:first]:
        reading.notes.append(f"Skipped line {line}, above the table: {quote(' '.join(filled(title)))}.")
    if not has_header:
        return Top(None, first)

    start = first + 1
    while start < min(first + 3, len(head) - 1) and _is_units(head[start][1], profile):
        line, units = head[start]
        reading.notes.append(
            f"Skipped line {line}, which holds units and no data: {quote(' '.join(filled(units)))}."
        )
        start += 1
    return Top((number, cells), start)


def _skip_titles(head: list[Row], width: int, reading: Reading) -> int:
    """The position of the first row that belongs to the table."""
    candidates = head[: min(_MOST_TITLES, len(head) - 1)]
    known = next(
        (at for at, (_, cells) in enumerate(candidates) if _names_known_columns(cells, reading)), None
    )
    if known is not None and reading.options.header is not False:
        return known

    profile = Profile(head[len(head) // 2 :], width)
    usual = max(len(filled(cells)) for _, cells in head[len(head) // 2 :])
    first = 0
    for at, (line, cells) in enumerate(candidates):
        following_line, following = head[at + 1]
        size = len(filled(cells))
        if is_comment(cells, width) or _RULE.fullmatch("".join(filled(cells))):
            first = at + 1
        elif profile.recurring(cells) or (
            size >= usual and profile.among_values(cells, "value") and width > 2
        ):
            break
        elif (
            size == 1 < usual
            and kind_of(filled(cells)[0]) == "word"
            and (usual > 2 or not is_blank(cells[0]))
        ) or (
            _could_be_names(following, profile, usual)
            and (
                # A lesser row above the names: "Exported, 2024-03-05", or headings over groups of columns.
                size < len(filled(following)) - is_blank(cells[0]) or following_line > line + 1
            )
        ):
            first = at + 1
        elif size >= usual - 1 and not profile.among_values(cells, "value"):
            break
    return first


def _could_be_names(cells: list[Any], profile: Profile, usual: int) -> bool:
    names = filled(cells)
    return (
        len(set(names)) == len(names) >= usual - is_blank(cells[0])
        and len(profile.among_values(cells, "word")) > len(profile.of_values) / 2
        and not profile.recurring(cells)
        and not all(
            _UNIT.fullmatch(cells[at].strip()) and len(cells[at]) > 1
            for at in profile.among_values(cells, "word")
        )
    )


def _names_known_columns(cells: list[Any], reading: Reading) -> bool:
    """Whether the row is mostly names from the earlier file, or holds most of them."""
    if reading.like is None:
        return False
    known = {column.name for column in reading.like.columns}
    shared = known & {clean_name(spell(cell)) for cell in cells}
    return len(shared) > min(len(known), max(len(cells), 2)) / 2


def _is_header(cells: list[Any], profile: Profile, reading: Reading) -> bool:
    words, values = profile.among_values(cells, "word"), profile.among_values(cells, "value")
    recurring = profile.recurring(cells)
    if not profile.of_values:
        return _is_header_of_words(cells, recurring, profile, reading)
    if words and not values:
        return len(words) > recurring
    if recurring:
        return len(words) > max(recurring, len(values))
    return len(words) >= max(len(values), 1) or _numbers_are_names(cells, values, bool(words), profile)


def _is_header_of_words(cells: list[Any], recurring: int, profile: Profile, reading: Reading) -> bool:
    """With no column of numbers or dates to go by, names are the words that do not come again."""
    if recurring > len(profile.of_words) / 3 or (reading.like and not reading.like.layout.header):
        return False
    if profile.rows == 0:
        return "value" not in map(kind_of, cells)
    reading.notes.append("Took the first row as the column names. If it is data, set `header` to false.")
    return True


def _numbers_are_names(cells: list[Any], values: list[int], beside_words: bool, profile: Profile) -> bool:
    """Years, wavelengths, dates or 0, 1, 2: they rise from left to right, unlike the numbers below them."""
    numbers = [number_in(cells[at]) for at in values]
    known = [number for number in numbers if number is not None]
    if len(values) < 2:
        return False
    if not known:
        # Dates, over columns that are not dates.
        return all(any(number_in(cell) is not None for cell in profile.columns[at]) for at in values)
    steps = {round(after - before, 6) for before, after in pairwise(known)}
    if len(known) < len(values) or min(steps) <= 0 <= max(steps):
        return False
    unusual = sum(map(profile.is_unusual, values, known))
    if beside_words:
        return len(steps) == 1 or unusual > len(values) / 2
    if steps != {1}:
        return False
    if all(1900 <= number <= 2100 for number in known):
        return unusual == len(values)
    counts_columns = known == list(range(len(cells))) or (is_blank(cells[0]) and known[0] == 0)
    return counts_columns and not _counts_on(profile, values)


def _counts_on(profile: Profile, values: list[int]) -> bool:
    """Whether a first row of 0, 1, 2 is at home among the rows below: few columns, all of small integers."""
    numbers = [number_in(cell) for at in values for cell in profile.columns[at]]
    return len(values) < 5 and all(number is None or number % 1 == 0 for number in numbers)


def _is_units(cells: list[Any], profile: Profile) -> bool:
    if _RULE.fullmatch("".join(filled(cells))):
        return True
    words = profile.among_values(cells, "word")
    if not words or profile.among_values(cells, "value") or profile.recurring(cells):
        return False
    labels = filled([cells[at] for at in profile.of_words if at < len(cells)])
    if len(words) > 1 and (not labels or len({cells[at] for at in words}) > 1):
        return True
    return all(_UNIT.fullmatch(cells[at].strip()) for at in words) and all(
        _UNIT.fullmatch(label) or kind_of(label) == "gap" for label in labels
    )
