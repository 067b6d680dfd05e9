"""The search of an ordinary job: a short first round, and longer ones only while they promise a gain.

Most tables are limited by their noise. Their validation loss is lowest after a few hundred steps, and a long
schedule is wasted on them. A clean table goes on gaining for ten times as long. The count of rows does not
tell the two apart, but the learning curve of a short round does:

    noisy:  \\__.--''       lowest in the first half, so the job is over
    clean:  \\
             '--..__       still falling in the second half, so a longer round follows

A longer round starts from fresh weights, with its own learning rate schedule. Going on from the last
round's weights would be quicker, but it gains less on small tables, and a refit on all rows would have to
repeat every round. Each fold keeps the round that did better on the other folds' rows, as in screening.

The curve also shows how much the networks overfit: it is the gap between their training and validation error.
The smaller that is, the more the weight decay holds them back, and the less of it the longer round gets.

All of this is decided from the losses in the history, and never from a clock, so it repeats exactly. A spec
asks for it with `first_epochs`. The first round is that of a `ScreeningSearch`. So it may be trained twice:
once without the columns that look useless, and once with all.
"""

import math

from pydantic import Field

from bolddriver_answers.findings import Finding
from bolddriver_answers.results import Epoch

from ..core.findings import TrainingFinding
from ..fitting.candidates import Candidate, Fit, SharedData
from ..fitting.checkpoints import SavedRecord
from ..fitting.round import Round
from ..methods.callbacks.early_stopping import EarlyStopping
from ..spec import Spec
from .base import Winner
from .screening import ScreeningProgress, ScreeningSearch

# These were chosen on rows held out from the training files of the benchmark's tables.
LATE_GAIN = 0.02
"""A longer round follows if the second half of a round lowered its validation error by this share."""
GAIN_OF_A_ROUND = 0.03
"""After the second round, it must also have beaten the one before by this share."""
DECAY_PER_GAP = 3
"""The next round keeps this multiple of `LearningCurve.gap` as its share of the weight decay. So networks
whose training error was 15% below their validation error get 45% of their weight decay."""
DECAY_SHARES = (0.3, 0.6)
"""That share is kept within this range. It is under 1 for any gap, since more steps add up to more decay."""


