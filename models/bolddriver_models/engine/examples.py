"""The encoded table that the networks learn from, as the device holds it.

The table is copied to the device once, and each batch is gathered from it there. Four things complicate
that:

- It is padded with rows of zeros, so that tables of about the same size share a compiled program.
- A large table is held *packed*, with an index in place of each group of one-hot or bin features
  (`encoding/packing.py`). Each batch is unpacked as it is taken.
- Target encodings differ between the folds, since a fold's must not know its own held-out targets.
- In a backtest all features and the targets differ between the folds, so it holds the table once for each.

A table that does not fit on the device stays on the host, and `streaming.py` feeds it in pieces.
"""

import math
from typing import Annotated, Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .. import backend
from ..core.shapes import Scalar
from ..core.tensors import Tensor, count_parts
from ..encoding.packing import Unpacking, pack, unpacking_of
from ..encoding.prepared import TrainingData

Features = Annotated[Tensor, "networks rows features"]
"""The inputs of some rows. The first axis has length 1 if all networks take the same rows."""

SPARE_CELLS = 2**23
"""The most values that padding to a power of 4 or 2 may add. They take 32 MiB in float32."""
FEWEST_PLACES = 64
"""Every table is padded to at least this many rows."""
PACKED_AT_ONCE = 2**20
"""About how many values are packed at a time, which bounds the memory for it."""
TENSOR_ALIGNMENT = 64
"""TensorFlow copies an array unless its address is a multiple of this many bytes."""


def capacity(rows: int, width: int) -> int:
    """Give the number of rows that an array of this many rows, each of `width` values, is padded to.

    It is the next power of 4. Where that would waste much memory it is the next power of 2, or else adds at
    most an eighth.
    """
    bits = (max(rows, FEWEST_PLACES) - 1).bit_length()
    for places in (2 ** (bits + bits % 2), 2**bits):
        if (places - rows) * width <= SPARE_CELLS:
            return places
    step = 2 ** (bits - 4)
    return count_parts(rows, step) * step


class Examples(NamedTuple):
    """The features and targets of all rows, which all networks of a run share."""

    features: Annotated[Tensor, "rows features"]
    """The features that are the same in every fold. They are packed if there is an `unpacking`."""
    targets: Annotated[Tensor, "rows outputs"]
    by_fold: Annotated[Tensor, "folds*rows features"] = np.zeros((0, 0), np.float32)
    """The features that differ between the folds, with each fold's rows after those of the fold before.

    If there are any, row r of fold f has the index `f * count + r`. So a network's list of rows also tells
    which fold's values it gets.
    """
    count: Scalar = np.int32(0)
    """How many rows there are without the padding. `padded` sets it."""
    unpacking: Unpacking | tuple[()] = ()

    @classmethod
    def of(cls, data: TrainingData, dtype: str) -> "Examples":
        """Make a job's examples from its prepared rows, padded, and on the device if they fit."""
        # The first so many features are computed from the target. `owners` has an entry for every feature.
        statistics = data.encoding.statistic_count
        # None stands for the finished model's encoding. In a backtest that is the latest fold's.
        copies = [*range(len(data.earlier_encodings)), None]
        targets = np.concatenate([data.targets(dtype, fold) for fold in copies])
        if data.is_large and statistics < len(data.encoding.owners):
            examples = cls(_packed(data), targets, unpacking=unpacking_of(data.encoding, data.table))
        elif data.earlier_encodings:
            every_row = np.arange(len(data.truth))
            features = [data.features_of(fold, every_row)[:, statistics:] for fold in copies]
            examples = cls(np.concatenate(features), targets)
        else:
            examples = cls(data.features[:, statistics:], targets)
        if data.cross_fitted:
            examples = examples._replace(by_fold=data.cross_fitted.features.reshape(-1, statistics))
        examples = examples.padded(dtype)  # Frees the first copy before the device makes one.
        return examples.placed()

    @property
    def are_on_host(self) -> bool:
        return isinstance(self.features, np.ndarray)

    def padded(self, dtype: str) -> "Examples":
        """Add rows of zeros, up to the `capacity` for a table of this size."""
        rows = len(self.targets)
        # The first three fields are the arrays. `by_fold` holds the table's rows once for each fold, and so
        # gets the spare rows as often, all at its end.
        spare = capacity(rows, sum(each.size for each in self[:3]) // rows) - rows
        features, targets, by_fold = (
            _with_zero_rows(each, spare * (len(each) // rows), dtype) for each in self[:3]
        )
        return Examples(features, targets, by_fold, np.array(rows, np.int32), self.unpacking)

    def placed(self) -> "Examples":
        """Copy the arrays to the device. If they do not fit there, they stay on the host."""
        try:
            return keras.tree.map_structure(backend.place, self)
        except Exception as error:
            if not backend.is_out_of_memory(error):
                raise
            return self

    def only(self, features: NDArray[np.intp]) -> "Examples":
        """Keep just these of the features that all folds share."""
        if self.unpacking:
            return self._replace(unpacking=Unpacking(*(ops.take(each, features) for each in self.unpacking)))
        take = np.take if self.are_on_host else ops.take
        return self._replace(features=take(self.features, features, axis=1))

    def take(self, index: Tensor, dtype: str) -> "Examples":
        """Gather these rows on the device, unpacked, with their fold's own features first."""

        def gather(values: Tensor, places: Tensor) -> Tensor:
            if self.are_on_host:
                return ops.cast(backend.place(values[ops.convert_to_numpy(places)]), dtype)
            return backend.take(values, places)

        def with_own_first(shared: Tensor) -> Tensor:
            return ops.concatenate([gather(self.by_fold, index), shared], axis=-1)

        # An interpreted graph serves tables with and without such features, and their count is then None.
        own_count = self.by_fold.shape[1]
        rows = index if own_count == 0 else index % self.count
        features = gather(self.features, rows)
        if self.unpacking:
            features = ops.cast(self.unpacking.features(ops.cast(features, "float32")), dtype)
        if own_count is None:
            features = backend.cond(ops.shape(self.by_fold)[1] > 0, with_own_first, features)
        elif own_count:
            features = with_own_first(features)
        return Examples(features, gather(self.targets, rows))


def _with_zero_rows(values: NDArray[Any], count: int, dtype: str) -> NDArray[Any]:
    """Copy a matrix, and add so many rows of zeros below it.

    Touching fresh memory is what takes the time here. The zeros are never written, so the system need not
    provide their pages. And the copy is aligned, so that a tensor on the CPU can share its memory.
    """
    shape = (len(values) + count, values.shape[1])
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + TENSOR_ALIGNMENT, np.uint8)
    start = -room.ctypes.data % TENSOR_ALIGNMENT
    padded = room[start : start + size].view(dtype).reshape(shape)
    padded[: len(values)] = values
    return padded


def _packed(data: TrainingData) -> Annotated[NDArray[np.float32], "rows values"]:
    """Encode the table in its packed form, a piece at a time. A backtest has it once for each fold."""
    encodings = [*data.earlier_encodings, data.encoding]
    width = pack(data.encoding, next(data.encoding.chunks(data.table, 1))).shape[1]
    packed = np.empty((len(encodings), len(data.truth), width), np.float32)
    rows = max(1, PACKED_AT_ONCE // width)
    for encoding, own in zip(encodings, packed, strict=True):
        for place, chunk in enumerate(encoding.chunks(data.table, rows)):
            own[place * rows : (place + 1) * rows] = pack(encoding, chunk)
    return packed.reshape(-1, width)
