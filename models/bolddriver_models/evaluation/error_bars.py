"""A Bayesian regression's error bars, made as wide in each row as its held-out errors call for.

Such a model gives a `std` with each prediction. Its variance is that of the noise plus that from the
uncertainty of the weights. Training estimates one noise for all rows, but real noise differs between rows.

The model's prediction intervals (see `intervals.py`) are wider where the noise is larger. But a download must
not hold `Intervals`, which keep the errors of single rows. So the intervals' widths on some training rows are
imitated by a formula that a `Posterior` can hold:

    variance of the noise = floor + |basis · root|²

The *basis* is a vector made from the row, and the *root* is a fitted matrix with a few columns. The weights'
uncertainty has a root of the same kind, so putting the two roots side by side adds their variances.
"""

from dataclasses import replace
from statistics import NormalDist
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ..encoding.prepared import TrainingData
from ..network.fitted import FittedNetworks, Posterior
from ..validation.splits import training_rows
from .intervals import Intervals

Basis = Annotated[NDArray[np.float64], "rows terms"]
"""Each row's features, then the inputs of the network's last layer, then a 1."""

# These are rules of thumb.
ERROR_BAR_LEVEL = 0.95
"""The noise is fitted so that a normal distribution with it gives the intervals of this level."""
FEWEST_ROWS_FOR_NOISE = 200
"""With fewer held-out rows, training's single estimate of the noise is the better guess."""
MOST_ROWS_FOR_NOISE = 2000
"""The formula is fitted to so many training rows at most."""
NOISE_RANK = 4
"""The noise's root has so many columns."""
MOST_LBFGS_STEPS = 100
LEAST_VARIANCE = 1e-12
LEAST_EIGENVALUE = 1e-4
"""The fit ignores a direction of the scaled basis along which the rows' mean square is below this."""
FLOOR_QUANTILE = 0.05
"""The floor is this quantile of the rows' variances."""


def with_local_noise(networks: FittedNetworks, data: TrainingData, intervals: Intervals) -> FittedNetworks:
    """Replace the one noise in the networks' posterior by a noise that depends on the row.

    The networks stay as they are if they have no posterior, or if the intervals rest on too few rows.
    """
    if networks.posterior is None or intervals.effective_rows < FEWEST_ROWS_FOR_NOISE:
        return networks
    rows = np.random.default_rng(0).permutation(training_rows(data.folds))[:MOST_ROWS_FOR_NOISE]
    table = {name: cells.take(rows) for name, cells in data.sources[0].table.items()}
    features = data.features_of(0, rows)
    (values,) = networks.predict(features.__getitem__, np.arange(len(rows)))
    lower, upper = intervals.bounds(data.encoding, table, values, intervals.margins(ERROR_BAR_LEVEL))
    z = NormalDist().inv_cdf((1 + ERROR_BAR_LEVEL) / 2)
    # Half an interval is z standard deviations. A posterior holds them in units of the target's spread.
    deviations = (upper - lower) / 2 / z / data.encoding.target.spread
    # A posterior has one variance for all the values that a row predicts.
    variances = np.maximum(np.mean(deviations**2, axis=1), LEAST_VARIANCE)
    floor, noise_root = _fit_variances(np.hstack([features, networks.basis(features)]), variances)
    # The basis of the weights' uncertainty lacks the features, so its root gets rows of zeros for those.
    weights_root = np.pad(networks.posterior.root, [(features.shape[1], 0), (0, 0)])
    return replace(networks, posterior=Posterior(floor, np.hstack([weights_root, noise_root])))


def _fit_variances(basis: Basis, variances: Annotated[NDArray[np.float64], "rows"]) -> Posterior:
    """Fit variance = floor + |basis · root|² to the rows' variances, and give the floor and the root.

    The objective is a normal distribution's negative log-likelihood. So where the formula cannot follow the
    variances, it takes their mean.
    """
    whitening = _whitening(basis)
    inputs = basis @ whitening
    mean = variances.mean()
    wanted = variances / mean
    floor = np.quantile(wanted, FLOOR_QUANTILE)

    def objective(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        """Give the objective and its gradient for a flattened root."""
        projected = inputs @ flat.reshape(-1, NOISE_RANK)
        given = floor + np.sum(projected**2, axis=1)
        slopes = 2 * (given - wanted) / given**2 / len(given)
        return np.mean(np.log(given) + wanted / given), (inputs.T @ (projected * slopes[:, None])).ravel()

    size = inputs.shape[1] * NOISE_RANK
    start = np.random.default_rng(0).normal(0, size**-0.5, size)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": MOST_LBFGS_STEPS})
    return Posterior(float(mean * floor), np.sqrt(mean) * whitening @ found.x.reshape(-1, NOISE_RANK))


def _whitening(basis: Basis) -> Annotated[NDArray[np.float64], "terms directions"]:
    """Give the matrix that makes the basis' columns uncorrelated and of unit size, which speeds up the fit.

    It leaves out the directions in which the rows hardly differ, where rounding errors would be blown up.
    """
    sizes = np.sqrt(np.mean(basis**2, axis=0))
    scales = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    scaled = basis * scales
    spectrum, axes = np.linalg.eigh(scaled.T @ scaled / len(basis))
    is_spanned = spectrum > LEAST_EIGENVALUE
    return scales[:, None] * axes[:, is_spanned] / np.sqrt(spectrum[is_spanned])
