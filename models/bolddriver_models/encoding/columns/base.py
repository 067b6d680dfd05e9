"""What the recipes, the encoding, the predictor and the exports ask of a column's type."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict

from bolddriver_answers.datasets import Column, ColumnType
from bolddriver_answers.findings import Finding
from bolddriver_answers.models import Input
from bolddriver_tables.table import Cells

from ...core.tensors import Tensor
from ...spec import Spec
from ...spec.networks import Coding
from ..categories import CategoryCode
from ..constants import Constants
from ..numbers import NumberCode
from ..profiles import Profile, Scale, Tally

MOST_PROFILED_CELLS = 2**22


class Width(NamedTuple):
    """The most that a column can add to a network."""

    features: int
    binned: int = 0
    """How many of its numbers may get bins."""
    vectors: int = 0
    """Learned ones. With any, one of the features says which."""
    is_text: bool = False
    has_means: bool = False
    """These two add statistics, which `features` does not count."""

    @classmethod
    def of_numbers(cls, count: int, column: Column, coding: Coding, distinct: int) -> Self:
        flags = 1 if column.missing else 0
        codes = min(coding.bins, distinct) + min(coding.frequent_values, distinct)
        return cls(features=count * (1 + flags + codes), binned=count)


class ColumnCode(Input):
    """An input, and what was learned about it from the training rows."""

    model_config = ConfigDict(frozen=False, defer_build=False)

    numbers: tuple[NumberCode, ...] = ()
    category: CategoryCode | None = None
    """With one, the model looks this input's strings up."""
    is_text: bool = False
    """Whether the statistics hold scores for its strings."""
    has_means: bool = False
    """Whether they hold target means for its categories."""
    profile: Profile = Profile()

    dtype: ClassVar[str] = "float64"
    """As the downloads take it."""
    accepts: ClassVar[tuple[ColumnType, ...]] = ("number", "date", "array")

    @classmethod
    def estimate(cls, column: Column, coding: Coding) -> Width:
        """From the description alone, before any row is read."""
        raise NotImplementedError

    def fit(self, cells: Cells, spec: Spec, findings: list[Finding]) -> None:
        raise NotImplementedError

    def feed(self, cells: Cells) -> NDArray[Any]:
        """The cells as numbers, which is where training and the service's predictions start."""
        values = cells.values.astype(np.float64, copy=False)
        return values if self.shape else values[:, None]

    def as_numbers(self, values: Tensor, constants: Constants) -> Tensor:
        """[rows, a value for each of `numbers`]"""
        return values

    @property
    def needs_float64(self) -> bool:
        """Whether a prediction may change when the values are rounded to float32."""
        return not all(number.rounded or number.is_coarse for number in self.numbers)

    def describe(self, cells: Cells) -> Profile:
        """The profile of these training rows."""
        sample = cells.take(slice(None, None, 1 + cells.values.size // MOST_PROFILED_CELLS))
        values, gaps = self._values_and_gaps(sample)
        varies = any(number.factor for number in self.numbers)
        return Profile(gap_share=gaps / values.size, scale=Scale.fit(values) if varies else None)

    def count(self, cells: Cells, tally: Tally) -> None:
        """Adds later rows to the tally."""
        values, gaps = self._values_and_gaps(cells)
        tally.gaps += gaps
        if self.profile.scale:
            tally.add_numbers(values, self.profile.scale)

    def _values_and_gaps(self, cells: Cells) -> tuple[NDArray[Any], int]:
        """A word is neither a value nor a gap."""
        fed = self.feed(cells)
        return cells.values if self.words else fed, int(np.count_nonzero(np.isnan(fed)))

    def as_scalar(self, features: NDArray[np.float64]) -> NDArray[np.float64] | None:
        """From its features, one value a row that tells its cells apart, if there is one."""
        return features[:, 0]
