"""Fitting a search into its `time_budget`, by what things have taken so far.

The search trains in *rounds* of one or two candidates, and keeps a weighted mean of the best, the *blend*.
Round 0 trains the job's own spec. The budget must also cover all that follows, so that much is kept back:

    | preparing | round 0 | round 1 | ... | round n | a refit, if any | judging and publishing |

A *refit* trains the blend's candidates again on all rows. *Judging* scores the model and packs its files, and
*publishing* stores them. To learn how long judging takes, it is done once on the way, as a *dry run*.

Nothing here is known in advance, since it depends on the table and the machine. So nearly every estimate is
scaled from something that this job has timed. Before it trains, a round must compile its program, unless an
earlier one had as many candidates of the same *shape*: the same layers, loss and features.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...fitting.candidates import SharedData
from ...fitting.checkpoints import SavedRecord
from ...network.fitted import FittedNetworks
from ...spec import Spec
from .blend import Blend
from .space import CandidateShape, Configuration, LayerSizes

# These shares and ratios are rules of thumb.
LONGEST_ROUND = 0.3
"""A round that would take more than this share of the budget gets fewer epochs, if `epochs` may vary."""
SHORT_ROUND = 0.08
"""A round has a second candidate if the two would take at most this share of the budget."""
COMPILES_LEFT = 3
"""With time left for fewer compilations than this, a round takes the latest one's shape, to spare one."""
UNCODED_COST = 0.7
"""An epoch without the features for numbers' bins and frequent values lasts this share of one with them."""
FIRST_RESERVE = 0.05
"""This share of the budget is kept for judging and publishing, until a dry run has timed the judging."""
DRY_RUN_BETWEEN = (0.5, 0.8)
"""The dry run may begin between these shares of the budget, when the blend is near its final size."""
DRY_RUN_MARGIN = 1.25
"""The real judging is allowed this multiple of the dry run's time."""
PUBLISHING_SECONDS = 0.2
"""The dry run stores nothing, so this much is added for that."""
TIMED_MULTIPLICATIONS = 2**32
"""Predicting is timed on as many rows as take about this many multiplications."""


class Allowance(NamedTuple):
    """What the worker tells a job with a `time_budget`."""

    seconds_used: Callable[[], float]
    """This clock counts the time for which workers have held the job, in all attempts."""
    most_weights: int
    """The server's limit on the count of weights in all of a model's networks."""
    seconds_before: float = 0.0
    """What the clock read when this attempt began."""


class RoundTiming(SavedRecord):
    """How fast a round of one shape trained."""

    shape: CandidateShape
    candidates: int
    weights: int
    """How many weights one of its networks has."""
    seconds_per_epoch: float
    is_own: bool
    """Whether it was round 0. Its program differs from that of any later round, which must compile anew."""


class Timings(SavedRecord):
    """What the job has measured so far, in seconds."""

    preparing: float
    """Reading and encoding the table took this long, and a refit will encode it again."""
    rounds: list[RoundTiming] = []  # noqa: RUF012
    """The latest round of each shape and count of candidates, with the most recent last."""
    compiling: float = 0.0
    """The longest that any ended round took to reach its first step, which is mostly compiling."""
    predicting: float = 0.0
    """What predicting all rows takes for each weight of a model."""
    finishing: float | None = None
    """What judging and publishing take apart from predicting. It is None before the dry run."""
    round_compiling: float = 0.0
    """The longest that the current round has taken to begin. It begins again after each pause or crash."""
    round_training: float = 0.0
    """How long the current round has trained."""


