"""The examples on the device, and how a stretch of them is gathered and summed over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .. import backend
from ..backend import Tensor
from .randomness import shuffled

T = TypeVar("T")


class Examples(NamedTuple):
    features: Tensor
    targets: Tensor


class Rows(NamedTuple):
    """Each network's rows, [K, n], or [1, n] if they share them. Shorter lists are padded with weight 0."""

    index: Tensor
    weight: Tensor
    """With a mean of 1 along each list."""
    count: Tensor

    @classmethod
    def of(cls, lists: Sequence[NDArray[np.intp]], weights: NDArray[Any] | None, dtype: str) -> Self:
        if all(rows is lists[0] for rows in lists):
            lists = lists[:1]
        count = np.array([[len(rows)] for rows in lists])
        index = np.array([np.resize(rows, count.max()) for rows in lists], np.int32)
        weight = (np.arange(count.max()) < count) * (1.0 if weights is None else weights[index])
        if weight.size:
            weight /= weight.mean(axis=1, keepdims=True)
        return cls(*map(ops.convert_to_tensor, (index, weight.astype(dtype), count.astype(dtype))))


class Chunk(NamedTuple):
    features: Tensor
    targets: Tensor
    shares: Tensor
    """Each row's part in the batch's mean."""
    start: Tensor


@dataclass(frozen=True)
class Batch:
    """`size` of the rows from `start`, or as many as are left."""

    examples: Examples
    rows: Rows
    size: int
    start: Tensor = 0
    order: tuple[Tensor, Tensor] | None = None
    """Keys that shuffle the rows."""

    @classmethod
    def whole(cls, examples: Examples, rows: Rows) -> Self:
        return cls(examples, rows, rows.index.shape[1])

    @property
    def count(self) -> Tensor:
        left = self.rows.index.shape[1] - self.start
        return ops.cast(ops.minimum(self.size, left), self.rows.weight.dtype)

    def sum(self, function: Callable[[Chunk], T], zero: T, most_rows: int) -> T:
        """Add `function` up over chunks, so that memory does not grow with the batch."""
        chunks = -(-self.size // most_rows)
        size = -(-self.size // chunks)
        if chunks == 1:
            return function(self._chunk(0, size))
        return add_up(lambda chunk: function(self._chunk(chunk * size, size)), chunks, zero)

    def _chunk(self, offset: Tensor, size: int) -> Chunk:
        lists, length = self.rows.index.shape
        within = ops.arange(size, dtype="int32")[None] + offset
        positions = within + self.start
        present = ops.logical_and(within < self.size, positions < length)
        positions = ops.minimum(positions, length - 1)
        if self.order:
            positions = shuffled(positions, length, *self.order)
        positions += np.arange(lists, dtype=np.int32)[:, None] * length
        index = ops.take(ops.reshape(self.rows.index, (-1,)), positions, axis=0)
        weight = ops.take(ops.reshape(self.rows.weight, (-1,)), positions, axis=0)
        features, targets = (ops.take(each, index, axis=0) for each in self.examples)
        return Chunk(features, targets, weight * ops.cast(present, weight.dtype) / self.count, offset)


def add_up(term: Callable[[Tensor], T], count: int, zero: T) -> T:
    def add(carry: tuple[Tensor, T]) -> tuple[Tensor, T]:
        number, total = carry
        return number + 1, keras.tree.map_structure(ops.add, total, term(number))

    return backend.while_loop(lambda carry: carry[0] < count, add, (ops.zeros((), "int32"), zero))[1]
