"""How a number becomes features. It has up to five kinds, which `sources` and `blocks` list in this order:

1. Its scaled value.
2. A flag for a *gap*, which is a missing value, if training had gaps. The gap is filled with the centre.
3. Quantile bins, which let a network bend sharply where the rows are dense.
4. A one-hot code of its frequent values, such as the many zeros of an amount.
5. A one-hot code of the words that recur among its numbers, such as "refused". Each word is fed as a huge
   number, its *stand-in*, so that the column stays one array of numbers. For the other four kinds it is a
   gap.

A number is first rounded to float32 if that loses nothing of note, so that a runtime which rounds anyway
gives the same answer. Large numbers that differ only in their last digits are not rounded: they stay in
float64 until they are centred.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from ..core.tensors import Tensor, ops
from ..spec.job import InputScaling
from ..spec.networks import Coding
from .blocks import Bins, Block, ColumnValues, OneHot
from .constants import Constants

Values = NDArray[np.float64]

LARGEST_INPUT = 3e38
"""Larger numbers are clipped to this, which float32 can still hold."""
ROWS_FOR_EACH_BIN = 8
"""A column with few numbers gets only one bin for so many of its rows. It is a rule of thumb."""
WORD_SPACING = 1e37
"""A word's stand-in is a multiple of this, which no measurement comes near and float32 can hold."""
WORD_TOLERANCE = 0.49 * WORD_SPACING
"""A value this near to a stand-in counts as its word. Two stand-ins never share a value."""


class NumberCode(BaseModel):
    """What was learned about one number of a row: a number column, a part of a date, or an element of an
    array."""

    fill: float
    """This value takes the place of a gap."""
    centre: float = 0.0
    factor: float = 1.0
    """The scaled value is (value − centre) × factor. Robust scaling takes the median and the interquartile
    range for that, and standard scaling the mean and the standard deviation.
    """
    flags_gaps: bool = False
    edges: list[float] = []
    """These are the bounds of the bins."""
    levels: list[float] = []
    """This is how full each bin is on average over the training rows."""
    frequent: list[float] = []
    """Each of these values gets a feature of its own."""
    tolerances: list[float] = []
    """A value counts as a frequent one if it is this near, so that it is still known after rounding to
    float32."""
    words: int = 0
    """This is how many words have a `stand_in`."""
    rounded: bool = False
    """If so, the number is rounded to float32 before anything else."""
    most: float | None = None
    """If set, a larger value counts as this one. It holds a model's time at its last training day."""

    @classmethod
    def fit(cls, values: NDArray[Any], scaling: InputScaling, coding: Coding) -> Self:
        """Learn the code from the training values, in which NaN is a gap."""
        present = without_gaps(values)
        flags_gaps = 0 < len(present) < len(values)
        if not len(present) or np.ptp(present) == 0:
            # The weights of an input that never varied stay untrained. A factor of 0 keeps later values away.
            constant = present[0] if len(present) else 0.0
            return cls(fill=constant, centre=constant, factor=0.0, flags_gaps=flags_gaps)
        if scaling == "robust":
            low, centre, high = np.quantile(present, [0.25, 0.5, 0.75])
            spread = high - low or np.ptp(present) / 2
        else:
            centre = present.mean()
            spread = present.std()
        code = cls(fill=centre, centre=centre, factor=1 / max(spread, 1e-200), flags_gaps=flags_gaps)
        if coding.bins or coding.frequent_values:
            code = code.model_copy(update=_bins_and_frequent_values(present, coding))
        code.rounded = code.is_coarse or not _rounding_error(present).any()
        return code

    @property
    def is_coarse(self) -> bool:
        """Tells whether this code is so coarse that rounding a value to float32 hardly changes its features.

        Rounding must move a typical value by under a thousandth of the spread, a bin's edges by under a
        hundredth of its width, and a frequent value by no more than its tolerance.
        """
        errors = _rounding_error(self.edges)
        return bool(
            np.spacing(np.float32(abs(self.centre))) <= 1e-3 / max(self.factor, 1e-35)
            and np.all(errors[:-1] + errors[1:] <= 0.01 * np.diff(self.edges))
            and np.all(_rounding_error(self.frequent) <= self.tolerances)
        )


def stand_in(index: int) -> float:
    """Give the number that is fed for the word with this index among a column's words."""
    return float(f"{(index + 1) * WORD_SPACING:g}")


def through_float32(values: Tensor) -> Tensor:
    """Round float64 values to the precision of float32."""
    return ops.cast(ops.cast(values, "float32"), "float64")


def _rounding_error(values: Sequence[float] | Values) -> Values:
    return np.abs(np.asarray(values, np.float32) - np.asarray(values, np.float64))


def without_gaps(values: NDArray[Any]) -> Values:
    """Give the values that are not NaN, as float64, clipped to the range of float32."""
    values = values.astype(np.float64, copy=False)
    return np.clip(values[~np.isnan(values)], -LARGEST_INPUT, LARGEST_INPUT)


