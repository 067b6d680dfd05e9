"""The one rule for whether training blew up, and for whether a model can be saved from it."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..encoding.prepared import TrainingData
from ..engine.log import EpochLog
from ..network.fitted import FittedNetworks

BLOWN_UP = 10
SLACK = 1e-9


class LossTrend(NamedTuple):
    """Each model's training loss in the first epoch that was not undone, and in the latest; or NaN."""

    first: NDArray[np.float64]
    last: NDArray[np.float64]

    @classmethod
    def begin(cls, models: int) -> Self:
        return cls(np.full(models, np.nan), np.full(models, np.nan))

    def after(self, log: EpochLog) -> "LossTrend":
        first, last = self.first.copy(), self.last.copy()
        models = len(first)
        losses = np.nan_to_num(log.means("train_loss", models)[:, :, 0], nan=np.inf, posinf=np.inf)
        took_part = log.took_part.reshape(len(losses), models, log.took_part.shape[1] // models)
        counts = took_part.max(axis=2)
        if "rejected" in log.values:
            counts &= log.means("rejected", models)[:, :, 0] == 0
        for model in np.flatnonzero(counts.any(axis=0)):
            counted = losses[counts[:, model], model]
            first[model] = counted[0] if np.isnan(first[model]) else first[model]
            last[model] = counted[-1]
        return LossTrend(first, last)

    def of(self, models: list[int]) -> "LossTrend":
        return LossTrend(self.first[models], self.last[models])


class Verdict(NamedTuple):
    """A value for each model."""

    loss_before: NDArray[np.float64]
    worst_loss_after: NDArray[np.float64]
    blew_up: NDArray[np.bool_]
    is_sound: NDArray[np.bool_]


def check_divergence(
    data: TrainingData,
    initial: FittedNetworks,
    trained: FittedNetworks,
    trend: LossTrend,
    overflowed: ArrayLike,
) -> Verdict:
    """`overflowed` tells for each model whether the loop stopped a network of it as not finite."""
    models = len(trend.first)
    # A stored model may start with next to no loss. It has not blown up while it beats having no weights.
    weightless = replace(initial, weights=0 * initial.weights[: len(data.folds)]).training_losses(data)
    before = np.maximum(initial.training_losses(data), weightless.min() / BLOWN_UP).reshape(models, -1)
    after = trained.training_losses(data).reshape(models, -1)

    blew_up = overflowed | (trend.last > BLOWN_UP * np.fmax(before.max(axis=1), trend.first) + SLACK)
    # What is saved from a run that blew up must be a real gain.
    allowed = np.where(blew_up[:, None], before, BLOWN_UP * before) + SLACK
    is_finite = np.isfinite(trained.weights.reshape(models, -1)).all(axis=1) & np.isfinite(before).all(axis=1)
    worst = np.maximum(after.max(axis=1), np.fmax(trend.last, 0))
    return Verdict(before.mean(axis=1), worst, blew_up, is_finite & (after <= allowed).all(axis=1))
