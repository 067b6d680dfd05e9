"""Makes rows that take some cells from one row and the rest from another, as explanations and effects need.

The rows are in the form that the model is fed, since that is all that it keeps of its background rows.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..encoding.encoding import Encoding

Fed = list[NDArray[Any]]
"""The arrays that a model's ONNX graph takes, as `Encoding.feed` gives them.

There is one for each input column, and one more if the model has features that were learned from the target.
"""


def mix(
    encoding: Encoding, base: Fed, donor: Fed, is_taken: Annotated[NDArray[np.bool_], "rows inputs"]
) -> Fed:
    """Gives the rows of `base`, with each flagged cell taken from `donor`, which has as many rows or one."""
    rows = [
        np.where(flags.reshape(-1, *[1] * (base[index].ndim - 1)), donor[index], base[index])
        for index, flags in enumerate(is_taken.T)
    ]
    if not (statistics := encoding.statistics):
        return rows
    # The graph takes one more array, of the features that were learned from the target: first the texts'
    # scores, and then the categories' target encodings.
    parts = []
    if statistics.text:
        # A score is a ridge regression's prediction of the target from one text. So it depends on one cell
        # alone, that of the input that owns it, and is taken over with it.
        owners = statistics.text.owners
        scores = slice(len(owners))
        parts.append(np.where(is_taken[:, owners], donor[-1][:, scores], base[-1][:, scores]))
    if statistics.means:
        # The target's mean for a pair of categories depends on two cells, so it is looked up anew.
        parts.append(statistics.means.look_up(dict(enumerate(rows))))
    return [*rows, np.hstack(parts, dtype=np.float64)]
