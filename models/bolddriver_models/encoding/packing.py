"""A large table's features in a few values a column, for the loop to unpack a batch at a time.

All the bins of a number follow from its position among their edges, and all the inputs of a category, or of a
number's frequent values, from which one it is. The other features are kept as they are.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ..core.on_host import on_host
from ..core.tensors import Tensor, backend, ops
from . import categories, numbers
from .encoding import Encoding

Array = NDArray[Any]

WIDEST_FOR_A_PRODUCT = 256
"""A CPU gathers columns one value at a time. Up to here it is sooner done with a matrix of zeros and ones."""


class Unpacking(NamedTuple):
    """How each feature comes from a packed row. It is data, so that a program serves any layout."""

    source: Tensor
    offset: Tensor
    is_match: Tensor
    """Whether the feature tells if its source equals the offset. If not, it is their difference."""
    least: Tensor
    most: Tensor
    level: Tensor
    height: Tensor

    def features(self, packed: Tensor) -> Tensor:
        differences = self._sources(packed) - self.offset
        matches = ops.cast(ops.equal(differences, 0), packed.dtype)
        values = ops.where(self.is_match, matches, ops.clip(differences, self.least, self.most))
        return (values - self.level) * self.height

    def _sources(self, packed: Tensor) -> Tensor:
        width = packed.shape[-1]
        if width > WIDEST_FOR_A_PRODUCT or backend.uses_gpu():
            return ops.take(packed, self.source, axis=-1)
        return ops.matmul(packed, ops.one_hot(self.source, width, axis=0, dtype="float32"))


class Part(NamedTuple):
    """One packed value of each row, and the features that it stands for."""

    values: Array
    offsets: Sequence[int] = (0,)
    is_match: bool = False
    least: float = -np.inf
    most: float = np.inf
    levels: Sequence[float] | float = 0.0
    height: float = 1.0


def pack(encoding: Encoding, table: Table) -> Array:
    """Without the statistics, which differ between the folds."""
    with on_host():
        return np.array([part.values for part in _parts(encoding, table)], np.float32).T


def unpacking_of(encoding: Encoding, table: Table) -> Unpacking:
    with on_host():
        parts = list(_parts(encoding, next(encoding.chunks(table, 1))))
    by_part = (np.broadcast_arrays(source, *part[1:]) for source, part in enumerate(parts))
    source, offset, is_match, *floats = map(np.concatenate, zip(*by_part, strict=True))
    return Unpacking(
        source.astype(np.int32), offset.astype(np.float32), is_match, *np.array(floats, np.float32)
    )


def _parts(encoding: Encoding, table: Table) -> Iterator[Part]:
    """In the order of `Encoding.encode`."""
    if encoding.number_codes:
        yield from _of_numbers(encoding, table)
    codes = list(encoding.categories.values())
    if not codes:
        return
    fed = (encoding.inputs[place].feed(table[encoding.columns[place]]) for place in encoding.categories)
    ranks = categories.ranks_at(codes, np.hstack(list(fed)))
    for code, values in zip(codes, ranks.T, strict=True):
        if code.one_hot:
            yield Part(values, range(1, code.one_hot + 1), is_match=True)
    if any(code.embedded for code in codes):
        yield from map(Part, categories.vector_rows(codes, ranks).T)


def _of_numbers(encoding: Encoding, table: Table) -> Iterator[Part]:
    codes = encoding.number_codes
    constants = encoding.constants
    inputs = (code for code in encoding.inputs if code.numbers)
    given = np.hstack([code.as_numbers(code.feed(table[code.column]), constants) for code in inputs])
    given, values, gaps = numbers.filled(codes, np.asfortranarray(given))

    yield from map(Part, numbers.scaled(codes, values, encoding.scaling, constants).T)
    yield from (Part(each) for code, each in zip(codes, gaps.T, strict=True) if code.flags_gaps)
    for code, each in zip(codes, values.T, strict=True):
        if code.edges:
            bins = range(len(code.levels))
            positions = np.interp(each, code.edges, np.arange(len(code.edges)))
            yield Part(positions, bins, least=0, most=1, levels=code.levels, height=constants.code_height)
    for code, each in zip(codes, values.T, strict=True):
        if code.frequent:
            places = range(len(code.frequent))
            yield Part(_frequent_place(code, each), places, is_match=True, height=constants.code_height)
    if any(code.words for code in codes):
        yield from map(Part, numbers.word_flags(codes, given).T)


def _frequent_place(code: numbers.NumberCode, values: Array) -> Array:
    """-1 for any other value."""
    frequent = np.array(code.frequent)
    nearest = np.searchsorted((frequent[1:] + frequent[:-1]) / 2, values)
    return np.where(np.abs(values - frequent[nearest]) <= np.take(code.tolerances, nearest), nearest, -1)
