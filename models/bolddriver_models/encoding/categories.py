"""How a category becomes features: a one-hot code of its commonest values, and optionally a learned vector.

Values are compared in their *normal form*, in which surrounding blanks, look-alike letters and usually case
do not count. Each value has two integers, both from 1, with 0 for a value that training never saw:

- Its *position* is where it is listed in `ranks`. That is what a cell is looked up as, and what the model is
  fed.
- Its *rank* says how common it was in training, and decides which features it gets.

The two are equal, except in a model of an older format that lists several spellings of one value.

A learned vector is an embedding, and is part of the network's weights. The feature that is made for it here
is only the index of its row in the network's table. A *download* is a model exported as a file.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bolddriver_tables.normal_form import find_among, normalize
from bolddriver_tables.table import Cells

from ..core.tensors import ops
from .blocks import Block, ColumnValues, OneHot

GAP = ""
"""The normal form of an empty cell, which is a category like any other."""
FEWEST_ROWS_TO_SPELL = 5
"""A download does not spell out a value that fewer rows had, since it may name a person."""


def by_spelling(cells: Cells, read: Callable[[str], float]) -> Annotated[NDArray[Any], "rows"]:
    """Gives `read(spelling)` for each row, but calls it only once for each distinct spelling."""
    (used,) = np.bincount(cells.values).nonzero()
    found = np.array([read(cells.spellings[index]) for index in used.tolist()])
    by_index = np.zeros(len(cells.spellings), found.dtype)
    by_index[used] = found
    return by_index[cells.values]


def fingerprint(value: str, salt: str) -> str:
    """Returns the 64-bit hash that stands for a rare value in a download. `value` is in its normal form."""
    return "#" + sha256((salt + value).encode(errors="replace")).hexdigest()[:16]


class CategoryCode(BaseModel):
    """What was learned about the values of one categorical column."""

    ranks: dict[str, int]
    """The rank of each value, by its normal form. The commonest has rank 1, and an unknown one rank 0."""
    one_hot: int
    """Ranks up to this get a feature of their own."""
    embedded: int = 0
    """Ranks up to this get a learned vector, and all others share one. With 0, the column has no vectors."""
    keep_case: bool = False
    common: int = 0
    """Ranks up to this are known to have had at least `FEWEST_ROWS_TO_SPELL` training rows."""
    salt: str | None = None
    """It is set only in a download, where `ranks` lists rare values by their `fingerprint` with this salt."""

    def position(self, spelling: str) -> int:
        """Gives what the network is fed for a cell: the position of its value in `ranks`, from 1, or 0 if it
        is unknown.
        """
        if (value := find_among(spelling, self.positions, self.keep_case)) is not None:
            return self.positions[value]
        if self.salt:
            return self.positions.get(fingerprint(normalize(spelling, self.keep_case), self.salt), 0)
        return 0

    @cached_property
    def positions(self) -> dict[str, int]:
        return {category: position for position, category in enumerate(self.ranks, start=1)}


def sources(codes: Sequence[CategoryCode]) -> list[list[int]]:
    """Gives two lists, for the one-hot features and for the learned vectors. Each has, for every such
    feature, the index in `codes` of the column that it comes from.
    """
    return [
        [index for index, code in enumerate(codes) for _ in range(code.one_hot)],
        [index for index, code in enumerate(codes) if code.embedded],
    ]


def blocks(codes: Sequence[CategoryCode], positions: ColumnValues) -> Iterator[Block]:
    """Yield the features of categories that are looked up already, in the order of `sources`."""
    one_hot, embedded = sources(codes)
    # All columns share one table from position to rank, in which each has its own stretch.
    ranks_by_position = [[0, *code.ranks.values()] for code in codes]
    starts = np.cumsum([0, *map(len, ranks_by_position[:-1])])
    ranks = ops.take(np.concatenate(ranks_by_position, dtype=np.int32), positions + starts)
    if one_hot:
        yield OneHot(ranks, [np.arange(1, code.one_hot + 1, dtype=np.int32) for code in codes])
    if embedded:
        sizes = np.array([codes[index].embedded for index in embedded], np.int32)
        yield Block(_vector_rows(ops.take(ranks, np.array(embedded), axis=1), sizes))


def _vector_rows(ranks: ColumnValues, sizes: Annotated[NDArray[np.int32], "columns"]) -> ColumnValues:
    """Give each rank's row in the one table of learned vectors, where each column has its own stretch.

    The first row of a stretch is shared by the unknown categories, and by those with a rank beyond its size.
    """
    first_rows = np.cumsum([0, *(sizes[:-1] + 1)], dtype=np.int32)
    return ranks * ops.cast(ops.less_equal(ranks, sizes), "int32") + first_rows
