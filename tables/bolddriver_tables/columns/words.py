"""Words in a column of numbers or dates."""

from collections import Counter
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding
from bolddriver_tables.cells import Misfit
from bolddriver_tables.columns.column import RawColumn
from bolddriver_tables.findings import ReaderFinding
from bolddriver_tables.normal_form import normalize
from bolddriver_tables.options import LONGEST_VALUE
from bolddriver_tables.raw import factorize
from bolddriver_tables.wording import count

Value = TypeVar("Value")

_MOST_REMEMBERED = 100
_MOST_RECURRING = 10


class Leftovers(Generic[Value]):
    """The cells that were not read in bulk. Each different one is read once, as a value or a word."""

    def __init__(self, column: RawColumn, rows: NDArray[np.intp]) -> None:
        self._column = column
        self.rows = rows
        self.texts: list[str] = []
        self.codes = rows
        if len(rows):
            self.texts, self.codes = factorize(column.cells.take(rows).spelled())
        self.counts: list[int] = np.bincount(self.codes).tolist()
        self.words = Counter[str]()
        self._is_word = np.zeros(len(self.texts), bool)

    def read(self, read: Callable[[str], Value], gap: Value) -> list[Value]:
        """The value of each of `texts`, with `gap` for the words."""
        values = []
        for position, text in enumerate(self.texts):
            try:
                values.append(read(text))
            except Misfit:
                values.append(gap)
                self.words[normalize(text)] += self.counts[position]
                self._is_word[position] = True
        return values

    def rows_where(self, marked: list[bool] | NDArray[np.bool_]) -> NDArray[np.intp]:
        """The rows that hold those of `texts` that are marked."""
        return self.rows[np.array(marked, bool)[self.codes]]

    def word_rows(self) -> NDArray[np.intp]:
        return self.rows_where(self._is_word)

    def recurring_words(self) -> list[str]:
        """The words that are an answer of their own, such as `refused`, and no slip."""
        fewest = max(3, len(self._column.cells) / 200)
        return [word for word, cells in self._commonest(_MOST_RECURRING) if cells >= fewest]

    def remembered_words(self) -> list[str]:
        common = [word for word, _ in self._commonest(_MOST_REMEMBERED)]
        return [*self._column.earlier.gaps, *common][:_MOST_REMEMBERED]

    def _commonest(self, most: int) -> list[tuple[str, int]]:
        """List the commonest words with their counts, leaving out any too long to store in a description."""
        short = Counter({word: cells for word, cells in self.words.items() if len(word) <= LONGEST_VALUE})
        return short.most_common(most)

    def words_are_few(self, values: NDArray[np.float64]) -> bool:
        """Whether the column is one of values with some words in it, rather than one of labels."""
        cells = self.words.total()
        if not cells:
            return True
        present = values[~np.isnan(values)]
        if cells <= 2 and cells < len(present):
            return True
        distinct = len(np.unique(present))
        if distinct < 2:
            return False
        if cells <= len(present) / 9:
            return True
        # A word may be common, but the words are then few and the values many.
        if distinct >= 10:
            return len(self.words) <= distinct / 5
        return len(self.words) < min(3, distinct) and cells < len(present)

    def words_are_allowed(self, values: NDArray[np.float64]) -> bool:
        """Whether `types` made the column one of values despite its words, now or in the training file."""
        forced = self._column.name in self._column.options.types and not np.isnan(values).all()
        return forced or len(self._column.earlier.gaps) == _MOST_REMEMBERED

    def findings(self, noun: str, known: list[str]) -> list[Finding]:
        """Names the words that became gaps. Those that are `known` to a model are left aside."""
        if self.words.keys() <= set(known):
            return []
        rows = self.rows_where(self._is_word & [normalize(text) not in known for text in self.texts])
        cited = ", ".join(self._column.cite(int(row)) for row in rows[:5])
        remark = (
            f"holds {noun}s, and has gaps in place of {count(len(rows), 'other cell')}: "
            f"{cited}{', and more' if len(rows) > 5 else ''}. To keep them, make it a category in `types`."
        )
        return [self._column.finding(ReaderFinding.UNREADABLE_CELLS, remark)]
