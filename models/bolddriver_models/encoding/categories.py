"""Categories as features: an input for each of the commonest, and a row in a table of learned vectors."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from bolddriver_tables.normal_form import find_among, normalize

from ..core.tensors import ops
from .blocks import Block, Columns, OneHot

GAP = ""
FEWEST_ROWS_TO_SPELL = 5
"""A download does not spell out a value that fewer rows had, since it may name a person."""


def fingerprint(value: str, salt: str) -> str:
    """Returns the 64-bit hash that stands for a rare value in a download. `value` is in its normal form."""
    return "#" + sha256((salt + value).encode(errors="replace")).hexdigest()[:16]


class CategoryCode(BaseModel):
    ranks: dict[str, int]
    """By each category's normal form, from 1 for the commonest. An unknown one has rank 0."""
    one_hot: int
    """Ranks up to this get an input of their own."""
    embedded: int = 0
    """Ranks up to this get a learned vector; all others share one."""
    keep_case: bool = False
    common: int = 0
    """Ranks up to this are known to have had at least `FEWEST_ROWS_TO_SPELL` training rows."""
    salt: str | None = None
    """It is set only in a download, where `ranks` has the rare categories under their fingerprints."""

    def position(self, spelling: str) -> int:
        """What the network is fed for a cell: its category's place in `ranks`, from 1, or else 0."""
        if (value := find_among(spelling, self.positions, self.keep_case)) is not None:
            return self.positions[value]
        if self.salt:
            return self.positions.get(fingerprint(normalize(spelling, self.keep_case), self.salt), 0)
        return 0

    @cached_property
    def positions(self) -> dict[str, int]:
        return {category: position for position, category in enumerate(self.ranks, start=1)}


def sources(codes: Sequence[CategoryCode]) -> list[list[int]]:
    """The category that each feature comes from, among the one-hot inputs and the embedded ones."""
    return [
        [index for index, code in enumerate(codes) for _ in range(code.one_hot)],
        [index for index, code in enumerate(codes) if code.embedded],
    ]


def blocks(codes: Sequence[CategoryCode], positions: Columns) -> Iterator[Block]:
    """Yield the features of categories that are looked up already, in the order of `sources`."""
    one_hot, embedded = sources(codes)
    ranks_by_position = [[0, *code.ranks.values()] for code in codes]
    starts = np.cumsum([0, *map(len, ranks_by_position[:-1])])
    ranks = ops.take(np.concatenate(ranks_by_position, dtype=np.int32), positions + starts)
    if one_hot:
        yield OneHot(ranks, [np.arange(1, code.one_hot + 1, dtype=np.int32) for code in codes])
    if embedded:
        sizes = np.array([codes[index].embedded for index in embedded], np.int32)
        yield Block(_vector_rows(ops.take(ranks, np.array(embedded), axis=1), sizes))


def _vector_rows(ranks: Columns, sizes: Annotated[NDArray[np.int32], "columns"]) -> Columns:
    """Give each rank's row in the one table of learned vectors, where each column has its own stretch.

    The first row of a stretch is shared by the unknown categories, and by those with a rank beyond its size.
    """
    first_rows = np.cumsum([0, *(sizes[:-1] + 1)], dtype=np.int32)
    return ranks * ops.cast(ops.less_equal(ranks, sizes), "int32") + first_rows
