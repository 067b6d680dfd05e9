"""This handles the cells of a number or date column that the fast conversion could not read.

Those cells are the *leftovers*. Some are values in a rarer form, such as `$1,200`. The others, such as
`refused` or a typing error, are called *words*. The words decide the column's fate: if they are few they
become gaps (missing values), and if they are many the column is read as categories.

Words are kept in the column's notation, so that they are gaps in later prediction rows too.
"""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Generic, TypeVar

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

# A notation keeps at most this many words as gaps.
_MOST_REMEMBERED = 100
# At most this many words are passed to a model as answers of their own.
_MOST_RECURRING = 10
# The thresholds from here on are rules of thumb.
# A word recurs if it fills this many cells, and at least one in every so many rows.
_FEWEST_RECURRENCES = 3
_ROWS_PER_RECURRENCE = 200
# This many cells with words are always few, as long as there are more with values.
_STRAY_CELLS = 2
# So are words in up to a tenth of the filled cells.
_VALUES_PER_WORD_CELL = 9
# With at least this many distinct values, there may be one distinct word for every so many of them.
_MANY_VALUES = 10
_DISTINCT_VALUES_PER_WORD = 5


class Leftovers(Generic[Value]):
    """These are a column's leftover cells, arranged so that each distinct text is parsed only once.

    - `rows` are their indices in the column.
    - `texts` are the distinct ones, and `counts` says how many cells hold each.
    - `codes` gives, for each of `rows`, its index in `texts`.
    - `words` counts the cells of each word, by its normal form. `read` fills it.
    """

    def __init__(self, column: RawColumn, rows: Annotated[NDArray[np.intp], "leftovers"]) -> None:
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
        """Parse each of `texts` with `read`. One that raises `Misfit` counts as a word, and gets `gap`."""
        values = []
        for position, text in enumerate(self.texts):
            try:
                values.append(read(text))
            except Misfit:
                values.append(gap)
                self.words[normalize(text)] += self.counts[position]
                self._is_word[position] = True
        return values

    def rows_where(
        self, marked: list[bool] | Annotated[NDArray[np.bool_], "texts"]
    ) -> Annotated[NDArray[np.intp], "marked_rows"]:
        """Return the column's rows that hold a marked text. `marked` has a flag for each of `texts`."""
        return self.rows[np.array(marked, bool)[self.codes]]

    def word_rows(self) -> NDArray[np.intp]:
        """Return the column's rows that hold a word."""
        return self.rows_where(self._is_word)

    def recurring_words(self) -> list[str]:
        """Return the words common enough to be an answer, such as `refused`, and not a typing error."""
        fewest = max(_FEWEST_RECURRENCES, len(self._column.cells) / _ROWS_PER_RECURRENCE)
        return [word for word, cells in self._commonest(_MOST_RECURRING) if cells >= fewest]

    def remembered_words(self) -> list[str]:
        """Return the words to keep as gaps in the notation: the training file's, then the commonest here."""
        common = [word for word, _ in self._commonest(_MOST_REMEMBERED)]
        return [*self._column.earlier.gaps, *common][:_MOST_REMEMBERED]

    def _commonest(self, most: int) -> list[tuple[str, int]]:
        """List the commonest words with their counts, leaving out any too long to store in a description."""
        short = Counter({word: cells for word, cells in self.words.items() if len(word) <= LONGEST_VALUE})
        return short.most_common(most)

    def words_are_few(self, values: Annotated[NDArray[np.float64], "rows"]) -> bool:
        """Tell whether the column is values with a few words among them, and not categories.

        `values` is the whole column as it was read, with NaN for gaps and words.
        """
        cells = self.words.total()
        if not cells:
            return True
        present = values[~np.isnan(values)]
        if cells <= _STRAY_CELLS and cells < len(present):
            return True
        distinct = len(np.unique(present))
        if distinct < 2:
            return False
        if cells <= len(present) / _VALUES_PER_WORD_CELL:
            return True
        # Words may fill many cells, as `refused` does, if only a few different ones stand among many values.
        if distinct >= _MANY_VALUES:
            return len(self.words) <= distinct / _DISTINCT_VALUES_PER_WORD
        return len(self.words) < min(3, distinct) and cells < len(present)

    def words_are_allowed(self, values: Annotated[NDArray[np.float64], "rows"]) -> bool:
        """Tell whether any number of words is acceptable, because the user asked for this type in `types`.

        That also holds if the training file had more words than could be remembered, since the rest may turn
        up here.
        """
        forced = self._column.name in self._column.options.types and not np.isnan(values).all()
        return forced or len(self._column.earlier.gaps) == _MOST_REMEMBERED

    def findings(self, noun: str, known: list[str]) -> list[Finding]:
        """Report the words that became gaps, apart from the `known` ones, which a model is told of.

        `noun` is "number" or "date".
        """
        if self.words.keys() <= set(known):
            return []
        rows = self.rows_where(self._is_word & [normalize(text) not in known for text in self.texts])
        cited = ", ".join(self._column.cite(int(row)) for row in rows[:5])
        remark = (
            f"holds {noun}s, and has gaps in place of {count(len(rows), 'other cell')}: "
            f"{cited}{', and more' if len(rows) > 5 else ''}. To keep them, make it a category in `types`."
        )
        return [self._column.finding(ReaderFinding.UNREADABLE_CELLS, remark)]
