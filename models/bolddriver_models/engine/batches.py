"""The examples on the device, and how a batch of them is gathered and summed over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .. import backend
from ..core.tensors import Tensor
from ..methods.randomness import shuffled

T = TypeVar("T")


class Examples(NamedTuple):
    features: Tensor
    targets: Tensor
    by_fold: Tensor = np.zeros((0, 0), np.float32)
    """[folds × rows, f]: more features, which come first and differ between the folds. With any, an index
    counts on through the folds, so that a network's list of rows also tells which fold's it gets."""

    @property
    def are_on_host(self) -> bool:
        return isinstance(self.features, np.ndarray)

    def placed(self, dtype: str) -> "Examples":
        """On the device if they fit there."""
        try:
            return Examples(*(ops.cast(backend.place(each), dtype) for each in self))
        except backend.OutOfMemory:
            return self

    def take(self, index: Tensor, dtype: str) -> "Examples":
        def gather(values: Tensor, places: Tensor) -> Tensor:
            if self.are_on_host:
                return ops.cast(backend.place(values[ops.convert_to_numpy(places)]), dtype)
            return ops.take(values, places, axis=0)

        if not self.by_fold.shape[1]:
            return Examples(gather(self.features, index), gather(self.targets, index))
        rows = index % self.targets.shape[0]
        parts = [gather(self.by_fold, index), gather(self.features, rows)]
        return Examples(ops.concatenate(parts, axis=-1), gather(self.targets, rows))


class RowLists(NamedTuple):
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
        given = 1.0 if weights is None else weights[index % len(weights)]
        weight = np.where(np.arange(count.max()) < count, given, 0.0)
        if weight.size:
            weight /= weight.mean(axis=1, keepdims=True)
        return cls(*map(ops.convert_to_tensor, (index, weight.astype(dtype), count.astype(dtype))))

    def shuffled(self, key: Tensor, start: Tensor, size: int) -> "RowLists":
        """`size` places from `start` on in the order that `key` gives, for each network."""
        lists, length = self.index.shape
        places = shuffled(key, ops.minimum(start + ops.arange(size, dtype="int32"), length - 1), length)
        places += np.arange(lists, dtype=np.int32)[:, None] * length
        index, weight = (ops.take(ops.reshape(each, (-1,)), places, axis=0) for each in self[:2])
        return RowLists(index, weight, self.count)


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
    size: int
    start: Tensor
    count: Tensor

    @classmethod
    def whole(cls, examples: Examples, rows: RowLists) -> Self:
        return cls(examples, rows, rows.index.shape[1], 0, rows.index.shape[1])

    def sum(self, function: Callable[[Chunk], T], zero: T, most_rows: int) -> T:
        """Add `function` up over chunks, so that memory does not grow with the batch."""
        chunks = -(-self.size // most_rows)
        size = -(-self.size // chunks)
        if chunks == 1:
            return function(self._chunk(0, size))
        return add_up(lambda chunk: function(self._chunk(chunk * size, size)), chunks, zero)

    def _chunk(self, offset: Tensor, size: int) -> Chunk:
        index, weight = self.rows[:2]
        within = ops.arange(size, dtype="int32") + offset
        if size < index.shape[1]:
            places = ops.minimum(within + self.start, index.shape[1] - 1)
            index, weight = ops.take(index, places, axis=1), ops.take(weight, places, axis=1)
        shares = weight * ops.cast(within < self.count, weight.dtype) / ops.cast(self.count, weight.dtype)
        features, targets, _ = self.examples.take(index, weight.dtype)
        return Chunk(features, targets, shares, offset)


def add_up(term: Callable[[Tensor], T], count: int, zero: T) -> T:
    def add(carry: tuple[Tensor, T]) -> tuple[Tensor, T]:
        number, total = carry
        return number + 1, keras.tree.map_structure(ops.add, total, term(number))

    return backend.while_loop(lambda carry: carry[0] < count, add, (ops.zeros((), "int32"), zero))[1]
