"""A table in memory, and the description of its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from numpy.typing import NDArray

from bolddriver_answers.datasets import ColumnType
from bolddriver_tables.normal_form import normalize


@dataclass(frozen=True)
class Cells:
    """One column's values, with the rows on the first axis.

    `number` and `date` (seconds since 1970) are float64 with NaN for a gap, and never infinite. `array` keeps
    its own numeric dtype. `category` and `text` are int32 positions in `spellings`, which holds each cell as
    it was written: `category` tells which of them are one category, and a gap is spelled "".

    Where a word such as `refused` recurs among numbers, its cells are gaps, and `words` is a `category`
    column that holds the word in those rows.
    """

    type: ColumnType
    values: NDArray[Any]
    spellings: tuple[str, ...] = ()
    keep_case: bool = False
    words: "Cells | None" = None

    def category(self, spelling: str) -> str:
        return normalize(spelling, self.keep_case)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        return replace(self, values=self.values[rows], words=self.words and self.words.take(rows))


Table = Mapping[str, Cells]
