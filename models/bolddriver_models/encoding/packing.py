"""Holding a large table's features in a few values for each column, for training to unpack batch by batch.

Bins and one-hot codes can multiply a table's memory by twenty. But all the bins of a number follow from its
position among their edges, and a whole one-hot code from which value matched. So only those are kept, as each
block of `blocks.py` packs them, with a description of how each feature follows from its packed value.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_tables.table import Table

from ..core.on_host import on_host
from ..core.tensors import Tensor, backend, ops
from .blocks import PackedColumn, ramp
from .encoding import Encoding

ByFeature = Annotated[Tensor, "features"]

WIDEST_FOR_A_PRODUCT = 256
"""A CPU gathers columns one value at a time. Up to this width, a product with a matrix of 0s and 1s is
faster."""


class Unpacking(NamedTuple):
    """How each feature comes from a packed row. `source` is the index of its packed column, and the other
    fields go into the formula of `PackedColumn`.

    It is data and not code, so that one compiled program serves any table of the same width.
    """

    source: ByFeature
    offset: ByFeature
    is_match: ByFeature
    least: ByFeature
    most: ByFeature
    level: ByFeature
    height: ByFeature

    def features(self, packed: Annotated[Tensor, "... packed"]) -> Annotated[Tensor, "... features"]:
        differences = self._sources(packed) - self.offset
        matches = ops.cast(ops.equal(differences, 0), packed.dtype)
        values = ops.where(self.is_match, matches, differences)
        return ramp(values, self.least, self.most, self.level, self.height)

    def _sources(self, packed: Annotated[Tensor, "... packed"]) -> Annotated[Tensor, "... features"]:
        """Gather each feature's packed value."""
        width = packed.shape[-1]
        if width > WIDEST_FOR_A_PRODUCT or backend.uses_gpu():
            return ops.take(packed, self.source, axis=-1)
        return ops.matmul(packed, ops.one_hot(self.source, width, axis=0, dtype="float32"))


def pack(encoding: Encoding, table: Table) -> Annotated[NDArray[np.float32], "rows packed"]:
    """Pack all of the table's features except the target statistics, which differ between the folds."""
    return np.array([column.values for column in _packed_columns(encoding, table)], np.float32).T


def unpacking_of(encoding: Encoding, table: Table) -> Unpacking:
    """Describe how to unpack what `pack` gives. That depends only on the encoding, so one row is read."""
    columns = _packed_columns(encoding, next(encoding.chunks(table, 1)))
    # All fields but the first, `values`, are spread to one entry for each of the column's features.
    by_column = (np.broadcast_arrays(source, *column[1:]) for source, column in enumerate(columns))
    source, offset, is_match, *floats = map(np.concatenate, zip(*by_column, strict=True))
    return Unpacking(
        source.astype(np.int32), offset.astype(np.float32), is_match, *np.array(floats, np.float32)
    )


@on_host()
def _packed_columns(encoding: Encoding, table: Table) -> list[PackedColumn]:
    fed = [code.feed(table[code.column]) for code in encoding.inputs]
    # Packing works a column at a time, which is faster if each one is contiguous.
    blocks = encoding.blocks(fed, lambda columns: np.asfortranarray(np.hstack(columns)))
    return [column for block in blocks for column in block.packed()]
