"""15% is read as 0.15, so a column that gains or loses its percent sign may be a hundred times off."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_tables.cells.numbers import PERCENT
from bolddriver_tables.options import Notation


def find_rescaled(
    values: NDArray[Any], has_sign: NDArray[np.bool_], trained: Column, notation: Notation
) -> tuple[int, str] | None:
    """A row that seems to be on another scale than the training column, and what belongs there.

    `has_sign` marks the `values` that were written with a percent sign. `notation` is the training column's.
    """
    trained_with_sign = notation.unit == PERCENT
    changed = ~has_sign if trained_with_sign else has_sign
    if trained.minimum is None or trained.maximum is None or not changed.any():
        return None
    sizes = np.where(changed & np.isfinite(values), np.abs(values), 0)
    row = int(sizes.argmax())
    size = float(sizes[row])
    least = max(trained.minimum, -trained.maximum, 0)
    most = max(trained.maximum, -trained.minimum)
    if not size:
        return None
    if trained_with_sign:
        if _is_hundredfold(size, least, most):
            return row, "the model was trained on percentages; write 15% with its sign, or as 0.15"
        return None
    are_fractions = most <= 1 and size >= least / 2
    if are_fractions or _is_hundredfold(100 * size, least, most):
        return None
    return row, (
        f"the model was trained on numbers from {trained.minimum:g} to {trained.maximum:g} "
        "without a percent sign; write it as they were"
    )


def _is_hundredfold(size: float, least: float, most: float) -> bool:
    """Whether `size` is far above the range, and a hundredth of it would be nearer."""
    return size > max(2 * most, 10 * math.sqrt(least * most))
