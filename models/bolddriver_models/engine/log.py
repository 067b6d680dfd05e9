"""The history of the epochs that one call of the loop finished, and its summary for a job's history."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.results import Epoch


class EpochLog(NamedTuple):
    """What was measured for each network at the end of each of these epochs."""

    first_epoch: int
    """The number of the first of these epochs, counted from 1."""
    values: dict[str, Annotated[NDArray[Any], "epochs networks values"]]
    """The measurements by name, such as `train_loss`. Only `gradient_norms` has several values."""
    took_part: Annotated[NDArray[np.bool_], "epochs networks"]
    """Whether the network was still training. Otherwise its values mean nothing."""
    seconds: list[float]
    """How long each epoch took."""

    def means(self, name: str, models: int = 1) -> Annotated[NDArray[np.float64], "epochs models values"]:
        """Average a measurement over each model's networks that were still training.

        The networks are taken as `models` equal groups, one after another. A group with none left gives NaN.
        """
        epochs, networks, width = self.values[name].shape
        values = self.values[name].reshape(epochs, models, networks // models, width)
        took_part = self.took_part.reshape(epochs, models, networks // models, 1)
        with np.errstate(all="ignore"):
            return np.sum(values, axis=2, where=took_part, dtype=np.float64) / took_part.sum(axis=2)

    def entries(self, epochs_before: int) -> list[Epoch]:
        """Give lines for a job's history, averaged over all networks and numbered after `epochs_before`."""
        columns: dict[str, list[Any]] = {"seconds": self.seconds}
        for name in self.values:
            means = self.means(name)[:, 0].tolist()
            rows = [[value if math.isfinite(value) else None for value in row] for row in means]
            columns[name] = rows if name == "gradient_norms" else [row[0] for row in rows]
        if "rejected" in columns:  # Whether the bold driver undid the epoch for any network.
            columns["rejected"] = [share > 0 for share in columns["rejected"]]
        lines = enumerate(zip(*columns.values(), strict=True), start=epochs_before + self.first_epoch)
        return [Epoch(epoch=epoch, **dict(zip(columns, line, strict=True))) for epoch, line in lines]
