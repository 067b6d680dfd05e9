"""A Bayesian regression's error bars, made as wide in each row as its held-out errors call for.

The evidence knows one noise for all rows. `Intervals` knows better, but no download holds those. So the noise
becomes a quadratic form in the features and the last hidden units, which a `Posterior` can hold.
"""

from dataclasses import replace
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ..encoding.prepared import TrainingData
from ..network.fitted import FittedNetworks
from ..network.formula import Posterior
from ..validation.splits import training_rows
from .intervals import Intervals

LEVEL = 0.95
FEWEST_HELD_OUT_ROWS = 200
"""With fewer, the evidence's own noise is the better guess."""
MOST_ROWS = 2000
RANK = 4
MOST_STEPS = 100
LEAST_VARIANCE = 1e-12
LEAST_SPREAD = 1e-4


def with_local_noise(networks: FittedNetworks, data: TrainingData, intervals: Intervals) -> FittedNetworks:
    if networks.posterior is None or intervals.scores.shape[1] < FEWEST_HELD_OUT_ROWS:
        return networks
    rows = np.random.default_rng(0).permutation(training_rows(data.folds))[:MOST_ROWS]
    table = {name: cells.take(rows) for name, cells in data.sources[0].table.items()}
    features = data.features_of(0, rows)
    (values,) = networks.predict(features.__getitem__, np.arange(len(rows)))
    lower, upper = intervals.bounds(data.encoding, table, values, intervals.margins(LEVEL))
    deviations = (upper - lower) / 2 / NormalDist().inv_cdf((1 + LEVEL) / 2) / data.encoding.target.spread
    variances = np.maximum(np.mean(deviations**2, axis=1), LEAST_VARIANCE)
    noise, of_noise = _fit_variances(np.hstack([features, networks.basis(features)]), variances)
    of_weights = np.pad(networks.posterior.root, [(features.shape[1], 0), (0, 0)])
    return replace(networks, posterior=Posterior(noise, np.hstack([of_weights, of_noise])))


def _fit_variances(basis: NDArray[np.float64], variances: NDArray[np.float64]) -> Posterior:
    """By a normal distribution's likelihood, so that where the form cannot follow them it has their mean."""
    whitening = _whitening(basis)
    inputs = basis @ whitening
    mean = variances.mean()
    wanted = variances / mean
    floor = np.quantile(wanted, 0.05)

    def objective(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        projected = inputs @ flat.reshape(-1, RANK)
        given = floor + np.sum(projected**2, axis=1)
        slopes = 2 * (given - wanted) / given**2 / len(given)
        return np.mean(np.log(given) + wanted / given), (inputs.T @ (projected * slopes[:, None])).ravel()

    size = inputs.shape[1] * RANK
    start = np.random.default_rng(0).normal(0, size**-0.5, size)
    found = minimize(objective, start, jac=True, method="L-BFGS-B", options={"maxiter": MOST_STEPS})
    return Posterior(float(mean * floor), np.sqrt(mean) * whitening @ found.x.reshape(-1, RANK))


def _whitening(basis: NDArray[np.float64]) -> NDArray[np.float64]:
    """It leaves out the directions in which the rows hardly differ, where rounding would be blown up."""
    sizes = np.sqrt(np.mean(basis**2, axis=0))
    scales = np.divide(1, sizes, out=np.zeros_like(sizes), where=sizes > 0)
    scaled = basis * scales
    spectrum, axes = np.linalg.eigh(scaled.T @ scaled / len(basis))
    is_spanned = spectrum > LEAST_SPREAD
    return scales[:, None] * axes[:, is_spanned] / np.sqrt(spectrum[is_spanned])
