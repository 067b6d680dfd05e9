"""The interface of a column type.

Each type boils its cells down to numbers, a category, or both. `numbers.py` and `categories.py` then turn
those into features, so a type needs to know nothing of scaling, bins or one-hot codes. A date, for example,
becomes a time and its place in the day, the week and the year.

A type's *code* is its fitted state, like a fitted transformer. A *gap* is a missing value, and *target
statistics* are features that `statistics/` learns from the target. The defaults here suit a column of
numbers.
"""

from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict

from bolddriver_answers.datasets import Column, ColumnType
from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Input
from bolddriver_tables.table import Cells

from ...core.arrays import RowFeatures, RowValues
from ...core.tensors import Tensor
from ...spec import Spec
from ...spec.networks import Coding
from ..categories import CategoryCode
from ..constants import Constants
from ..numbers import NumberCode
from ..profiles import CellCounts, InputProfile, Scale

MOST_PROFILED_CELLS = 2**22
"""A larger column is profiled from a sample."""


class Width(NamedTuple):
    """A generous estimate of what a column adds to a network. Recipes size a job by it before any row is
    read.
    """

    features: int
    binned: int = 0
    """How many of its numbers may get bins."""
    vectors: int = 0
    """How many learned vectors (embeddings) it may need. If any, one of its features says which to use."""
    is_text: bool = False
    has_means: bool = False
    """Whether it may be target-encoded. This and `is_text` add target statistics, which `features` leaves
    out.
    """

    @classmethod
    def of_numbers(cls, count: int, column: Column, coding: Coding, distinct: int) -> Self:
        """Gives the width of `count` numbers that each have so many `distinct` values."""
        flags = 1 if column.missing else 0
        codes = min(coding.bins, distinct) + min(coding.frequent_values, distinct)
        return cls(features=count * (1 + flags + codes), binned=count)


class ColumnCode(Input):
    """One input of a model, and what was learned about it from the training rows."""

    model_config = ConfigDict(frozen=False, defer_build=False)

    numbers: tuple[NumberCode, ...] = ()
    """The code of each number that a cell gives."""
    category: CategoryCode | None = None
    """It is set if the model looks this input's strings up as a category."""
    is_text: bool = False
    """Whether the target statistics include text scores for this input."""
    has_means: bool = False
    """Whether they include a target encoding of it, which is the mean target of each of its values."""
    profile: InputProfile = InputProfile()
    """What later rows are compared with, to warn of a changed column."""

    dtype: ClassVar[str] = "float64"
    """The type that a model exported as a file takes this input as."""
    accepts: ClassVar[tuple[ColumnType, ...]] = ("number", "date", "array")
    """The types of cell that it can predict from."""

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        """Estimates the width from the column's description alone, within the limits in `coding`."""
        raise NotImplementedError

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        """Fills in this code from the training cells, and adds to `findings`."""
        raise NotImplementedError

    def hide_from_networks(self) -> None:
        """Takes this input's features away, but for any text scores. It then only serves as an id to look up.

        New ids are what the model was validated on, so they are no cause for a warning.
        """
        self.numbers, self.has_means = (), False
        self.profile = InputProfile(gap_share=self.profile.gap_share, unseen_share=1.0)
        if self.category:
            self.category = self.category.model_copy(update={"one_hot": 0, "embedded": 0})

    def feed(self, cells: Cells) -> NDArray[Any]:
        """Turns cells into the array that the model's graph takes."""
        values = cells.values.astype(np.float64, copy=False)
        return values if self.shape else values[:, None]

    def as_numbers(self, values: Tensor, constants: Constants) -> Annotated[Tensor, "rows numbers"]:
        """Turns what `feed` gave into one value for each of `numbers`. It is part of the graph."""
        return values

    @property
    def needs_float64(self) -> bool:
        """Tells whether a prediction may change if this input is rounded to float32."""
        is_looked_up_number = not self.numbers and not self.category
        return is_looked_up_number or not all(number.rounded or number.is_coarse for number in self.numbers)

    def describe(self, cells: Cells) -> InputProfile:
        """Makes the profile of these training cells. It has a scale only if some number varied."""
        sample = cells.take(slice(None, None, 1 + cells.values.size // MOST_PROFILED_CELLS))
        values, gaps = self._values_and_gaps(sample)
        varies = any(number.factor for number in self.numbers)
        return InputProfile(gap_share=gaps / values.size, scale=Scale.fit(values) if varies else None)

    def count(self, cells: Cells, later: CellCounts) -> None:
        """Adds later cells to the counts that are compared with the profile."""
        values, gaps = self._values_and_gaps(cells)
        later.gaps += gaps
        if self.profile.scale:
            later.add_numbers(values, self.profile.scale)

    def _values_and_gaps(self, cells: Cells) -> tuple[NDArray[Any], int]:
        """Gives the numbers, with NaN where there is none, and the count of gaps. One of the known `words`
        among the numbers, such as "refused", is neither a number nor a gap.
        """
        fed = self.feed(cells)
        return cells.values if self.words else fed, int(np.count_nonzero(np.isnan(fed)))

    def as_scalar(self, features: RowFeatures) -> RowValues | None:
        """Reduces this input's features to one value for each row, or gives None if it cannot.
        `evaluation/leaks.py` asks whether that value alone gives the target away. A number's first feature is
        its scaled value.
        """
        return features[:, 0]
