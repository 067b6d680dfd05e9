"""A typed table in memory is a mapping from column names to `Cells`. Training and prediction take one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import ColumnType
from bolddriver_tables.normal_form import normalize


@dataclass(frozen=True)
class Cells:
    """These are the values of one column, with the rows on the first axis.

    What `values` holds depends on the column's type:

    - `number`: float64, with NaN for a gap (a missing value). It is never infinite.
    - `date`: the same, in seconds since 1970.
    - `array`: any numeric dtype, with further axes for each row's array.
    - `category` and `text`: int32 indices into `spellings`, which holds each distinct cell as it was written.
      A gap is spelled "". Several spellings, such as `Oak` and `oak`, may be one category, unless `keep_case`
      is set.

    If a word such as `refused` recurs among numbers, its rows are gaps in `values`. `words` is then a
    category column that holds the word in those rows, so that a model can still learn from it.
    """

    type: ColumnType
    values: Annotated[NDArray[Any], "rows ..."]
    spellings: tuple[str, ...] = ()
    keep_case: bool = False
    words: "Cells | None" = None

    def category(self, spelling: str) -> str:
        """Return the category that a spelling belongs to, which is its normal form."""
        return normalize(spelling, self.keep_case)

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Select some of the rows. `spellings` stays whole, so it may then hold some that no row uses."""
        return replace(self, values=self.values[rows], words=self.words and self.words.take(rows))

    def compacted(self) -> Self:
        """Keep only the spellings that some row uses, in the order that they first appear, as when read."""
        if not self.spellings:
            return replace(self, words=self.words and self.words.compacted())
        used, first_rows, places = np.unique(self.values, return_index=True, return_inverse=True)
        order = np.argsort(first_rows)
        spellings = tuple(self.spellings[index] for index in used[order].tolist())
        return replace(self, values=np.argsort(order).astype(np.int32)[places], spellings=spellings)


Table = Mapping[str, Cells]
