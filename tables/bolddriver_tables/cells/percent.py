"""This catches a column that has gained or lost its percent sign since a model was trained.

`15%` is read as 0.15. If training saw `15%` and a later row says `15`, or the other way round, the model
would get a value that is a hundred times off, and predict nonsense without a word. Yet `0.15` in place of
`15%` is right. The range of the training column tells the two cases apart.
"""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.datasets import Column
from bolddriver_tables.cells.numbers import PERCENT
from bolddriver_tables.options import Notation


def find_rescaled(
    values: Annotated[NDArray[Any], "rows"],
    has_sign: Annotated[NDArray[np.bool_], "rows"],
    trained: Column,
    notation: Notation,
) -> tuple[int, str] | None:
    """Find a row that seems to be a hundred times off, or return `None`.

    `has_sign` marks the `values` that were written with a percent sign. `trained` and `notation` describe the
    training column. The result is the row's index, and words for the error that say what belongs there. Only
    the largest of the values whose form has changed is judged.
    """
    trained_with_sign = notation.unit == PERCENT
    changed = ~has_sign if trained_with_sign else has_sign
    if trained.minimum is None or trained.maximum is None or not changed.any():
        return None
    sizes = np.where(changed & np.isfinite(values), np.abs(values), 0)
    row = int(sizes.argmax())
    size = float(sizes[row])
    # These bound the absolute values in training.
    least = max(trained.minimum, -trained.maximum, 0)
    most = max(trained.maximum, -trained.minimum)
    if not size:
        return None
    if trained_with_sign:
        if _is_hundredfold(size, least, most):
            return row, "the model was trained on percentages; write 15% with its sign, or as 0.15"
        return None
    # Training had no sign. The new one is right if training held fractions, as a workbook stores them.
    are_fractions = most <= 1 and size >= least / 2
    if are_fractions or _is_hundredfold(100 * size, least, most):
        return None
    # The ends of the range are cells of training rows, which whoever asks for a prediction may not see.
    return row, "the model was trained on numbers without a percent sign; write it as they were"


def _is_hundredfold(size: float, least: float, most: float) -> bool:
    """Tell whether `size` is well above the range from `least` to `most`, and a hundredth of it is nearer.

    Nearness is on a logarithmic scale, to the range's geometric mean. Ten times that mean is the point
    halfway. Twice the maximum is a rule of thumb, which leaves room for an ordinary new record.
    """
    return size > max(2 * most, 10 * math.sqrt(least * most))
