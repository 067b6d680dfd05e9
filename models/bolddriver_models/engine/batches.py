"""How a batch of rows is chosen from the examples, and how a function is summed over it.

All networks share one table, `Examples`, and each has a list of the rows in it that are its own. A compiled
program has fixed shapes, so those lists are padded, and the padding has weight 0:

    index    4    0    7    2  |  4    0    7    2      the rows of one network, then padding
    weight   1    1    1    1  |  0    0    0    0
             <--- length ---->
             <--------------- places ------------>

A *place* is a position in such a list, whether a row or padding fills it.

A `Batch` is a stretch of these lists. Its rows are gathered one `Chunk` at a time, so that memory does not
grow with the batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self, TypeVar

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .. import backend
from ..core.shapes import Outputs, PerNetwork, PerRow, Scalar
from ..core.tensors import Tensor, count_parts, is_known
from ..methods.randomness import shuffled
from .examples import Examples, Features, capacity

T = TypeVar("T")

CHUNKS_IN_A_PADDED_LIST = 16
"""A sum over all rows cuts the padded list into at least so many chunks, and skips those of only padding."""
FEWEST_ROWS_IN_A_CHUNK = 128
"""A short list is cut into fewer chunks than that, so that each has about this many rows or more."""
FEWEST_ROWS_IN_A_CHUNK_ON_A_GPU = 2**13
"""There each chunk costs a launch of every kernel, and a wait for the host. The figure is a guess."""


class RowLists(NamedTuple):
    """The rows of each network, as positions in the examples. If all share their rows, there is one list."""

    index: Annotated[Tensor, "lists places"]
    weight: Annotated[Tensor, "lists places"]
    """How much each row counts. The mean over the first `length` places is 1, even for a shorter list."""
    count: Annotated[Tensor, "lists 1"]
    """How many rows each list really has."""
    length: Scalar
    """How many rows the longest list has. An epoch goes through this many places."""

    @classmethod
    def of(
        cls, lists: Sequence[NDArray[np.intp]], weights: NDArray[Any] | None, dtype: str, table_rows: int = 0
    ) -> Self:
        """Pad the lists, and put them on the device.

        `weights` has a value for each row of the table, or is None if all count alike. With `table_rows` the
        lists are padded as the table is, so that another split of it needs no other program.
        """
        if all(rows is lists[0] for rows in lists):
            lists = lists[:1]
        count = np.array([[len(rows)] for rows in lists])
        length = int(count.max())
        places = capacity(max(length, table_rows), 4 * len(lists)) if length else 0
        index = np.array([np.resize(rows.astype(np.int32), places) for rows in lists])
        weight = np.zeros(index.shape, dtype)
        for rows, shares in zip(lists, weight, strict=True):
            # An index may lie beyond the table, to say which fold it is for. See `Examples.by_fold`.
            given = np.ones(len(rows)) if weights is None else weights[rows % len(weights)]
            shares[: len(rows)] = given * length / given.sum()
        return cls(*map(backend.place, (index, weight, count.astype(dtype), np.array(length, np.int32))))

    def shuffled(self, key: PerNetwork, start: Scalar, size: Scalar) -> "RowLists":
        """Give `size` places from `start` on, of each network's list in the random order that its key gives.

        Only those places are computed, so the cost does not depend on the length of the lists.
        """
        lists, places = ops.shape(self.index)
        positions = ops.minimum(start + ops.arange(size, dtype="int32"), self.length - 1)
        chosen = backend.fused(shuffled)(key, positions, self.length)
        # The lists are flattened, so each position is moved on to its own list.
        chosen += ops.arange(lists, dtype="int32")[:, None] * places
        index, weight = (backend.take(ops.reshape(each, (-1,)), chosen) for each in self[:2])
        return self._replace(index=index, weight=weight)


class Chunk(NamedTuple):
    """Some rows of a batch, gathered from the examples."""

    features: Features
    targets: Outputs
    shares: PerRow
    """Each row's weight in the batch's mean. It is 0 for padding."""
    start: Scalar
    """Where in the batch the chunk begins. It gives each chunk other random numbers."""


@dataclass(frozen=True)
class Batch:
    """The `count` places of the row lists that begin at `start`.

    Shapes are fixed, so the short batch at the end of an epoch still takes `size` places, and the spare ones
    count for nothing.
    """

    examples: Examples
    rows: RowLists
    size: Scalar
    start: Scalar
    count: Scalar

    def sum(self, function: Callable[[Chunk], T], zero: T, most_rows: Tensor | None) -> T:
        """Add up `function` over chunks of at most `most_rows` rows.

        With None the batch is one chunk. `zero` has the structure and the shapes of the function's result.
        """
        size = self.size if most_rows is None else self._chunk_size(most_rows)
        if size is self.size:
            return function(self._chunk(0, size))
        chunks = count_parts(self.count, size)
        return add_up(lambda chunk: function(self._chunk(chunk * size, size)), chunks, zero)

    def _chunk_size(self, most_rows: Tensor) -> Tensor:
        """Choose a size that splits the batch evenly.

        The batch's size is unknown in a loop that runs without XLA. Such a batch is small, and stays whole.
        """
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
    """All rows of the lists, as for a full-batch step or for validation.

    Most of the places may be padding. The chunks are therefore kept small, so that the sum can end soon after
    the last real row.
    """

    @classmethod
    def of(cls, examples: Examples, rows: RowLists) -> Self:
        return cls(examples, rows, ops.shape(rows.index)[1], 0, rows.length)

    def _chunk_size(self, most_rows: Tensor) -> Tensor:
        if not is_known(self.size):
            return ops.minimum(self.count, most_rows)
        fewest_rows = FEWEST_ROWS_IN_A_CHUNK_ON_A_GPU if backend.uses_gpu() else FEWEST_ROWS_IN_A_CHUNK
        return super()._chunk_size(min(most_rows, max(self.size // CHUNKS_IN_A_PADDED_LIST, fewest_rows)))


def add_up(term: Callable[[Tensor], T], count: Tensor, zero: T) -> T:
    """Give the sum of `term(0)` to `term(count - 1)`, by a loop within the program. A term may be a tree."""
    return ops.fori_loop(0, count, lambda n, total: keras.tree.map_structure(ops.add, total, term(n)), zero)
