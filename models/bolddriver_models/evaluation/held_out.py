"""What a model's networks predicted for rows that they had not learned from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Rows, Truth

MOST_CELLS = 2**25


class HeldOut(NamedTuple):
    """In the order of the rows. After a refit, they come from the networks that were judged."""

    rows: NDArray[np.intp]
    """Each one's place from 0 in its data set: the validation data set, if there was one."""
    folds: NDArray[np.uint8]
    truth: Truth
    predicted: NDArray[np.float64]

    def take(self, places: slice | Rows) -> "HeldOut":
        return HeldOut(self.rows[places], self.folds[places], self.truth[places], self.predicted[places])

    def sample(self, most: int) -> "HeldOut":
        """Evenly spaced rows."""
        count = len(self.rows)
        return self if count <= most else self.take(np.arange(most) * count // most)

    def thinned(self) -> "HeldOut":
        """Where there are more predicted values than a model keeps."""
        return self.sample(MOST_CELLS // self.predicted.shape[1])
