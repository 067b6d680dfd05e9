"""Solves many ridge regressions on one sparse matrix X at once, each on its own subset of the rows.

Cross-fitting text scores needs five or more such regressions, and X has far more columns (n-grams) than
rows. So they are solved in the dual form, (XXᵀ + λI) a = y, whose weights are Xᵀa. Conjugate gradients need
only products with XXᵀ, which is never formed. A regression leaves a row out by masking that row's entry of a,
so all of them can share each pass over X.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Mask

Matrix = NDArray[np.float32]
"""An array of float32, with two axes or more. Each use says what they are."""

PENALTY = 1.0
"""This is λ. It is scikit-learn's default for `Ridge`, and X's rows have a length near 1."""
MOST_STEPS = 30
"""The scores only feed a network, so a rough solution will do."""
TOLERANCE = 1e-3
"""The solver stops once the equations of every regression hold to this mean squared error. The targets have a
standard deviation of about 1.
"""
COLUMNS_AT_ONCE = 64
"""How many right-hand sides share a pass over X. It bounds the memory."""


def solve_dual(
    gram: Callable[[Matrix], Matrix],
    targets: Annotated[Matrix, "rows targets"],
    masks: Annotated[Mask, "rows regressions"],
) -> Annotated[Matrix, "rows regressions targets"]:
    """Gives the dual coefficients a of each regression. `gram` multiplies by XXᵀ, and `masks` flags the rows
    that each learns from.
    """
    rows, width = targets.shape
    at_once = max(1, COLUMNS_AT_ONCE // width)
    solutions = []
    for some in np.split(masks, range(at_once, masks.shape[1], at_once), axis=1):
        mask = np.repeat(some, width, axis=1).astype(np.float32)
        solutions.append(_conjugate_gradients(gram, np.tile(targets, some.shape[1]) * mask, mask))
    return np.hstack(solutions).reshape(rows, -1, width)


def _conjugate_gradients(gram: Callable[[Matrix], Matrix], residual: Matrix, mask: Matrix) -> Matrix:
    """Solves for all columns of the right-hand side in step. `residual` starts as that side, and is
    overwritten.
    """
    solution = np.zeros_like(residual)
    direction = residual.copy()
    squared_norms = _dot(residual, residual)
    enough = TOLERANCE * mask.sum(axis=0)
    for _ in range(MOST_STEPS):
        if np.all(squared_norms <= enough):
            break
        # This is (XXᵀ + λI) times the direction, within each regression's own rows.
        product = gram(direction) * mask + PENALTY * direction
        step = _ratio(squared_norms, _dot(direction, product))
        solution += step * direction
        residual -= step * product
        before = squared_norms
        squared_norms = _dot(residual, residual)
        direction = residual + _ratio(squared_norms, before) * direction
    return solution


def _dot(first: Matrix, second: Matrix) -> Matrix:
    """Gives the dot product of each column with its counterpart."""
    return np.einsum("ij,ij->j", first, second)


def _ratio(above: Matrix, below: Matrix) -> Matrix:
    """Divides, but gives 0 for a column that is solved already or has no rows."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)
