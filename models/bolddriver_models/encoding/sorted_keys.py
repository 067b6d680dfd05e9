"""Finds integer keys in a sorted table, within a model's graph, where no format can search by itself."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from ..core.tensors import Tensor, ops

PutTable = Callable[[NDArray[Any], str], Callable[[Tensor], Tensor]]
"""Puts a matrix into the graph under a name, and gives a function from a tensor of indices to its rows."""

BRANCHES = 16
"""Each step of the search for a key cuts the range into so many parts. Fewer steps are quicker to trace."""


def find_keys(
    ordered: Annotated[NDArray[np.int64], "keys"],
    wanted: Annotated[Tensor, "rows 1"],
    put_table: PutTable,
    name: str,
) -> Annotated[Tensor, "rows 1"]:
    """Gives the index of each wanted key among the `ordered` ones, or their count if it is not there.

    It is a binary search with `BRANCHES` parts in place of two, unrolled into a fixed count of steps.
    """
    unseen = len(ordered)
    # The keys are float64, since a Keras file holds a table as a layer's weights. The last stops the search.
    keys = put_table(np.append(ordered, np.finfo(float).max)[:, None], name)
    exactly = ops.cast(wanted, "float64")
    places = wanted * 0
    # The largest step comes first. 16 steps would be enough for any table that fits in memory.
    steps = [BRANCHES**power for power in range(16) if BRANCHES**power < unseen]
    for step in reversed(steps):
        probes = keys(ops.minimum(places + step * np.arange(1, BRANCHES), unseen))
        is_passed = ops.less_equal(ops.squeeze(probes, 2), exactly)
        places += step * ops.sum(ops.cast(is_passed, "int64"), axis=1, keepdims=True)
    return ops.where(ops.equal(ops.squeeze(keys(places), 2), exactly), places, unseen)
