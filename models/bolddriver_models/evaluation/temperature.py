"""Temperature scaling (Guo et al. 2017), which calibrates a classifier's probabilities.

All logits are divided by one number, the temperature. Above 1 it makes the probabilities less extreme, and
below 1 more so. It is fitted to the held-out rows, by their log loss. Several labels share one.

Those same rows give the reported score, and a temperature that was fitted to them would flatter it. So for
the score they are cut into parts, and each part is predicted at the temperature that the other parts call
for. The model itself gets the temperature of all rows, and only if the gain is clear.

After a split by time the parts are stretches of time, and the temperature is never below 1. In a calm period
the rare class is rarer than it was, and more extreme probabilities then score better. That tells of the
period and not of the networks, and the next period would punish it.
"""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax

from bolddriver_answers.findings import Finding

from ..core.arrays import Predicted
from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData
from ..encoding.targets import TargetCode
from ..network.fitted import FittedNetworks
from ..spec import Spec
from .judged import JudgedRows
from .row_errors import RowErrors

# These are rules of thumb.
TEMPERATURE_RANGE = (0.5, 20.0)
"""These are the lowest and the highest temperature that a fit may give."""
MOST_LOGITS_FITTED = 2**17
"""One number needs few rows, so a sample with this many logits bounds the time that fitting takes."""
TEMPERATURE_PARTS = 5
"""For the score, the held-out rows are cut into so many parts."""
LEAST_CALIBRATION_GAIN = 0.02
"""The log loss must fall by this share of itself."""
LEAST_STANDARD_ERRORS = 2.0
"""The fall must also be this many times its own standard error."""
FEWEST_MISTAKES = 20
"""With fewer wrong labels among the held-out rows, no temperature is fitted. Rows that are nearly all right
would call for certainty, which new rows then punish."""


class Calibration(NamedTuple):
    """The temperature for the model, the rows to score it on, and a note of the gain for the user."""

    temperature: float
    held_out: JudgedRows
    """Each of these rows is predicted at a temperature that was fitted without it."""
    finding: Finding


def calibrated_held_out(
    spec: Spec, data: TrainingData, networks: FittedNetworks
) -> tuple[JudgedRows, Calibration | None]:
    """Predict the held-out rows as a job is scored on them: at a temperature, if that is a clear gain."""
    (predicted,) = networks.predict_held_out(data)
    held_out = JudgedRows.held_out(data, predicted)
    calibration = calibrate(data, networks, held_out, in_time=spec.is_ordered) if spec.calibrate else None
    return (calibration.held_out if calibration else held_out), calibration


def calibrate(
    data: TrainingData, networks: FittedNetworks, held_out: JudgedRows, *, in_time: bool
) -> Calibration | None:
    """Fit a temperature to the networks' held-out rows. Give None unless those show a clear gain.

    `in_time` says that they are the latest rows, in the order of their times.
    """
    target, pooled = held_out.target, held_out.as_classes()
    if np.sum(pooled.predicted.argmax(axis=1) != pooled.true_classes) < FEWEST_MISTAKES:
        return None
    before = held_out.errors()
    temperature = _best_temperature(pooled)
    if in_time and temperature < 1:
        return None
    if not _is_clear_gain(before, held_out.errors(_at_temperature(target, held_out.predicted, temperature))):
        return None

    # That was an estimate: it tempered the mean of a fold's networks, while the model will temper each one
    # and then take the mean. So now the tempered networks themselves predict.
    (tempered,) = networks.at_temperature(temperature).predict_held_out(data)
    parts = np.random.default_rng(0).permutation(len(held_out)) % TEMPERATURE_PARTS
    if in_time:
        parts = np.sort(parts)
    for part in range(TEMPERATURE_PARTS):
        is_own = parts == part
        of_others = _best_temperature(held_out.take(~is_own).as_classes())
        # These rows are at `temperature` already, so the ratio takes them to the other parts' one.
        tempered[is_own] = _at_temperature(target, tempered[is_own], of_others / temperature)
    after = held_out.errors(tempered)
    if not _is_clear_gain(before, after):
        return None
    detail = (
        f"The networks were too {'sure' if temperature > 1 else 'unsure'} of the held-out rows. "
        f"A temperature of {temperature:.3g} cut the log loss from {before.score:.4g} to {after.score:.4g}."
    )
    finding = TrainingFinding.CALIBRATED.finding(detail)
    return Calibration(temperature, held_out.with_predictions(tempered), finding)


def _logits(probabilities: Predicted) -> Annotated[NDArray[np.float64], "rows classes"]:
    """Recover the logits, but for a constant in each row, which the softmax ignores."""
    return np.log(np.maximum(probabilities, np.finfo(float).tiny))


def _at_temperature(target: TargetCode, probabilities: Predicted, temperature: float) -> Predicted:
    if target.labels:
        return expit((_logits(probabilities) - _logits(1 - probabilities)) / temperature)
    return softmax(_logits(probabilities) / temperature, axis=1)


def _best_temperature(judged: JudgedRows) -> float:
    """Find the temperature with the least log loss, on a random sample of the rows."""
    most_rows = MOST_LOGITS_FITTED // judged.predicted.shape[1]
    sample = judged.take(np.random.default_rng(0).permutation(len(judged))[:most_rows])
    logits = _logits(sample.predicted)
    logits -= logits.max(axis=1, keepdims=True)
    of_true_class = logits[np.arange(len(sample)), sample.true_classes]

    def log_loss(temperature: float) -> float:
        losses = np.log(np.exp(logits / temperature).sum(axis=1)) - of_true_class / temperature
        return float(np.average(losses, weights=sample.weights))

    return float(minimize_scalar(log_loss, bounds=TEMPERATURE_RANGE, options={"xatol": 1e-3}).x)


def _is_clear_gain(before: RowErrors, after: RowErrors) -> bool:
    gain = before - after
    least = max(LEAST_CALIBRATION_GAIN * before.mean, LEAST_STANDARD_ERRORS * gain.standard_error)
    return bool(gain.mean > least)
