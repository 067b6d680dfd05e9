"""The one rule for whether training blew up, and for whether a model can still be saved from it.

These are two questions, asked for each *candidate*, which is one model of several networks.

Training has *blown up* if the loop stopped a network whose numbers were no longer finite. It also has if the
last epoch's loss is over `BLOWN_UP` times both the first epoch's and the loss before training.

The networks that are kept may come from an earlier epoch, though, so they are measured by themselves. They
are *sound*, and may become a model, if each one's weights are finite and its training loss is at most
`BLOWN_UP` times what it was before training. After a blow-up it must be no higher than before training.
"""

from dataclasses import replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bolddriver_answers.findings import Finding

from ..core.findings import TrainingFinding
from ..encoding.prepared import TrainingData
from ..engine.log import EpochLog
from ..network.fitted import FittedNetworks
from ..spec import Spec
from .checkpoints import SavedArray, SavedRecord

BLOWN_UP = 10
"""A loss that has grown by this factor has blown up. It is a rule of thumb: one order of magnitude."""
SLACK = 1e-9
"""This is added to each bound, so that rounding alone cannot make a loss of 0 blow up."""


class LossTrend(SavedRecord):
    """Each candidate's training loss in its first epoch and in its latest, or NaN before it has had one.

    Epochs that the bold driver undid do not count. A loss that overflowed counts as infinity.
    """

    first: Annotated[SavedArray, "candidates"]
    last: Annotated[SavedArray, "candidates"]

    @classmethod
    def begin(cls, candidates: int = 1) -> Self:
        return cls(first=np.full(candidates, np.nan), last=np.full(candidates, np.nan))

    def update(self, log: EpochLog) -> None:
        """Take in the epochs that have just ended."""
        count = len(self.first)
        losses = np.nan_to_num(log.means("train_loss", count)[:, :, 0], nan=np.inf, posinf=np.inf)
        # Both arrays are [epochs, candidates]. An epoch counts if any of the candidate's networks trained.
        is_counted = log.took_part.reshape(len(losses), count, log.took_part.shape[1] // count).max(axis=2)
        if "rejected" in log.values:
            is_counted &= log.means("rejected", count)[:, :, 0] == 0
        for place in np.flatnonzero(is_counted.any(axis=0)):
            counted = losses[is_counted[:, place], place]
            self.first[place] = counted[0] if np.isnan(self.first[place]) else self.first[place]
            self.last[place] = counted[-1]

    def of(self, places: list[int]) -> "LossTrend":
        """Give the trend of only the candidates at these places."""
        return LossTrend(first=self.first[places], last=self.last[places])


class DivergenceCheck(NamedTuple):
    """What the rule found for one candidate."""

    loss_before: float
    """Its networks' mean training loss before training."""
    worst_loss_after: float
    """The highest of its kept networks' training losses and its last epoch's loss."""
    blew_up: bool
    is_sound: bool

    def failure(self, spec: Spec) -> str | None:
        """Tell the person why there is no model, unless the networks are sound."""
        if not np.isfinite(self.loss_before):
            return "The numbers are too large to train on as they are. Leave `scaling` at its default."
        if self.is_sound:
            return None
        end = f"{self.worst_loss_after:.3g}" if np.isfinite(self.worst_loss_after) else "infinity"
        return f"The training loss went from {self.loss_before:.3g} to {end}. {_advice(spec)}"


def check_divergence(
    data: TrainingData,
    initial: FittedNetworks,
    trained: FittedNetworks,
    trend: LossTrend,
    overflowed: Annotated[NDArray[np.bool_], "candidates"],
) -> list[DivergenceCheck]:
    """Apply the rule to each candidate.

    `initial` and `trained` hold the networks of all candidates, one candidate after another. `overflowed`
    tells for each candidate whether the loop stopped one of its networks as not finite.
    """
    count = len(overflowed)
    # A model from `init_from` may start with next to no loss, and a harmless rise is then a large factor.
    # So `before` has a floor, by which no loss is too high while it beats that of weights that are all 0.
    weightless = replace(initial, weights=0 * initial.weights[: len(data.folds)]).training_losses(data)
    before = np.maximum(initial.training_losses(data), weightless.min() / BLOWN_UP).reshape(count, -1)
    after = trained.training_losses(data).reshape(count, -1)

    blew_up = overflowed | (trend.last > BLOWN_UP * np.fmax(before.max(axis=1), trend.first) + SLACK)
    allowed = np.where(blew_up[:, None], before, BLOWN_UP * before) + SLACK
    is_sound = np.isfinite(trained.weights.reshape(count, -1)).all(axis=1) & (after <= allowed).all(axis=1)
    worst = np.maximum(after.max(axis=1), np.fmax(trend.last, 0))
    return list(map(DivergenceCheck, before.mean(axis=1), worst, blew_up.tolist(), is_sound))


def blew_up_finding(spec: Spec, epoch: int) -> Finding:
    """Warn that the model is from an epoch before training blew up."""
    detail = f"Training blew up, so the model is epoch {epoch}'s. {_advice(spec)}"
    return TrainingFinding.BLEW_UP.finding(detail)


def _advice(spec: Spec) -> str:
    """Blame the optimizer's step size if it has one, and otherwise the optimizer itself."""
    optimizer = spec.optimizer
    for name, value in optimizer:
        if name in ("learning_rate", "initial_step"):
            return f"The `{name}` of {value:g} is too high for `{optimizer.type}`. Try a tenth of it."
    return f"`{optimizer.type}` did not suit this problem: try `lbfgs` or `adam`."
