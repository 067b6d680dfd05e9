"""From the engine's arrays to a job's history."""

import math
from typing import Any

import numpy as np

from .engine.run import Stretch
from .results import Epoch


def entries(stretch: Stretch, epochs_before: int) -> list[Epoch]:
    """With several networks, each value is the mean over those that were still training."""
    took_part, columns = stretch.took_part[:, :, None], dict[str, list[Any]]()
    for name, values in stretch.history.items():
        with np.errstate(all="ignore"):
            means = np.sum(values, axis=1, where=took_part, dtype=np.float64) / took_part.sum(axis=1)
        if name == "rejected":
            columns[name] = (means[:, 0] > 0).tolist()
            continue
        rows = [[value if math.isfinite(value) else None for value in row] for row in means.tolist()]
        columns[name] = rows if name == "gradient_norms" else [row[0] for row in rows]
    first = epochs_before + stretch.first_epoch
    return [
        Epoch(
            epoch=first + place, seconds=seconds, **{name: column[place] for name, column in columns.items()}
        )
        for place, seconds in enumerate(stretch.seconds)
    ]
