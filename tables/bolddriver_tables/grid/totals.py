"""This finds the rows that are about the other rows: totals at the foot, and subtotals between.

Left in, a total would be a huge outlier in training. But dropping a real row is as bad, and a company may
well be called Total. So there are two kinds of evidence: a row's label, and whether its numbers really are
the sums of those above it. At the foot a clear label is enough, if no earlier row has it. Within the table
the sums must always agree.

The `Profile` says which columns hold *values* (numbers or dates) and which hold words.
"""

import math
import re
from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.numbers import OTHER_MARK
from bolddriver_tables.cells.values import Cell
from bolddriver_tables.grid.profile import Profile
from bolddriver_tables.grid.rows import filled, kind_of, number_in
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import DecimalMark
from bolddriver_tables.raw import RawCells, factorize, matches

_TOTAL_WORD = (
    r"(?:grand |sub[- ]?|sous[- ]|zwischen|teil)?"
    r"(?:total[se]?|totaal|sum|summe|somme|(?:ins)?gesamt\w*|合計|合计|小計|小计|итого)"
)
_TOTAL = re.compile(rf"{_TOTAL_WORD}\b:?")
# A label that begins or ends like a subtotal's: North Total, Subtotal: March, Nord Ergebnis.
_SUBTOTAL = rf"(?i)^\s*{_TOTAL_WORD}\b|\b(?:{_TOTAL_WORD}|ergebnis|result):?\s*$"
# A pivot table labels its margins `All`, or not at all. So may a real row be, and only the sums can tell.
_MARGIN = r"(?i)^\s*(?:\(?all\)?|overall|alle)?\s*$"
# The label of a summary row that is no sum.
_STATISTIC = re.compile(r"(?:average|avg|mean|median|min|max|count|std|all|overall|mittelwert)[.:]?")
# Subtotals are looked for by the first few columns of words, and checked in the last few of numbers.
_COLUMNS_SEARCHED = 4
# This bounds the search for subtotals: how many candidates may fail, and how far back each is tried.
_MOST_MISSES = 20
# A sum may be off by this share, since the numbers in a report are rounded.
_SUM_TOLERANCE = 1e-4
# In a table with fewer rows, an ordinary last row is too often the sum of the others by chance.
_FEWEST_ROWS_TO_TRUST_SUMS = 6
# Larger numbers are left out of sums, which could otherwise overflow.
_LARGEST_TERM = 1e100


