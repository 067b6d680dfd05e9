"""A job's last stage with `validation.refit`: the winners of its search train again, on all rows.

The *winners* are the settings whose networks make up the model that the search chose on validation rows. An
ordinary job has one. A job with a `time_budget` blends candidates, and so may have several. Each winner has
its own seed, which identifies it here.

No rows are held out now, so nothing can tell when to stop. Each winner therefore repeats what it did in the
search: it starts afresh, and follows the same learning rate schedule up to the epoch that was best there.
A cascade-correlation network grows as many units as it had instead, and a Bayesian fit ends by itself.

A refitted winner is used only if it trains to its end without blowing up. If none does, the model is the
networks that the search judged.
"""

import math
from functools import cached_property
from typing import Any

from pydantic import Field

from bolddriver_answers.outcomes import ErrorCode, Outcome, StopReason
from bolddriver_answers.results import Epoch

from ..encoding.prepared import prepare_refit
from ..fitting.candidates import Candidate, Fit, SharedData
from ..fitting.round import Round
from ..methods.callbacks.base import MonitorSettings
from ..network.padding import stacked
from ..search.base import ModelSearch, Search, SearchProgress, Winner
from ..spec.networks import Cascade
from .judging import Refitted

FEWEST_STEPS = 400
"""When the target drifts, networks that have yet to learn anything can score best on the latest rows by luck.
So on rows in time order a refit takes at least about this many mini-batches, within the epochs of the search.
The number is a rule of thumb."""


class RefitProgress(SearchProgress):
    """How far the refit has come."""

    fits: dict[int, Fit] = Field(default_factory=dict)
    """The winners that have trained, by their seeds."""
    lacked_memory: bool = False


class Refit(Search[RefitProgress]):
    """Proposes the winners of an earlier search one at a time, weightiest first.

    The trainer calls `propose` for each round, `review` while it trains, and `select` when it has ended.
    `search/base.py` describes these methods.
    """

    name = "refit"

    def __init__(self, search: ModelSearch[Any]) -> None:
        # The base class's constructor is not called, because it would need `shared` at once.
        self._search = search
        self.spec = search.spec
        self.progress = RefitProgress()

    @cached_property
    def shared(self) -> SharedData:  # type: ignore[override]
        """All the rows, with an encoding of their own. That takes time, so it waits until it is needed."""
        earlier = self._search.shared
        return SharedData(prepare_refit(self.spec, earlier.data, earlier.parent), earlier.parent)

    def propose(self) -> list[Candidate]:
        # A fit is cut short if a person or a clock ended it. No further winner is begun after that.
        if self._search.best().failure or any(fit.is_cut_short for fit in self.progress.fits.values()):
            return []
        waiting = [winner for seed, winner in self._winners.items() if seed not in self.progress.fits]
        return [self._without_validation(winner) for winner in waiting[:1]]

    def review(self, current: Round, epochs: list[Epoch]) -> None:
        if self._search.is_refit_overdue(self.progress.seconds + current.progress.seconds):
            current.stop(StopReason.TIME_LIMIT)

    def select(self, fits: list[Fit]) -> None:
        seed = next(seed for seed in self._winners if seed not in self.progress.fits)
        (self.progress.fits[seed],) = fits

    def annotate(self, epochs: list[Epoch]) -> list[Epoch]:
        return [epoch.model_copy(update={"refit": True}) for epoch in epochs]

    def make_room(self) -> bool:
        """All the rows may not fit where a fold's did. That ends the refit, and not the job."""
        self.progress.is_over = self.progress.lacked_memory = True
        return True

    @property
    def heeds_stop(self) -> bool:
        # If the search of a `time_budget` is stopped after its first round, the refit still runs, as it would
        # have in a job without a budget.
        return not self._search.insists_on_refit

    def sound_fits(self) -> dict[int, Fit]:
        """Give the winners that trained to their end without blowing up, by their seeds."""
        fits = self.progress.fits.items()
        return {seed: fit for seed, fit in fits if not (fit.is_cut_short or fit.blew_up or fit.failure)}

    def outcome(self) -> Refitted | Outcome:
        """Give the refitted model, or the reason why there is none."""
        if fits := self.sound_fits():
            # A model is the plain mean of its networks, so a winner's are repeated to give it its weight.
            unit = math.gcd(*(self._winners[seed].weight for seed in fits))
            copies = [
                fit.networks for seed, fit in fits.items() for _ in range(self._winners[seed].weight // unit)
            ]
            return Refitted(self.shared.data, stacked(copies), self.progress.epochs)
        if self.progress.lacked_memory:
            return ErrorCode.OUT_OF_MEMORY
        if self.progress.is_stopped:
            return StopReason.STOPPED
        is_overdue = any(fit.is_cut_short for fit in self.progress.fits.values())
        return StopReason.TIME_LIMIT if is_overdue else StopReason.DIVERGED

    @cached_property
    def _winners(self) -> dict[int, Winner]:
        return {winner.candidate.spec.seed: winner for winner in self._search.winners(self.shared)}

    def _without_validation(self, winner: Winner) -> Candidate:
        """Change a winner so that it trains as it did, with no validation rows to steer it."""
        candidate, fit = winner.candidate, winner.fit
        # A callback that watches a validation score is dropped, as early stopping is. If it sets the learning
        # rate, it watches the training loss instead.
        callbacks = []
        for callback in candidate.spec.callbacks:
            if not isinstance(callback, MonitorSettings) or callback.monitor == "train_loss":
                callbacks.append(callback)
            elif callback.sets_rate:
                callbacks.append(callback.model_copy(update={"monitor": "train_loss"}))
        spec = candidate.spec.model_copy(update={"callbacks": tuple(callbacks)})

        if isinstance(spec.network, Cascade):  # It grows as many units as were kept.
            network = spec.network.model_copy(update={"max_units": fit.networks.hidden_units})
            return Candidate(spec.model_copy(update={"network": network}))
        if spec.regularization.bayesian:  # It ends when its penalty settles, which needs no validation rows.
            return Candidate(spec)
        fewest_epochs = 1
        if spec.is_ordered and spec.batch_size != "full" and not spec.optimizer.full_batch:
            steps_per_epoch = math.ceil(len(self.shared.data.truth) * spec.subset / spec.batch_size)
            fewest_epochs = max(1, min(round(FEWEST_STEPS / steps_per_epoch), fit.epochs))
        # `strengths` multiply the features, and a 0 leaves one out. They hold the winner's choice of columns.
        return Candidate(spec, candidate.strengths, last_epoch=max(fit.networks.epoch, fewest_epochs))