@dataclass(frozen=True)
class BudgetSchedule:
    """Estimates times from the `timings`, and adds new measurements to them. `clock` gives the time used."""

    spec: Spec
    shared: SharedData
    clock: Callable[[], float]
    timings: Timings
    blend: Blend

    @property
    def budget(self) -> float:
        assert self.spec.time_budget
        return self.spec.time_budget

    def seconds_to_train(self) -> float:
        """Give the time that is left until judging must begin."""
        reserve = FIRST_RESERVE * self.budget if self.timings.finishing is None else self.timings.finishing
        return self.budget - reserve - self.clock()

    def seconds_to_search(self, training: list[Configuration]) -> float:
        """Give the time that is left for searching, if the candidates in `training` join the blend."""
        refit = self._seconds_to_refit() if self.spec.refits else 0
        return self.seconds_to_train() - self._seconds_to_predict(training) - refit

    def fit_in(self, wish: Configuration) -> tuple[Configuration, int]:
        """Adapt a configuration's shape and epochs to the time that is left.

        This gives the adapted one, and how many candidates the round should have: 1, 2, or 0 if time is up.
        """
        seconds = self.seconds_to_search([])
        # A refit's time is estimated from that of its candidates, so there each must have been timed alone.
        count = 2 if not self.spec.refits and self._seconds_for(wish, 2) <= SHORT_ROUND * self.budget else 1
        if seconds < COMPILES_LEFT * self._seconds_to_begin(wish.shape, count):
            latest = self.timings.rounds[-1]
            wish, count = wish.model_copy(update={"shape": latest.shape}), latest.candidates
        seconds -= self._seconds_to_begin(wish.shape, count)
        if seconds <= 0:
            return wish, 0
        if self.spec.refits:  # Each second of this round may have to be repeated on all rows.
            seconds /= 1 + self._refit_ratio
        share = min(seconds, LONGEST_ROUND * self.budget) / max(self._seconds_for(wish, count), 1e-9)
        if share < 1 and "epochs" in (self.spec.vary or ()):
            wish = wish.times({"epochs": share})
        return wish, count

    def note_round(self, shape: CandidateShape, candidates: int, epochs: int, *, is_own: bool) -> None:
        """Remember how fast the current round has trained."""
        timings, earlier = self.timings, self._timing_of(shape, candidates)
        latest = RoundTiming(
            shape=shape,
            candidates=candidates,
            weights=self.size_of(shape.hidden),
            seconds_per_epoch=timings.round_training / max(epochs, 1),
            is_own=is_own,
        )
        timings.rounds = [*(each for each in timings.rounds if each is not earlier), latest]
        timings.compiling = max(timings.compiling, timings.round_compiling)

    def time_predicting(self, networks: FittedNetworks, count: int) -> None:
        """Time a model of `count` such networks on some of the rows."""
        data = self.shared.data
        many = replace(networks, weights=np.resize(networks.weights, (count, networks.architecture.size)))
        rows = np.arange(min(len(data.truth), max(64, TIMED_MULTIPLICATIONS // many.weights.size)))
        started = self.clock()
        many.predict(partial(data.features_of, 0), rows)
        self.timings.predicting = (self.clock() - started) / many.weights.size * len(data.truth) / len(rows)

    def time_judging_if_due(self, judge: Callable[[], object]) -> None:
        """Judge the model so far once, only to learn how much time to keep for that."""
        started, (earliest, latest) = self.clock(), DRY_RUN_BETWEEN
        is_time = earliest <= started / self.budget <= latest
        if is_time and self.timings.finishing is None and self.blend.members:
            judge()
            seconds = DRY_RUN_MARGIN * (self.clock() - started)
            self.timings.finishing = max(seconds - self._seconds_to_predict([]), 0) + PUBLISHING_SECONDS

    def size_of(self, hidden: LayerSizes) -> int:
        """Count the weights of a network with these hidden layers."""
        return self.shared.architecture(self.spec, hidden).size

    def _timing_of(self, shape: CandidateShape, candidates: int) -> RoundTiming | None:
        alike = (each for each in self.timings.rounds if (each.shape, each.candidates) == (shape, candidates))
        return next(alike, None)

    def _seconds_to_begin(self, shape: CandidateShape, candidates: int) -> float:
        """Estimate how long a round would compile. One like an earlier one finds its program ready."""
        earlier = self._timing_of(shape, candidates)
        return 0.0 if earlier and not earlier.is_own else self.timings.compiling

    def _seconds_for(self, wish: Configuration, candidates: int) -> float:
        """Estimate how long a round would train, by scaling from the most similar one that has run."""
        shape = wish.shape

        def differences(timing: RoundTiming) -> tuple[bool, ...]:
            """Tuples are compared from the left, so an earlier difference outweighs all later ones."""
            fields = ("is_screened", "is_coded", "hidden")
            in_shape = (getattr(timing.shape, field) != getattr(shape, field) for field in fields)
            return *in_shape, timing.candidates != candidates

        nearest = min(reversed(self.timings.rounds), key=differences)
        coding = UNCODED_COST ** (int(nearest.shape.is_coded) - int(shape.is_coded))
        size = candidates / nearest.candidates * self.size_of(shape.hidden) / nearest.weights
        return nearest.seconds_per_epoch * coding * size * self.spec.epochs * wish.factor("epochs")

    def _seconds_to_predict(self, training: list[Configuration]) -> float:
        """Estimate the part of judging that grows with the blend, whose networks are all padded alike."""
        configurations = [*training, *(member.configuration for member in self.blend.members.values())]
        largest = max((self.size_of(each.shape.hidden) for each in configurations), default=0)
        # Each place in the blend holds `network.members` networks.
        return self.timings.predicting * largest * self.blend.places().total() * self.spec.network.members

    @property
    def _refit_ratio(self) -> float:
        """How much longer an epoch takes on all rows than on one fold's training rows."""
        data = self.shared.data
        return len(data.truth) * self.spec.subset / max(len(fold.train) for fold in data.folds)

    def _seconds_to_refit(self) -> float:
        """Estimate a refit of the blend and of the current round. Each member trains up to its best epoch."""
        timings = self.timings
        members = [self.blend.members[key] for key in self.blend.refit_places()]
        training = sum(
            each.fit.seconds * each.fit.networks.epoch / max(each.fit.epochs, 1) for each in members
        )
        compiling = timings.compiling * len({each.configuration.shape for each in members})
        before_training = timings.preparing + (compiling or timings.round_compiling)
        return before_training + (training + timings.round_training) * self._refit_ratio
