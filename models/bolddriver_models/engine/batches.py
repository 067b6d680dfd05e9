"""How a batch of the examples is chosen, gathered and summed over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .. import backend
from ..core.tensors import Tensor, count_parts, is_known
from ..methods.randomness import shuffled
from .examples import Examples, capacity

T = TypeVar("T")

CHUNKS_IN_A_PADDED_LIST = 16
"""A sum over all rows ends with the chunk that holds the last of them, so it wastes less than one chunk."""
FEWEST_ROWS_IN_A_CHUNK = 128
FEWEST_ROWS_IN_A_CHUNK_ON_A_GPU = 2**13
"""There each chunk costs a launch of every kernel, and a wait for the host. The figure is a guess."""


class RowLists(NamedTuple):
    """Each network's rows, [K, places], or [1, places] if they share them. The padding has weight 0."""

    index: Tensor
    weight: Tensor
    """With a mean of 1 over the first `length` places."""
    count: Tensor
    """Of each list's own rows."""
    length: Tensor
    """The longest list's."""

    @classmethod
    def of(
        cls, lists: Sequence[NDArray[np.intp]], weights: NDArray[Any] | None, dtype: str, table_rows: int = 0
    ) -> Self:
        """With `table_rows`, the places depend on that and not on how the table was split."""
        if all(rows is lists[0] for rows in lists):
            lists = lists[:1]
        count = np.array([[len(rows)] for rows in lists])
        length = int(count.max())
        places = capacity(max(length, table_rows), 4 * len(lists)) if length else 0
        index = np.array([np.resize(rows.astype(np.int32), places) for rows in lists])
        weight = np.zeros(index.shape, dtype)
        for rows, shares in zip(lists, weight, strict=True):
            given = np.ones(len(rows)) if weights is None else weights[rows % len(weights)]
            shares[: len(rows)] = given * length / given.sum()
        return cls(*map(backend.place, (index, weight, count.astype(dtype), np.array(length, np.int32))))

    def shuffled(self, key: Tensor, start: Tensor, size: Tensor) -> "RowLists":
        """`size` places from `start` on in the order that `key` gives, for each network."""
        lists, places = ops.shape(self.index)
        positions = ops.minimum(start + ops.arange(size, dtype="int32"), self.length - 1)
        chosen = backend.fused(shuffled)(key, positions, self.length)
        chosen += ops.arange(lists, dtype="int32")[:, None] * places
        index, weight = (backend.take(ops.reshape(each, (-1,)), chosen) for each in self[:2])
        return self._replace(index=index, weight=weight)


class Chunk(NamedTuple):
    features: Tensor
    targets: Tensor
    shares: Tensor
    """Each row's part in the batch's mean."""
    start: Tensor


@dataclass(frozen=True)
class Batch:
    """`count` of the rows from `start` on. Shapes are fixed, so a short batch still takes `size` places."""

    examples: Examples
    rows: RowLists
    size: Tensor
    start: Tensor
    count: Tensor

    def sum(self, function: Callable[[Chunk], T], zero: T, most_rows: Tensor | None) -> T:
        """Add `function` up over chunks, so that memory does not grow with the batch."""
        size = self.size if most_rows is None else self._chunk_size(most_rows)
        if size is self.size:
            return function(self._chunk(0, size))
        chunks = count_parts(self.count, size)
        return add_up(lambda chunk: function(self._chunk(chunk * size, size)), chunks, zero)

    def _chunk_size(self, most_rows: Tensor) -> Tensor:
        if not is_known(self.size) or self.size <= most_rows:
            return self.size
        return count_parts(self.size, count_parts(self.size, most_rows))

    def _chunk(self, offset: Tensor, size: Tensor) -> Chunk:
        within = ops.arange(size, dtype="int32") + offset
        places = ops.minimum(within + self.start, ops.shape(self.rows.index)[1] - 1)
        index, weight = (backend.take(each, places, axis=1) for each in self.rows[:2])
        shares = weight * ops.cast(within < self.count, weight.dtype) / ops.cast(self.count, weight.dtype)
        taken = self.examples.take(index, weight.dtype)
        return Chunk(taken.features, taken.targets, shares, offset)


class WholeBatch(Batch):
    """All rows of the lists. Most of their places may be padding, which small chunks leave out."""

    @classmethod
    def of(cls, examples: Examples, rows: RowLists) -> Self:
        return cls(examples, rows, ops.shape(rows.index)[1], 0, rows.length)

    def _chunk_size(self, most_rows: Tensor) -> Tensor:
        if not is_known(self.size):
            return ops.minimum(self.count, most_rows)
        fewest_rows = FEWEST_ROWS_IN_A_CHUNK_ON_A_GPU if backend.uses_gpu() else FEWEST_ROWS_IN_A_CHUNK
        return super()._chunk_size(min(most_rows, max(self.size // CHUNKS_IN_A_PADDED_LIST, fewest_rows)))


def add_up(term: Callable[[Tensor], T], count: Tensor, zero: T) -> T:
    return repeat(count, lambda number, total: keras.tree.map_structure(ops.add, total, term(number)), zero)


def repeat(count: Tensor, body: Callable[[Tensor, T], T], carry: T) -> T:
    def turn(numbered: tuple[Tensor, T]) -> tuple[Tensor, T]:
        return numbered[0] + 1, body(*numbered)

    return backend.while_loop(lambda numbered: numbered[0] < count, turn, (ops.zeros((), "int32"), carry))[1]
