"""The three ways in which a column of values becomes features: as it is, as bins, or as a one-hot code.

A *block* applies one of them to many columns at once, so that the model's graph has a few operations for a
table of any width. `numbers.py` and `categories.py` only say which blocks to use.

Bins are a piecewise-linear code (Gorishniy et al. 2022). Each bin is a feature that tells how full it is:

    edges  0    10    20    40
    25  →    1.0   1.0   0.25

Each such feature is then centred, by subtracting its average *level*, and multiplied by a *height*.

Each block can also be *packed*, as one value for each column from which all of its features follow. For the
bins above that is 2.25, the sum of the features, and for a one-hot code it tells which value matched.
`packing.py` holds large tables in that form.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..core.tensors import Tensor, ops

ColumnValues = Annotated[Tensor, "rows columns"]
"""What goes into a block: one number for each row of each column."""
FeatureValues = Annotated[Tensor, "rows features"]
"""What comes out of a block."""
ByColumn = Sequence[Any]
"""For each column, a sequence of numbers. It is empty for a column that has no features in the block."""


class PackedColumn(NamedTuple):
    """A packed column, and how to unpack it. It gives one feature for each of the `offsets`:

        raw = (value == offset) if is_match else (value - offset)
        feature = (clip(raw, least, most) - level) * height

    The defaults give the value itself.
    """

    values: Annotated[NDArray[Any], "rows"]
    offsets: Sequence[int] = (0,)
    is_match: bool = False
    least: float = -np.inf
    most: float = np.inf
    levels: Sequence[float] | float = 0.0
    height: float = 1.0


def ramp(values: Tensor, least: ArrayLike, most: ArrayLike, levels: ArrayLike, height: ArrayLike) -> Tensor:
    """Clip the values to between `least` and `most`, subtract their `levels`, and multiply by `height`."""
    return (ops.clip(values, least, most) - levels) * height


@dataclass(frozen=True)
class Block:
    """Features that are the columns themselves. The other blocks expand each column into several."""

    values: ColumnValues

    def features(self) -> FeatureValues:
        """Give the features, column after column."""
        return self.values

    def packed(self) -> Iterator[PackedColumn]:
        """Give the same features packed, in the same order. The values must be NumPy's."""
        return map(PackedColumn, self.values.T)

    def _repeated(self, by_column: ByColumn) -> FeatureValues:
        """Repeat each column as many times as it has entries in `by_column`."""
        sources = np.repeat(np.arange(len(by_column)), [len(each) for each in by_column])
        return ops.take(self.values, sources, axis=1)


@dataclass(frozen=True)
class Bins(Block):
    """A feature for each bin between a column's rising `edges`, which tells how full the value makes it."""

    edges: ByColumn
    levels: ByColumn
    """This is how full each bin is on average. It is subtracted, so that the features are centred."""
    height: float

    def features(self) -> FeatureValues:
        lower = np.concatenate([each[:-1] for each in self.edges])
        upper = np.concatenate([each[1:] for each in self.edges])
        shares = (self._repeated(self.levels) - lower) / (upper - lower)
        return ramp(shares, 0.0, 1.0, np.concatenate(self.levels), self.height)

    def packed(self) -> Iterator[PackedColumn]:
        for values, edges, levels in zip(self.values.T, self.edges, self.levels, strict=True):
            if edges:
                sums = np.interp(values, edges, np.arange(len(edges)))
                offsets = range(len(levels))
                yield PackedColumn(sums, offsets, least=0, most=1, levels=levels, height=self.height)


@dataclass(frozen=True)
class OneHot(Block):
    """A feature for each of a column's rising `expected` values, which is `height` on a match or else 0."""

    expected: ByColumn
    tolerances: ByColumn | None = None
    """A value counts as an expected one if it is this near. With None, the two must be equal."""
    height: float = 1.0

    def features(self) -> FeatureValues:
        values, expected = self._repeated(self.expected), np.concatenate(self.expected)
        if self.tolerances is None:
            matches = ops.equal(values, expected)
        else:
            matches = ops.less_equal(ops.abs(values - expected), np.concatenate(self.tolerances))
        return matches if self.height == 1 else ops.cast(matches, "float32") * self.height

    def packed(self) -> Iterator[PackedColumn]:
        for column, (values, expected) in enumerate(zip(self.values.T, self.expected, strict=True)):
            if self.tolerances and len(expected):
                values = _matching_index(values, np.array(expected), np.array(self.tolerances[column]))
                expected = range(len(expected))
            if len(expected):
                yield PackedColumn(values, expected, is_match=True, height=self.height)


def _matching_index(values: NDArray[Any], expected: NDArray[Any], tolerances: NDArray[Any]) -> NDArray[Any]:
    """Give the index of the expected value that each value counts as, or -1 if there is none."""
    nearest = np.searchsorted((expected[1:] + expected[:-1]) / 2, values)
    return np.where(np.abs(values - expected.take(nearest)) <= tolerances.take(nearest), nearest, -1)