def _bins_and_frequent_values(values: Values, coding: Coding) -> dict[str, list[float]]:
    """Find the fields of a `NumberCode` that describe its bins and its frequent values."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 2:
        return {}  # The scaled value already tells two values apart.
    edges = _edges(distinct, counts, coding.bins)
    commonest = np.argsort(-counts, kind="stable")[: coding.frequent_values]
    # Among few distinct values, each may have a meaning of its own, so five rows make one frequent. Among
    # many, only a spike of a hundredth of the rows does, and of at least 20. These are rules of thumb.
    fewest = 5 if len(distinct) <= 2 * coding.frequent_values else max(20, len(values) / 100)
    frequent = np.sort(commonest[counts[commonest] >= fewest])
    # A tolerance is a millionth of the value, but stays well short of the nearest other value.
    spacing = np.diff(distinct, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(spacing[:-1], spacing[1:])[frequent]
    # About 10,000 rows are enough to tell how full each bin is on average.
    sample = values[:: 1 + len(values) // 10_000, None]
    return {
        "edges": edges.tolist(),
        "levels": np.clip((sample - edges[:-1]) / np.diff(edges), 0, 1).mean(axis=0).tolist(),
        "frequent": distinct[frequent].tolist(),
        "tolerances": np.minimum(1e-6 * np.abs(distinct[frequent]), nearest / 4).tolist(),
    }


def _edges(distinct: Values, counts: NDArray[np.intp], bins: int) -> Values:
    """Put the edges of at most `bins` bins at quantiles, given the distinct values and their counts of rows.

    A very common value counts for only one bin's share of the rows, so that it leaves bins for the others.
    """
    if not bins:
        return distinct[:0]
    masses = np.cumsum(np.minimum(counts, counts.sum() / bins))
    bins = min(bins, max(2, int(masses[-1] / ROWS_FOR_EACH_BIN)))
    inner = distinct[np.searchsorted(masses, masses[-1] * np.arange(1, bins) / bins)]
    return np.unique([distinct[0], *inner, distinct[-1]])


def sources(codes: Sequence[NumberCode]) -> list[list[int]]:
    """List, for each of the five kinds of feature, the index of the number that each feature comes from."""
    return [
        list(range(len(codes))),
        [index for index, code in enumerate(codes) if code.flags_gaps],
        [index for index, code in enumerate(codes) for _ in code.edges[1:]],
        [index for index, code in enumerate(codes) for _ in code.frequent],
        [index for index, code in enumerate(codes) for _ in range(code.words)],
    ]


def blocks(
    codes: Sequence[NumberCode], given: ColumnValues, scaling: InputScaling, constants: Constants
) -> Iterator[Block]:
    """Yield the features of these numbers, one kind after another in the order of `sources`."""
    _, flagged, binned, frequent, worded = sources(codes)
    given, values, gaps = _filled(codes, given)
    height = constants.code_height
    yield Block(scaled(codes, values, scaling, constants))
    if flagged:
        yield Block(ops.take(ops.cast(gaps, "float32"), np.array(flagged), axis=1))
    if binned:
        yield Bins(values, [code.edges for code in codes], [code.levels for code in codes], height)
    if frequent:
        yield OneHot(values, [code.frequent for code in codes], [code.tolerances for code in codes], height)
    if worded:
        stand_ins = [[stand_in(index) for index in range(code.words)] for code in codes]
        yield OneHot(given, stand_ins, [[WORD_TOLERANCE] * code.words for code in codes])


def _filled(
    codes: Sequence[NumberCode], given: ColumnValues
) -> tuple[ColumnValues, ColumnValues, ColumnValues]:
    """Fill in the gaps and the words.

    Returns:
        The numbers with only their gaps filled, so that the words' stand-ins can still be matched.
        Then the numbers with their words filled too, and rounded and limited if their code says so.
        Then a mask of the cells that were gaps or words.
    """
    fills = _array(code.fill for code in codes)
    gaps = ops.isnan(given)
    given = ops.clip(ops.where(gaps, fills, given), -LARGEST_INPUT, LARGEST_INPUT)
    values = given
    if any(code.words for code in codes):
        is_word = ops.greater(
            given, _array(WORD_SPACING / 2 if code.words else LARGEST_INPUT for code in codes)
        )
        gaps = ops.logical_or(gaps, is_word)
        values = ops.where(is_word, fills, values)
    if any(code.rounded for code in codes):
        values = ops.where(np.array([code.rounded for code in codes]), through_float32(values), values)
    if any(code.most is not None for code in codes):
        values = ops.minimum(
            values, _array(LARGEST_INPUT if code.most is None else code.most for code in codes)
        )
    return given, values, gaps


def scaled(
    codes: Sequence[NumberCode], values: ColumnValues, scaling: InputScaling, constants: Constants
) -> ColumnValues:
    """Centre and scale the values, unless `scaling` is "none", and limit how far out they can lie.

    Robust scaling also squashes them smoothly to within ±`soft_limit`, so that an outlier cannot swamp a
    network.
    """
    if scaling == "none":
        return ops.clip(values, -constants.largest_unscaled, constants.largest_unscaled)
    distances = (values - _array(code.centre for code in codes)) * _array(code.factor for code in codes)
    distances = ops.clip(distances, -constants.largest_scaled, constants.largest_scaled)
    if scaling == "standard":
        return distances
    return distances / ops.sqrt(1.0 + distances * distances / constants.soft_limit**2)


def _array(values: Iterable[float]) -> Values:
    return np.fromiter(values, np.float64)
