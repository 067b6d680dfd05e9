"""What a model's networks predicted for rows that they had not learned from."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.targets import Truth

MOST_CELLS = 2**25


class HeldOut(NamedTuple):
    """In the order of the rows. After a refit, they come from the networks that were judged."""

    rows: NDArray[np.intp]
    """Each one's place from 0 in its data set: the validation data set, if there was one."""
    folds: NDArray[np.uint8]
    truth: Truth
    predicted: NDArray[np.float64]

    def thinned(self) -> "HeldOut":
        """Evenly, where there are more predicted values than a model keeps."""
        step = -(-self.predicted.size // MOST_CELLS)
        return HeldOut(self.rows[::step], self.folds[::step], self.truth[::step], self.predicted[::step])
