"""The foot of a table: totals and footnotes."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from bolddriver_tables.cells.labels import spell
from bolddriver_tables.cells.numbers import OTHER_MARK
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import Row, filled, is_blank, kind_of, number_in
from bolddriver_tables.table import fold
from bolddriver_tables.wording import quote

MOST_FOOT_ROWS = 12

_TOTAL = re.compile(
    r"(?:grand |sub)?(?:total[se]?|totaal|sum|summe|somme|(?:ins)?gesamt\w*|合計|合计|итого)\b:?"
)
_STATISTIC = re.compile(r"(?:average|avg|mean|median|min|max|count|std|all|overall|mittelwert)[.:]?")
_FOOTNOTE = re.compile(
    r"[*†©]|(?:sources?|notes?|generated|exported|created|printed|end of|page)\b|\(?\d+ r(?:ow|ecord)s?\b"
)

# The cells above a row, in the column at a position.
Above = Callable[[int], list[Any]]


def find_foot(tail: list[Row], before_tail: Above, profile: Profile) -> dict[int, str]:
    """Which of a table's last rows are not data, and why, by line."""

    def above(row: int, position: int) -> list[Any]:
        return before_tail(position) + [cells[position] for _, cells in tail[:row] if position < len(cells)]

    reasons: dict[int, str] = {}
    for row in range(len(tail) - 1, 0, -1):
        line, cells = tail[row]
        text = quote(" ".join(filled(cells)))
        if _is_summary(cells, partial(above, row), profile):
            reasons[line] = f"which holds totals and no data: {text}"
        elif _is_footnote(cells, partial(above, row), profile, _is_set_apart(tail, row)):
            reasons[line] = f"below the table: {text}"
        else:
            break
    return reasons


def _is_set_apart(tail: list[Row], row: int) -> bool:
    """Whether a blank line comes before the row, in a table that otherwise has next to none."""
    jumps = [at for at in range(1, len(tail)) if tail[at][0] > tail[at - 1][0] + 1]
    return 0 < len(jumps) < min(3, len(tail) // 2) and jumps[0] <= row


def _is_footnote(cells: list[Any], above: Above, profile: Profile, set_apart: bool) -> bool:
    width, texts = len(profile.columns), filled(cells)
    if width == 1 or is_blank(cells[0]) or len(texts) > max(1, width // 3):
        return False
    longest = max((len(spell(cell).split()) for cell in profile.columns[0]), default=1)
    stands_out = set_apart or 0 in profile.of_values or len(texts[0].split()) > longest + 1
    is_remark = len(texts) == 1 and kind_of(texts[0]) == "word" and stands_out
    return (is_remark or bool(_FOOTNOTE.match(fold(texts[0])))) and _is_new(texts[0], above(0))


def _is_summary(cells: list[Any], above: Above, profile: Profile) -> bool:
    words = {at: fold(cell) for at, cell in enumerate(cells) if kind_of(cell) == "word" and cell[0] != "="}
    numbers = [at for at in profile.of_values if at < len(cells) and number_in(cells[at]) is not None]
    at, label = next(iter(words.items()), (None, ""))
    alone = len(set(words.values())) <= 1
    if not (alone or _TOTAL.match(label)) or (at is not None and not _is_new(label, above(at))):
        return False
    out_of_place = at in profile.of_values or profile.has_unusual_blank(cells)
    if alone and (_TOTAL.fullmatch(label) or (_STATISTIC.fullmatch(label) and out_of_place)):
        return True

    sums = (_is_sum(cells[position], above(position)) for position in numbers)
    if _TOTAL.match(label):
        return any(sums)
    # Without a telling label the arithmetic decides, and among a few small numbers that can be chance.
    return bool(numbers) and (out_of_place or profile.rows >= 6) and all(sums)


def _is_new(label: str, cells: list[Any]) -> bool:
    return fold(label) not in {fold(cell) for cell in set(cells) if isinstance(cell, str)}


def _is_sum(total: str | float, cells: list[Any]) -> bool:
    """Whether `total` is the sum of three or more cells, mostly of one sign, with either decimal mark."""
    for mark in OTHER_MARK:
        expected = number_in(total, mark) or 0
        # An ordinary row is not larger than all before it, and that shows within a few cells.
        if any(abs(number_in(cell, mark) or 0) >= abs(expected) for cell in cells):
            continue
        terms = [term for cell in cells if (term := number_in(cell, mark))]
        adds_up = math.isclose(sum(terms), expected, rel_tol=1e-4)
        if adds_up and len(terms) >= 3 and sum(map(abs, terms)) < 2 * abs(expected):
            return True
    return False
