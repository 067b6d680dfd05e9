"""The error of each single row, from which a model's main metric is averaged.

The *main metric* is the error that a model is judged by, and its value is the model's *score*. Every such
metric is a weighted mean of one *term* for each row, or the square root of that mean. The log loss's term is
-ln(probability of the true class), and the RMSE's is the squared error. Keeping the terms lets us say how
sure a score is, and compare two models row by row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bolddriver_answers.results import MetricName

from ..core.arrays import Predicted, RowWeights, Truth
from ..encoding.targets import TargetCode

LEAST_PROBABILITY = 1e-15
"""The log loss raises a smaller probability to this, so a row's term is at most 34.5."""
LEAST_PREDICTED_MEAN = 1e-100
"""A deviance divides by the prediction, so it raises a smaller one, such as 0, to this."""
ROOT_METRICS: tuple[MetricName, ...] = ("rmse", "log_rmse")
"""These metrics are the square root of a mean."""


@dataclass(frozen=True)
class RowErrors:
    """What each row adds to a metric, and how much each row counts.

    `terms` may have leading axes, for several predictions of the same rows. The results then have them too.
    """

    metric: MetricName
    """This is the metric of the terms. For a `scaled_error`, it is the one that was scaled."""
    terms: Annotated[NDArray[np.float64], "... rows"]
    weights: RowWeights

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Join the errors of several batches of rows."""
        terms = np.concatenate([batch.terms for batch in batches])
        return cls(batches[0].metric, terms, np.concatenate([batch.weights for batch in batches]))

    def __len__(self) -> int:
        return len(self.weights)

    def __sub__(self, other: Self) -> Self:
        """Give the paired differences between two models' errors on the same rows."""
        return replace(self, terms=self.terms - other.terms)

    @property
    def mean(self) -> Any:
        """This is the weighted mean of the terms, before any square root."""
        return np.average(self.terms, -1, self.weights)

    @property
    def score(self) -> Any:
        """This is the metric itself. Lower is better."""
        return from_mean(self.metric, self.mean)

    @property
    def effective_rows(self) -> float:
        """This many rows of equal weight would give as sure a mean."""
        return effective_rows(self.weights)

    @property
    def standard_error(self) -> Any:
        """This is how far `mean` would typically move on another sample, without Bessel's correction.

        Each row adds its own squared deviation, as in a sandwich estimator. That stays right where light rows
        are the noisier ones, as rates with little exposure are.
        """
        shares = self.weights / self.weights.sum()
        return np.sqrt((self.terms - self.mean[..., None]) ** 2 @ shares**2)


def effective_rows(weights: RowWeights) -> float:
    """Give how many rows of equal weight would give as sure a mean (Kish's effective sample size)."""
    scaled = weights / weights.max()  # The squares of weights in an extreme unit would overflow or vanish.
    return float(scaled.sum() ** 2 / np.sum(scaled**2))


def from_mean(metric: MetricName, mean: Any) -> Any:
    """Turn the mean of the rows' terms into the metric."""
    return np.sqrt(mean) if metric in ROOT_METRICS else mean


def log_losses(probabilities: ArrayLike) -> NDArray[np.float64]:
    """Give the log loss of rows whose true classes were given these probabilities."""
    return -np.log(np.maximum(probabilities, LEAST_PROBABILITY))


def regression_errors(
    metric: MetricName, target: TargetCode, truth: Truth, predicted: Predicted
) -> Annotated[NDArray[np.float64], "... rows values"]:
    """Give what each predicted value adds to the metric of a regression, or of several labels.

    A gap adds NaN. A negative target has no logarithm and no deviance, so for those metrics it adds NaN too.
    """
    if metric == "log_loss":
        # A label's truth is 1 or 0, or 2 for a value that the model lacks and so gives no probability.
        of_truth = np.where(truth == 1, predicted, np.where(truth == 0, 1 - predicted, 0))
        return np.where(np.isnan(truth), np.nan, log_losses(of_truth))
    if metric == "scaled_error":
        return regression_errors(target.metric, target, truth / target.units, predicted / target.units)
    if metric == "rmse":
        return (predicted - truth) ** 2
    if metric == "mae":
        return np.abs(predicted - truth)
    truth = np.where(truth < 0, np.nan, truth)
    if metric == "log_rmse":  # `transform` takes the logarithm, with a small stand-in for 0.
        return (target.transform(predicted) - target.transform(truth)) ** 2
    mean = np.maximum(predicted, LEAST_PREDICTED_MEAN)
    if metric == "poisson_deviance":
        return 2 * (truth * np.log(np.where(truth > 0, truth / mean, 1)) - truth + mean)
    # What is left is the Tweedie deviance, with the power 1.5.
    return 4 * (np.sqrt(truth) - np.sqrt(mean)) ** 2 / np.sqrt(mean)
