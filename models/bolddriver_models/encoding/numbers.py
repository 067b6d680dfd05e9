"""Numbers as features: the scaled value, a flag for gaps, quantile bins, frequent values, and words.

A number is first rounded to float32, so that a runtime which does that anyway gives the same answer. Large
ones that differ in their last digits are not: they stay in float64 until they are centred.
"""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from ..core.tensors import Tensor, ops
from ..spec.job import InputScaling
from ..spec.networks import Coding
from .constants import Constants

Values = NDArray[np.float64]

LARGEST_INPUT = 3e38
FEWEST_ROWS_IN_A_BIN = 8
WORD_SPACING = 1e37
"""A word is fed as a multiple of this, which no measurement comes near and float32 can hold."""


class NumberCode(BaseModel):
    """One number in a row: a number column, a part of a date, or an element of an array."""

    fill: float
    """Stands in for a gap."""
    centre: float = 0.0
    factor: float = 1.0
    flags_gaps: bool = False
    edges: list[float] = []
    """The bounds of the bins of a piecewise-linear code."""
    levels: list[float] = []
    """How full each bin is on average."""
    frequent: list[float] = []
    """Values that get an input of their own."""
    tolerances: list[float] = []
    """How near to each of those a value must be to count as it."""
    words: int = 0
    """How many words have a `stand_in`."""
    rounded: bool = False
    """Whether it is rounded to float32."""

    @classmethod
    def fit(cls, values: NDArray[Any], scaling: InputScaling, coding: Coding) -> Self:
        present = without_gaps(values)
        flags_gaps = 0 < len(present) < len(values)
        if not len(present) or np.ptp(present) == 0:
            # The weights of an input that never varied are untrained, so it must not reach them later.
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
        """Whether float32 keeps all that this code tells apart."""
        errors = _rounding_error(self.edges)
        return bool(
            np.spacing(np.float32(abs(self.centre))) <= 1e-3 / max(self.factor, 1e-35)
            and np.all(errors[:-1] + errors[1:] <= 0.01 * np.diff(self.edges))
            and np.all(_rounding_error(self.frequent) <= self.tolerances)
        )


def stand_in(place: int) -> float:
    """The number that is fed for the word at this place among a column's."""
    return float(f"{(place + 1) * WORD_SPACING:g}")


def through_float32(values: Tensor) -> Tensor:
    return ops.cast(ops.cast(values, "float32"), "float64")


def _rounding_error(values: Sequence[float] | Values) -> Values:
    return np.abs(np.asarray(values, np.float32) - np.asarray(values, np.float64))


def without_gaps(values: NDArray[Any]) -> Values:
    values = values.astype(np.float64, copy=False)
    return np.clip(values[~np.isnan(values)], -LARGEST_INPUT, LARGEST_INPUT)


def _bins_and_frequent_values(values: Values, coding: Coding) -> dict[str, list[float]]:
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 2:
        return {}
    edges = _edges(distinct, counts, coding.bins)
    commonest = np.argsort(-counts, kind="stable")[: coding.frequent_values]
    # Among many values only a real spike is special. Among few, each may be a code with its own meaning.
    fewest = 5 if len(distinct) <= 2 * coding.frequent_values else max(20, len(values) / 100)
    frequent = np.sort(commonest[counts[commonest] >= fewest])
    spacing = np.diff(distinct, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(spacing[:-1], spacing[1:])[frequent]
    sample = values[:: 1 + len(values) // 10_000, None]
    return {
        "edges": edges.tolist(),
        "levels": np.clip((sample - edges[:-1]) / np.diff(edges), 0, 1).mean(axis=0).tolist(),
        "frequent": distinct[frequent].tolist(),
        "tolerances": np.minimum(1e-6 * np.abs(distinct[frequent]), nearest / 4).tolist(),
    }


def _edges(distinct: Values, counts: NDArray[np.intp], bins: int) -> Values:
    """Quantiles, but a very common value counts for one bin at most, and so leaves bins for the others."""
    if not bins:
        return distinct[:0]
    masses = np.cumsum(np.minimum(counts, counts.sum() / bins))
    bins = min(bins, max(2, int(masses[-1] / FEWEST_ROWS_IN_A_BIN)))
    inner = distinct[np.searchsorted(masses, masses[-1] * np.arange(1, bins) / bins)]
    return np.unique([distinct[0], *inner, distinct[-1]])


def sources(codes: Sequence[NumberCode]) -> list[list[int]]:
    """The number that each feature comes from, for each kind of feature."""
    return [
        list(range(len(codes))),
        [index for index, code in enumerate(codes) if code.flags_gaps],
        [index for index, code in enumerate(codes) for _ in code.edges[1:]],
        [index for index, code in enumerate(codes) for _ in code.frequent],
        [index for index, code in enumerate(codes) for _ in range(code.words)],
    ]


def features(
    codes: Sequence[NumberCode], given: Tensor, scaling: InputScaling, constants: Constants
) -> list[Tensor]:
    """From [rows, numbers], in the order of `sources`."""
    _, flagged, binned, frequent, worded = sources(codes)
    given, values, gaps = filled(codes, given)
    parts = [scaled(codes, values, scaling, constants)]
    if flagged:
        parts.append(ops.take(ops.cast(gaps, "float32"), np.array(flagged), axis=1))
    if binned:
        lower = _array(edge for code in codes for edge in code.edges[:-1])
        upper = _array(edge for code in codes for edge in code.edges[1:])
        levels = _array(level for code in codes for level in code.levels)
        fullness = (ops.take(values, np.array(binned), axis=1) - lower) / (upper - lower)
        parts.append((ops.clip(fullness, 0.0, 1.0) - levels) * constants.code_height)
    if frequent:
        # Close, not equal: a value must still be known after a trip through float32.
        expected = _array(value for code in codes for value in code.frequent)
        distance = ops.abs(ops.take(values, np.array(frequent), axis=1) - expected)
        is_near = ops.less_equal(distance, _array(each for code in codes for each in code.tolerances))
        parts.append(ops.cast(is_near, "float32") * constants.code_height)
    if worded:
        parts.append(word_flags(codes, given))
    return parts


def filled(codes: Sequence[NumberCode], given: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The numbers with their gaps filled; the same with their words filled too; and where both were."""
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
    return given, values, gaps


def word_flags(codes: Sequence[NumberCode], given: Tensor) -> Tensor:
    *_, worded = sources(codes)
    expected = _array(stand_in(place) for code in codes for place in range(code.words))
    distance = ops.abs(ops.take(given, np.array(worded), axis=1) - expected)
    return ops.less(distance, _array([WORD_SPACING / 2]))


def scaled(
    codes: Sequence[NumberCode], values: Tensor, scaling: InputScaling, constants: Constants
) -> Tensor:
    if scaling == "none":
        return ops.clip(values, -constants.largest_unscaled, constants.largest_unscaled)
    distances = (values - _array(code.centre for code in codes)) * _array(code.factor for code in codes)
    distances = ops.clip(distances, -constants.largest_scaled, constants.largest_scaled)
    if scaling == "standard":
        return distances
    return distances / ops.sqrt(1.0 + distances * distances / constants.soft_limit**2)


def _array(values: Iterable[float]) -> Values:
    return np.fromiter(values, np.float64)
