"""The rows to learn from, as the device holds them."""

from typing import NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from .. import backend
from ..core.tensors import Tensor, count_parts
from ..encoding.packing import Unpacking, pack, unpacking_of
from ..encoding.prepared import TrainingData

SPARE_CELLS = 2**23
FEWEST_PLACES = 64
PACKED_AT_ONCE = 2**20


def capacity(rows: int, width: int) -> int:
    """What arrays of this many rows are padded to, so that tables of about their size share a program.

    It is a power of 4, or a step on a finer scale where that would waste much memory.
    """
    bits = (max(rows, FEWEST_PLACES) - 1).bit_length()
    for places in (2 ** (bits + bits % 2), 2**bits):
        if (places - rows) * width <= SPARE_CELLS:
            return places
    step = 2 ** (bits - 4)
    return count_parts(rows, step) * step


class Examples(NamedTuple):
    features: Tensor
    """Packed, if there is an `unpacking`."""
    targets: Tensor
    by_fold: Tensor = np.zeros((0, 0), np.float32)
    """[folds × rows, f]: more features, which come first and differ between the folds. With any, an index
    counts on through the folds, so that a network's list of rows also tells which fold's it gets."""
    count: Tensor = np.int32(0)
    """Of the rows, without the padding. `padded` sets it."""
    unpacking: Unpacking | tuple[()] = ()

    @classmethod
    def of(cls, data: TrainingData, dtype: str) -> "Examples":
        statistics = data.encoding.statistic_count
        if data.is_large and statistics < len(data.encoding.owners):
            examples = cls(
                _packed(data), data.targets(dtype), unpacking=unpacking_of(data.encoding, data.table)
            )
        else:
            examples = cls(data.features[:, statistics:], data.targets(dtype))
        if data.cross_fitted:
            examples = examples._replace(by_fold=data.cross_fitted.features.reshape(-1, statistics))
        examples = examples.padded(dtype)  # Frees the first copy before a third is made.
        return examples.placed()

    @property
    def are_on_host(self) -> bool:
        return isinstance(self.features, np.ndarray)

    def padded(self, dtype: str) -> "Examples":
        rows = len(self.targets)
        spare = capacity(rows, sum(each.size for each in self[:3]) // rows) - rows
        features, targets, by_fold = (
            np.pad(each.astype(dtype, copy=False), [(0, spare * (len(each) // rows)), (0, 0)])
            for each in self[:3]
        )
        return Examples(features, targets, by_fold, np.array(rows, np.int32), self.unpacking)

    def placed(self) -> "Examples":
        """On the device if they fit there."""
        try:
            return keras.tree.map_structure(backend.place, self)
        except Exception as error:
            if not backend.is_out_of_memory(error):
                raise
            return self

    def only(self, features: NDArray[np.intp]) -> "Examples":
        """With just these of the features that all folds share."""
        if self.unpacking:
            return self._replace(unpacking=Unpacking(*(ops.take(each, features) for each in self.unpacking)))
        take = np.take if self.are_on_host else ops.take
        return self._replace(features=take(self.features, features, axis=1))

    def take(self, index: Tensor, dtype: str) -> "Examples":
        """These rows on the device, with all their features side by side."""

        def gather(values: Tensor, places: Tensor) -> Tensor:
            if self.are_on_host:
                return ops.cast(backend.place(values[ops.convert_to_numpy(places)]), dtype)
            return backend.take(values, places)

        differs_by_fold = self.by_fold.shape[1] != 0
        rows = index % self.count if differs_by_fold else index
        features = gather(self.features, rows)
        if self.unpacking:
            features = ops.cast(self.unpacking.features(ops.cast(features, "float32")), dtype)
        if differs_by_fold:
            features = ops.concatenate([gather(self.by_fold, index), features], axis=-1)
        return Examples(features, gather(self.targets, rows))


def _packed(data: TrainingData) -> NDArray[np.float32]:
    encoding = data.encoding
    width = pack(encoding, next(encoding.chunks(data.table, 1))).shape[1]
    packed = np.empty((len(data.truth), width), np.float32)
    rows = max(1, PACKED_AT_ONCE // width)
    for place, chunk in enumerate(encoding.chunks(data.table, rows)):
        packed[place * rows : (place + 1) * rows] = pack(encoding, chunk)
    return packed