class Totals:
    """This judges the rows of one table. A `row` is a row's index, and `at` is a column's position.

    `column` fetches all the cells of a column by its position.
    """

    def __init__(self, column: Callable[[int], RawCells], profile: Profile) -> None:
        self._column = column
        self._profile = profile
        self._numbers: dict[tuple[int, DecimalMark], NDArray[np.float64]] = {}

    def is_total(self, row: int, cells: list[Cell]) -> bool:
        """Tell whether a row at the foot sums up, or otherwise summarises, the rows above it."""
        if len(self._profile.columns) == 1 and not self._profile.of_values:
            return False
        words = {
            at: normalize(cell)
            for at, cell in enumerate(cells)
            if isinstance(cell, str) and kind_of(cell) == "word" and not cell.startswith("=")
        }
        at, label = next(iter(words.items()), (None, ""))
        if len(set(words.values())) > 1 and not _TOTAL.match(label):
            return False
        profile = self._profile
        out_of_place = at in profile.of_values or profile.has_unusual_blank(cells)
        is_labelled = _TOTAL.fullmatch(label) or (_STATISTIC.fullmatch(label) and out_of_place)
        numbers = [at for at in profile.of_values if at < len(cells) and number_in(cells[at]) is not None]
        sums = (self._is_grand_total(cells[position], position, row) for position in numbers)
        if is_labelled and len(set(words.values())) == 1:
            is_total = True
        elif _TOTAL.match(label):
            is_total = any(sums)
        else:
            # Without a telling label the sums decide, and among a few small numbers they can be chance.
            is_total = (
                bool(numbers) and (out_of_place or profile.rows >= _FEWEST_ROWS_TO_TRUST_SUMS) and all(sums)
            )
        return is_total and (at is None or self.is_new(label, at, row))

    def find_subtotals(self, rows: int) -> tuple[list[int], list[int]]:
        """Search the first `rows` rows for subtotals.

        Return those that add up, and then those that look like subtotals but do not add up. The latter stay
        in the data, with a warning.
        """
        profile = self._profile
        labelled = np.zeros(rows, bool)
        unlabelled = []
        for at in sorted({0, *list(profile.labels)[:_COLUMNS_SEARCHED]}):
            texts = self._column(at).written.head(rows)
            labelled |= matches(texts, _SUBTOTAL)
            if at in profile.labels:
                unlabelled.append(np.flatnonzero(matches(texts, _MARGIN)))
        found = self._adding_up(np.flatnonzero(labelled), labelled=True)
        for candidates in unlabelled:
            if not found and 1 < len(candidates) <= rows / 3:
                found = self._adding_up(candidates, labelled=False)
        doubtful = sorted(set(np.flatnonzero(labelled).tolist()) - set(found))
        return found, [row for row in doubtful[:_MOST_MISSES] if self._stands_out(row)]

    def _adding_up(
        self, candidates: Annotated[NDArray[np.intp], "candidates"], *, labelled: bool
    ) -> list[int]:
        """Return the `candidates` that hold the sums of the rows since an earlier candidate, or since the
        top.

        If they are `labelled` as subtotals, one column that adds up is enough. Otherwise no column may
        disagree. To rule out chance, none is returned unless most candidates add up, and one of them over
        several rows.
        """
        if not len(candidates):
            return []
        positions = [at for at in sorted(self._profile.of_values) if self._profile.numbers(at)]
        found: list[int] = []
        starts = [0]
        is_data = np.ones(candidates.max(initial=0) + 1, bool)
        is_sure = False
        for tried, row in enumerate(candidates.tolist()):
            if tried > 2 * len(found) + _MOST_MISSES:
                break
            # A year's subtotal reaches back over those of its months, so earlier starts are tried too.
            for start in starts[: -_MOST_MISSES - 1 : -1] + starts[:1]:
                terms = start + np.flatnonzero(is_data[start:row])
                sums = [self._adds_up(at, terms, row) for at in positions[-_COLUMNS_SEARCHED:]]
                if any(sums) and (labelled or False not in sums):
                    found.append(row)
                    is_data[row] = False
                    is_sure |= len(terms) > 1
                    break
            starts.append(row + 1)
        is_rule = len(found) > len(candidates) / 2
        return found if is_sure and is_rule else []

    def _adds_up(self, at: int, terms: Annotated[NDArray[np.intp], "terms"], row: int) -> bool | None:
        """Tell whether a column's number in `row` is the sum of those in the rows `terms`, with either
        decimal mark.

        The result is `None` if that cell is 0 or no number, and so proves nothing.
        """
        verdict = None
        for mark in OTHER_MARK:
            numbers = self._numbers_in(at, mark)
            if np.nan_to_num(numbers[row]):
                if math.isclose(np.nansum(numbers[terms]), numbers[row], rel_tol=_SUM_TOLERANCE):
                    return True
                verdict = False
        return verdict

    def _is_grand_total(self, total: Cell, at: int, row: int) -> bool:
        """Tell whether `total` is the sum of three or more numbers above it, and exceeds the first ones."""
        # This quick test on the sampled cells rules out most rows, and spares parsing the whole column.
        first = self._profile.columns[at][:row]
        if all(
            any(abs(number_in(cell, mark) or 0) >= abs(number_in(total, mark) or 0) for cell in first)
            for mark in OTHER_MARK
        ):
            return False
        terms = np.nan_to_num(self._numbers_in(at, ".")[:row])
        is_mostly_one_sign = np.abs(terms).sum() < 2 * abs(terms.sum())
        if np.count_nonzero(terms) < 3 or not is_mostly_one_sign:
            return False
        return bool(self._adds_up(at, np.arange(row), row))

    def _numbers_in(self, at: int, mark: DecimalMark) -> Annotated[NDArray[np.float64], "rows"]:
        """Parse a whole column with one decimal mark, once. Cells that are no numbers become NaN."""
        if (at, mark) not in self._numbers:
            cells = self._column(at)
            values = cells.plain_numbers(mark)
            rest = np.flatnonzero(np.isnan(values))
            texts, codes = factorize(cells.take(rest).written)
            values[rest] = np.array([number_in(text, mark) for text in texts], np.float64)[codes]
            self._numbers[at, mark] = np.where(np.abs(values) < _LARGEST_TERM, values, np.nan)
        return self._numbers[at, mark]

    def is_new(self, label: str, at: int, row: int) -> bool:
        """Tell whether no earlier row has this label in the column. One that recurs is a category."""
        if at >= len(self._profile.columns):
            return True
        above = self._column(at).written.head(row).unique()
        return normalize(label) not in map(normalize, above)

    def _stands_out(self, row: int) -> bool:
        """Tell whether a row has an unusual blank, or a cell that begins with "sub"."""
        one_row = slice(row, row + 1)
        cells = [self._column(at).take(one_row).to_list()[0] for at in range(len(self._profile.columns))]
        return self._profile.has_unusual_blank(cells) or any(
            normalize(text).startswith("sub") for text in filled(cells)
        )
