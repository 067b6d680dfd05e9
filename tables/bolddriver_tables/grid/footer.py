"""The foot of a table: totals and footnotes."""

import math
import re
from collections.abc import Callable
from typing import Any

from bolddriver_tables.cells.labels import spell
from bolddriver_tables.cells.numbers import OTHER_MARK, parse_any_number
from bolddriver_tables.grid.header import Profile
from bolddriver_tables.grid.rows import Row, filled, is_blank, kind_of, number_in
from bolddriver_tables.table import fold
from bolddriver_tables.wording import quote

_TOTAL = re.compile(
    r"(?:grand |sub)?(?:totals?|totale|totaal|sum|summe|somme|gesamt\w*|insgesamt)\b.{0,20}|合計|合计|итого"
)
_SUMMARY = re.compile(r"(?:average|avg|mean|median|min|max|count|std|all|overall|mittelwert)[.:]?")
_FOOTNOTE = re.compile(
    r"[*†©]|(?:sources?|notes?|generated|exported|created|printed|end of|page)\b|\(?\d+ r(?:ow|ecord)s?\b"
)
MOST_FOOT_ROWS = 12


def find_foot(tail: list[Row], above: Callable[[int], list[Any]], profile: Profile) -> dict[int, str]:
    """Why each of the last rows is not data, by line. `above` gives a column's cells before `tail`."""
    reasons: dict[int, str] = {}
    for at in range(len(tail) - 1, 0, -1):
        line, cells = tail[at]

        def column(position: int, end: int = at) -> list[Any]:
            return above(position) + [row[position] for _, row in tail[:end] if position < len(row)]

        text = quote(" ".join(filled(cells)))
        if _is_summary(cells, column, profile):
            reasons[line] = f"which holds totals and no data: {text}"
        elif _is_footnote(cells, _is_set_apart(tail, at), column, profile):
            reasons[line] = f"below the table: {text}"
        else:
            break
    return reasons


def _is_set_apart(tail: list[Row], at: int) -> bool:
    """Whether the rows from `at` on follow the only blank line of the tail."""
    jumps = [row for row in range(1, len(tail)) if tail[row][0] > tail[row - 1][0] + 1]
    return 0 < len(jumps) < min(3, len(tail) // 2) and jumps[0] <= at


def _is_footnote(
    cells: list[Any], set_apart: bool, column: Callable[[int], list[Any]], profile: Profile
) -> bool:
    width, texts = len(profile.columns), filled(cells)
    if width == 1 or is_blank(cells[0]) or len(texts) > max(1, width // 3):
        return False
    if _FOOTNOTE.match(fold(texts[0])):
        return _is_new(texts[0], column(0))
    alone = len(texts) == 1 and kind_of(texts[0]) == "word"
    is_sentence = len(texts[0].split()) > max(
        (len(spell(cell).split()) for cell in profile.columns[0]), default=1
    )
    return alone and (set_apart or 0 in profile.of_values or is_sentence) and _is_new(texts[0], column(0))


def _is_summary(cells: list[Any], column: Callable[[int], list[Any]], profile: Profile) -> bool:
    words = {at: fold(cell) for at, cell in enumerate(cells) if kind_of(cell) == "word" and cell[0] != "="}
    numbers = [at for at in profile.of_values if at < len(cells) and number_in(cells[at]) is not None]
    if len(words) > 1 and len(set(words.values())) > 1:
        return False
    at, label = next(iter(words.items()), (None, ""))
    if at is not None and not _is_new(label, column(at)):
        return False
    out_of_place = at in profile.of_values or any(
        is_blank(cells[at]) for at in profile.of_words if at < len(cells)
    )
    if re.fullmatch(r"(?:grand )?totals?:?", label) and numbers:
        return True
    if (_TOTAL.fullmatch(label) or _SUMMARY.fullmatch(label)) and out_of_place:
        return True
    # Without a telling label the arithmetic decides, and in a few small numbers that can be chance.
    telling = bool(_TOTAL.fullmatch(label))
    if not numbers or not (telling or out_of_place or profile.rows >= 6):
        return False
    sums = (_is_sum(cells[at], column(at)) for at in numbers)
    return any(sums) if telling else all(sums)


def _is_new(label: str, cells: list[Any]) -> bool:
    return fold(label) not in {fold(cell) for cell in set(cells) if isinstance(cell, str)}


def _is_sum(total: str | float, cells: list[Any]) -> bool:
    """Whether `total` is the sum of three or more cells of one sign, with either decimal mark."""
    for mark in OTHER_MARK:

        def value(cell: str | float, mark: Any = mark) -> float:
            number = parse_any_number(cell, mark) if isinstance(cell, str) else (cell,)
            return number[0] if number else 0.0

        expected = value(total)
        # An ordinary row is not larger than all before it, and this shows within a few cells.
        if any(abs(value(cell)) >= abs(expected) for cell in cells):
            continue
        terms = [term for term in map(value, cells) if term]
        if (
            len(terms) >= 3
            and math.isclose(sum(terms), expected, rel_tol=1e-4)
            and sum(map(abs, terms)) < 2 * abs(expected)
        ):
            return True
    return False
