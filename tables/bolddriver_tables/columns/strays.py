"""Words in a column of numbers or dates."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.cells.gaps import is_gap
from bolddriver_tables.columns.column import RawColumn
from bolddriver_tables.table import fold
from bolddriver_tables.wording import count, quote, some

_MOST_REMEMBERED = 100


class Strays:
    """The cells that are no value, sorted into known ways of writing a gap and other words."""

    def __init__(self, column: RawColumn) -> None:
        self._column = column
        self._known = set(column.earlier.gaps if column.earlier else ())
        self._rows_of: dict[str, list[int]] = defaultdict(list)
        self._markers: set[str] = set()

    def add(self, text: str, row: int) -> None:
        word = fold(text)
        if not is_gap(word) and word not in self._known:
            self._rows_of[word].append(row)
        elif word:
            self._markers.add(text.strip())

    @property
    def rows(self) -> list[int]:
        return sorted(row for rows in self._rows_of.values() for row in rows)

    def are_few(self, values: NDArray[np.float64]) -> bool:
        """Whether the column is one of values with some words in it, rather than one of labels."""
        cells, words = sum(map(len, self._rows_of.values())), len(self._rows_of)
        if not cells:
            return True
        present = values[~np.isnan(values)]
        if cells <= 2 and cells < len(present):
            return True
        distinct = len(np.unique(present))
        # 0, 1, 2, 3+ is a scale, and its last step no mishap.
        is_scale = distinct <= 12 and any(map(str.isdigit, "".join(self._rows_of)))
        if distinct < 2 or (is_scale and cells > len(present) / 20):
            return False
        # "refused" or "<0.5" may be common, but the words are then few and the values many.
        few_words = (
            words <= distinct / 5 if distinct >= 10 else words < min(3, distinct) and cells < len(present)
        )
        return few_words or cells <= len(present) / 9

    def are_allowed(self, values: NDArray[np.float64]) -> bool:
        """Whether `types` made the column one of values despite its words, now or in the training file."""
        forced = self._column.name in self._column.options.types and not np.isnan(values).all()
        return forced or len(self._known) == _MOST_REMEMBERED

    def remembered(self) -> list[str]:
        return list(self._rows_of)[:_MOST_REMEMBERED]

    def notes(self, noun: str) -> list[str]:
        remarks = []
        if self._markers:
            remarks.append(
                f"has gaps written as {some([quote(marker) for marker in sorted(self._markers)])}."
            )
        if rows := self.rows:
            cited = ", ".join(map(self._column.cite, rows[:5])) + (", and more" if len(rows) > 5 else "")
            remarks.append(
                f"holds {noun}s, and has gaps in place of {count(len(rows), 'other cell')}: {cited}. "
                "To keep them, make it a category in `types`."
            )
        return [self._column.note(remark) for remark in remarks]
