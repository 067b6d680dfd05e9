"""Temperature scaling (Guo et al. 2017): all logits are divided by one number, to calibrate them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from bolddriver_answers.findings import Finding

from ..core.arrays import Rows, Truth
from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData
from ..network.fitted import FittedNetworks
from .metrics import Predicted, row_errors

LOWEST, HIGHEST = 0.5, 20.0
MOST_CELLS = 2**17
PARTS = 5
LEAST_GAIN = 0.02
"""As a share of the log loss."""
LEAST_EVIDENCE = 2.0
"""In standard errors of that gain."""
FEWEST_MISTAKES = 20
"""Rows that are all but all right would call for certainty, which new rows punish."""


class Calibration(NamedTuple):
    temperature: float
    predicted: Predicted
    """For the held-out rows, each at a temperature that its own target had no share in."""
    finding: Finding


def calibrate(
    data: TrainingData, networks: FittedNetworks, rows: Rows, predicted: Predicted
) -> Calibration | None:
    """From what `predict_held_out` gave. None unless those rows show a real gain."""
    truth = data.truth[rows]
    if np.sum(predicted.argmax(axis=1) != truth[:, 0]) < FEWEST_MISTAKES:
        return None
    target = data.encoding.target
    before = row_errors(target, truth, predicted)
    temperature = _best_temperature(truth, predicted)
    if not _is_real_gain(before, row_errors(target, truth, _at(temperature, predicted))):
        return None

    # That took the mean of a fold's networks for one network, so now ask the networks themselves.
    _, (tempered,) = networks.at_temperature(temperature).predict_held_out(data)
    parts = np.random.default_rng(0).permutation(len(rows)) % PARTS
    for part in range(PARTS):
        is_own = parts == part
        without_them = _best_temperature(truth[~is_own], predicted[~is_own])
        tempered[is_own] = _at(without_them / temperature, tempered[is_own])
    after = row_errors(target, truth, tempered)
    if not _is_real_gain(before, after):
        return None
    detail = (
        f"The networks were too {'sure' if temperature > 1 else 'unsure'} of the held-out rows. "
        f"A temperature of {temperature:.3g} cut the log loss from {before.mean():.4g} to {after.mean():.4g}."
    )
    return Calibration(temperature, tempered, TrainingFinding.CALIBRATED.finding(detail))


def _logits(probabilities: Predicted) -> NDArray[np.float64]:
    return np.log(np.maximum(probabilities, np.finfo(float).tiny))


def _at(temperature: float, probabilities: Predicted) -> Predicted:
    return softmax(_logits(probabilities) / temperature, axis=1)


def _best_temperature(truth: Truth, probabilities: Predicted) -> float:
    sample = np.random.default_rng(0).permutation(len(truth))[: MOST_CELLS // probabilities.shape[1]]
    logits = _logits(probabilities[sample])
    logits -= logits.max(axis=1, keepdims=True)
    of_truth = logits[np.arange(len(sample)), truth[sample, 0].astype(int)].mean()

    def log_loss(temperature: float) -> float:
        return float(np.log(np.exp(logits / temperature).sum(axis=1)).mean() - of_truth / temperature)

    return float(minimize_scalar(log_loss, bounds=(LOWEST, HIGHEST), options={"xatol": 1e-3}).x)


def _is_real_gain(before: NDArray[np.float64], after: NDArray[np.float64]) -> bool:
    gains = before - after
    return bool(
        gains.mean() > max(LEAST_GAIN * before.mean(), LEAST_EVIDENCE * gains.std() / np.sqrt(len(gains)))
    )