class LearningCurve(SavedRecord):
    """The three points of a round's learning curve that matter here, as errors in the metric's units."""

    first_half: float = math.inf
    """The lowest validation error in the first half of the round's epochs."""
    lowest: float = math.inf
    """The lowest validation error of all."""
    training: float = math.inf
    """The training error in the epoch of `lowest`."""

    def add(self, spec: Spec, number: int, epoch: Epoch) -> None:
        """Take in the epoch with this number, from 1, of a round that trains this spec."""
        if epoch.validation_loss is None or epoch.train_loss is None:
            return
        # The thresholds are shares of the reported metric, which for the squared error is its root.
        power = 0.5 if spec.loss == "squared_error" else 1
        error = max(epoch.validation_loss, 0) ** power
        if error < self.lowest:
            self.lowest, self.training = error, max(epoch.train_loss, 0) ** power
        if number <= max(1, spec.epochs // 2):
            self.first_half = self.lowest

    @property
    def was_still_falling(self) -> bool:
        return self.lowest < (1 - LATE_GAIN) * self.first_half

    @property
    def gap(self) -> float:
        """By what share the training error is below the validation error."""
        return 1 - self.training / self.lowest if self.lowest else 0.0


class RoundSettings(SavedRecord):
    """How a round differs from the job's spec."""

    epochs: int
    decay_factor: float = 1.0

    def applied_to(self, spec: Spec) -> Spec:
        """Give the spec of a job that trains just this round. The patience grows as the epochs do."""
        growth = self.epochs / spec.round_lengths[0] if self.epochs else 1
        callbacks = tuple(
            each.model_copy(update={"patience": round(each.patience * growth)})
            if isinstance(each, EarlyStopping)
            else each
            for each in spec.callbacks
        )
        optimizer = spec.optimizer
        if decay := getattr(optimizer, "weight_decay", 0):
            optimizer = optimizer.model_copy(update={"weight_decay": decay * self.decay_factor})
        changes = {"epochs": self.epochs, "first_epochs": 0, "optimizer": optimizer, "callbacks": callbacks}
        return spec.model_copy(update=changes)


class LengtheningProgress(ScreeningProgress):
    """What the rounds so far have shown, beyond what screening keeps."""

    curve: LearningCurve = Field(default_factory=LearningCurve)
    """The curve of the round that is training."""
    best_curve: LearningCurve = Field(default_factory=LearningCurve)
    """The curve of the round that won most folds."""
    longer: list[RoundSettings] = Field(default_factory=list)
    """The rounds after the first that have begun."""
    best_round: int = 0
    """The round that won most folds. The first is 0."""


class LengtheningSearch(ScreeningSearch):
    """Trains a job's first round, and then the winning kind of network in ever longer ones."""

    progress: LengtheningProgress

    @property
    def best_spec(self) -> Spec:
        """The spec of the round that won most folds. `spec` is the whole job's."""
        return self._rounds[self.progress.best_round].applied_to(self.spec)

    def propose(self) -> list[Candidate]:
        if self.progress.longer:
            candidate = self._candidate(self.shared, is_twin=self.progress.is_twin)
        else:
            (candidate,) = super().propose()
        return [candidate._replace(spec=self._rounds[-1].applied_to(self.spec))]

    def review(self, current: Round, epochs: list[Epoch]) -> None:
        for number, epoch in enumerate(epochs, start=current.epoch - len(epochs) + 1):
            self.progress.curve.add(current.spec, number, epoch)
        if self.progress.longer:
            self._enforce_time_limit(current)
        else:
            super().review(current, epochs)

    def select(self, fits: list[Fit]) -> None:
        (fit,), progress = fits, self.progress
        curve, progress.curve = progress.curve, LearningCurve()
        select = self._select_longer if progress.longer else self._select_first
        promises_gain = select(fit, curve)
        if promises_gain and not (fit.is_cut_short or self.best().blew_up or self.best().failure):
            self._plan_longer_round()

    def best(self) -> Fit:
        best = super().best()
        if not self.progress.best_round:
            return best
        return best.model_copy(update={"findings": [*best.findings, self._finding()]})

    def winners(self, shared: SharedData) -> list[Winner]:
        (winner,) = super().winners(shared)
        return [winner._replace(candidate=winner.candidate._replace(spec=self.best_spec))]

    @property
    def _rounds(self) -> list[RoundSettings]:
        """The rounds that have begun."""
        return [RoundSettings(epochs=self.spec.round_lengths[0]), *self.progress.longer]

    def _select_first(self, fit: Fit, curve: LearningCurve) -> bool:
        """Let screening select, and tell whether it is over and its winner promises a gain."""
        progress = self.progress
        follows_twins = progress.best is not None
        super().select([fit])
        # If the twins have won, the curve to go by is theirs, which was kept when their round ended.
        if not (follows_twins and progress.is_twin):
            progress.best_curve = curve
        return progress.is_over and progress.best_curve.was_still_falling

    def _select_longer(self, fit: Fit, curve: LearningCurve) -> bool:
        """Keep the longer round where it is better, and tell whether a still longer one promises a gain."""
        progress = self.progress
        assert progress.best
        progress.best, has_won = self._better_by_fold(progress.best, fit)
        progress.is_over = True
        if not has_won:
            return False
        has_gained = curve.lowest < (1 - GAIN_OF_A_ROUND) * progress.best_curve.lowest
        progress.best_round, progress.best_curve = len(progress.longer), curve
        return has_gained and curve.was_still_falling

    def _plan_longer_round(self) -> None:
        """Add a round, if the job's `epochs` leave room for one that is longer than the last."""
        progress, begun = self.progress, self._rounds
        lengths_left = self.spec.round_lengths[len(begun) :]
        if not lengths_left:
            return
        factor = begun[-1].decay_factor
        if self.spec.adapt_weight_decay:
            least, most = DECAY_SHARES
            factor *= min(max(DECAY_PER_GAP * progress.best_curve.gap, least), most)
        progress.longer.append(RoundSettings(epochs=lengths_left[0], decay_factor=factor))
        progress.is_over = False

    def _finding(self) -> Finding:
        first, won = self._rounds[0], self._rounds[self.progress.best_round]
        decay = f", with {won.decay_factor:.0%} of the weight decay" if won.decay_factor < 1 else ""
        return TrainingFinding.TRAINED_LONGER.finding(
            f"The validation loss was still falling after {first.epochs:,} epochs. So the networks "
            f"trained afresh for up to {won.epochs:,}{decay}, which did better."
        )
