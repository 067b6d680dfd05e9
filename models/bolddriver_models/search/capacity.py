"""The `capacity` sweep: how many hidden units does a table need, and would more rows help?

A network's error falls with its number of hidden units N, and with the number of training rows p. The sweep
measures it on a grid of both, and fits this surface by least squares:

    error = Σ γ_ij / (p^i N^j),  with i + j ≤ 2

The γ_ij are the six coefficients. The answer is the smallest N that is about as good as any with the most
rows, and the error that the surface predicts for that N with twice as many.
The model follows Barron (1991), and Vysniauskas, Groen and Kröse (1993).
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import JsonValue

from bolddriver_answers.sweeps import CapacityFit

from ..spec.sweep import Capacity, Grid

POWERS = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
"""The pair (i, j) of each term."""
DEFAULT_SPACE: dict[str, list[JsonValue]] = {
    "network.hidden": [[2], [4], [8], [16], [32], [64]],
    "subset": [0.25, 0.5, 1.0],
}


def as_grid(search: Capacity) -> Grid:
    """Give the grid of sizes and shares of the rows that the sweep measures."""
    return Grid(space=DEFAULT_SPACE | {str(path): values for path, values in search.space.items()})


def fit_capacity(
    rows: Sequence[int], units: Sequence[int], errors: Sequence[float], tolerance: float
) -> CapacityFit:
    """Fit the surface to each trial's p, N and error. The three lists are in step.

    A size is as good as the best if its error is higher by at most the share `tolerance`.
    """
    p, n, measured = map(np.array, (rows, units, errors))
    terms = _terms(p, n)
    # The terms differ by many orders of magnitude, so each is scaled to length 1 for the solver.
    scale = np.linalg.norm(terms, axis=0)
    gamma = np.linalg.lstsq(terms / scale, measured)[0] / scale
    fitted = terms @ gamma

    # The fit smooths out luck, but it is crude, so a size must also have measured well. If no size is good
    # by both, the measurements decide.
    full = p == p.max()
    measured_well = measured[full] <= measured[full].min() * (1 + tolerance)
    both = measured_well & (fitted[full] <= fitted[full].min() + tolerance * abs(fitted[full].min()))
    size = int(n[full][both if both.any() else measured_well].min())
    now, later = _terms([p.max(), 2 * p.max()], [size, size]) @ gamma
    return CapacityFit(
        hidden_units=size,
        rows=p.max(),
        error=now,
        error_with_twice_the_rows=max(later, 0),
        coefficients={f"{i}{j}": value for (i, j), value in zip(POWERS, gamma, strict=True)},
        r2=1 - np.mean((fitted - measured) ** 2) / (measured.var() or 1),
        rmse=np.sqrt(np.mean((fitted - measured) ** 2)),
    )


def _terms(rows: ArrayLike, units: ArrayLike) -> Annotated[NDArray[np.float64], "trials terms"]:
    p, n = np.asarray(rows, float), np.asarray(units, float)
    return np.column_stack([p**-i * n**-j for i, j in POWERS])
