"""Many ridge regressions on one sparse matrix, each on its own rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Mask

Matrix = NDArray[np.float32]

PENALTY = 1.0
MOST_STEPS = 30
TOLERANCE = 1e-3
"""The mean squared residual that ends the search, for targets of deviation 1."""
COLUMNS_AT_ONCE = 64


def solve_dual(gram: Callable[[Matrix], Matrix], targets: Matrix, masks: Mask) -> Matrix:
    """[rows, masks, targets]: a for which X'a are the weights, where `gram` multiplies by XX'.

    `masks` is [rows, masks], and says which rows each regression learns from.
    """
    rows, width = targets.shape
    at_once = max(1, COLUMNS_AT_ONCE // width)
    solutions = []
    for some in np.split(masks, range(at_once, masks.shape[1], at_once), axis=1):
        mask = np.repeat(some, width, axis=1).astype(np.float32)
        solutions.append(_conjugate_gradients(gram, np.tile(targets, some.shape[1]) * mask, mask))
    return np.hstack(solutions).reshape(rows, -1, width)


def _conjugate_gradients(gram: Callable[[Matrix], Matrix], residual: Matrix, mask: Matrix) -> Matrix:
    """All columns in step, since one pass over the sparse matrix then serves them all."""
    solution = np.zeros_like(residual)
    direction = residual.copy()
    squares = _dot(residual, residual)
    enough = TOLERANCE * mask.sum(axis=0)
    for _ in range(MOST_STEPS):
        if np.all(squares <= enough):
            break
        image = gram(direction) * mask + PENALTY * direction
        step = _ratio(squares, _dot(direction, image))
        solution += step * direction
        residual -= step * image
        before = squares
        squares = _dot(residual, residual)
        direction = residual + _ratio(squares, before) * direction
    return solution


def _dot(first: Matrix, second: Matrix) -> Matrix:
    return np.einsum("ij,ij->j", first, second)


def _ratio(above: Matrix, below: Matrix) -> Matrix:
    """0 for a column that is solved, or has no rows."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
