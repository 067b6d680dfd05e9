"""Telling a steady trend from a level that merely wanders or has jumped.

A straight line fits a random walk well by the usual test, since that takes the errors to be independent. So a
series of levels is modelled here as a random walk with drift, which is observed with noise:

    level(t) = start + slope · t + season(t) + walk(t) + noise(t)

How large the walk is beside the noise is estimated by restricted maximum likelihood (REML), over a grid. The
slope is then fitted by generalised least squares. A series that wanders or jumps gets a large walk, and so a
slope with a large standard error. A straight line with noise gets no walk, and the usual small error.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

Levels = Annotated[NDArray[np.float64], "periods series"]
"""The level of each series in each period of time."""
ByPeriod = Annotated[NDArray[np.float64], "periods"]
Waves = Annotated[NDArray[np.float64], "periods waves"]
"""The regressors of a season: a sine and a cosine for each harmonic."""
BySeries = Annotated[NDArray[np.float64], "series"]

WALK_VARIANCES = np.append(0.0, np.geomspace(0.003, 300, 11))
"""The grid: the variance of the walk's step from one period to the next, over the variance of the noise."""
PLAUSIBLE_LOG_LIKELIHOOD = 1.0
"""The standard error is that of the largest walk whose log likelihood is within this of the best. A few dozen
periods often show no walk where there is a small one, so the best walk alone would give too many trends."""
ROUNDING = 1e-18
"""This share of the levels' mean square is added to the noise, so that rounding errors are no trend."""


class Drift(NamedTuple):
    """What was fitted to each series."""

    slope: BySeries
    standard_error: BySeries
    level: BySeries
    """The level in the last period, without its season and its noise."""
    season: Annotated[NDArray[np.float64], "waves series"]
    """The weight of each seasonal wave."""


def fit_drift(levels: Levels, times: ByPeriod, waves: Waves) -> Drift:
    """Fits the model to each series by itself. The `times` must rise."""
    periods, series = levels.shape
    design = np.column_stack([np.ones(periods), times, waves])
    freedom = periods - design.shape[1]
    # Along the eigenvectors of the walk's covariance the errors are independent, whatever the walk's size.
    # There each fit is one of weighted least squares. The axes below are the grid (g), those eigenvectors
    # (e), the regressors (r) and the series (s).
    steps = (times - times[0]) / np.ptp(times) * (periods - 1)
    spectrum, axes = np.linalg.eigh(np.minimum.outer(steps, steps))
    precisions = 1 / (1 + np.outer(WALK_VARIANCES, spectrum))
    regressors, rotated = axes.T @ design, axes.T @ levels
    weighted = np.einsum("ge,er->gre", precisions, regressors)
    # The tiny ridge settles a wave that the periods cannot show, as when each of them is a whole year.
    information = weighted @ regressors + 1e-9 * np.diag(np.arange(design.shape[1]) > 1)
    covariance = np.linalg.inv(information)
    coefficients = covariance @ weighted @ rotated
    residuals = rotated - regressors @ coefficients
    noise = np.einsum("ge,ges->gs", precisions, residuals**2) / freedom
    noise += ROUNDING * np.mean(levels**2, axis=0) + np.finfo(float).tiny

    determinants = np.linalg.slogdet(information)[1] - np.log(precisions).sum(axis=1)
    log_likelihood = -(freedom * np.log(noise) + determinants[:, None]) / 2
    is_plausible = log_likelihood >= log_likelihood.max(axis=0) - PLAUSIBLE_LOG_LIKELIHOOD
    variance = np.max(covariance[:, 1, 1, None] * noise, axis=0, where=is_plausible, initial=0)

    best, each = log_likelihood.argmax(axis=0), np.arange(series)
    slope, season = coefficients[best, 1, each], coefficients[best, 2:, each].T
    last_noise = (precisions[best] * residuals[best, :, each]) @ axes[-1]
    return Drift(slope, np.sqrt(variance), levels[-1] - waves[-1] @ season - last_noise, season)
