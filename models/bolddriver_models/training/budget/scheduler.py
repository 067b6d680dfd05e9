"""What a search trains next, and whether there is time for it."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from ...encoding.prepared import TrainingData
from ...network.fitted import FittedNetworks
from ...search.candidates import Candidate, Space
from ...spec import Spec
from .blend import MOST_NETWORKS, Blend
from .clock import Clock
from .round import Strengths
from .tally import Tally

LONGEST_ROUND = 0.3
"""Of the budget."""
SHORT_ROUND = 0.08
"""A round that would take no more of the budget than this has room for a second candidate."""
CHANCES = (0.5, 0.25, 0.25)
"""Of a nudge, a leap and a remedy."""
TIMED_PRODUCTS = 2**32


@dataclass(frozen=True)
class Scheduler:
    spec: Spec
    data: TrainingData
    strengths: Strengths
    blend: Blend
    tally: Tally
    clock: Clock

    @cached_property
    def space(self) -> Space:
        coded = self.data.encoding.coded
        may_screen = "network.screening" in (self.spec.vary or ())
        has_useless_columns = may_screen and bool(self.strengths.relevant_columns.mean() < 0.8)
        return Space(self.spec, self.blend.sizes, coded.stop > coded.start, has_useless_columns)

    @property
    def seconds_left(self) -> float:
        """For searching, which leaves time for any refit."""
        return (
            self.clock.left - self.seconds_to_predict - (self._seconds_to_refit() if self.spec.refits else 0)
        )

    @property
    def seconds_to_predict(self) -> float:
        """The part of judging that grows with the blend."""
        training = self.tally.current.candidates if self.tally.current else []
        return self.tally.pace.predicting * self.blend.weight_count(*(each.shape.hidden for each in training))

    def time_predicting(self, networks: FittedNetworks) -> float:
        """On a sample of the rows, with as many networks as a blend has."""
        many = replace(
            networks, weights=np.resize(networks.weights, (MOST_NETWORKS, networks.architecture.size))
        )
        rows = np.arange(min(len(self.data.truth), max(64, TIMED_PRODUCTS // many.weights.size)))
        started = self.clock.used()
        many.predict(partial(self.data.features_of, 0), rows)
        return (self.clock.used() - started) / many.weights.size * len(self.data.truth) / len(rows)

    def next_round(self) -> list[Candidate]:
        """Empty if there is no time for one."""
        if self.tally.is_at_own:
            return [self.space.own(is_screened=self.spec.network.screening == "always")]
        random = np.random.default_rng([self.spec.seed, self.tally.stream, self.tally.rounds])
        first = self._propose(random)
        if not self.tally.pace.timings:
            return [first]
        latest = self.tally.pace.timings[-1]
        # Each entry of a refit needs its own best epoch, and a run tells only its median.
        has_room = not self.spec.refits and self._seconds_for(first, 2) <= SHORT_ROUND * self.clock.budget
        count = 2 if has_room else 1
        if self.seconds_left < 3 * self.tally.pace.seconds_to_begin(first.shape, count):
            first = first.model_copy(update={"shape": latest.shape})
            count = latest.candidates
        seconds = self.seconds_left - self.tally.pace.seconds_to_begin(first.shape, count)
        if seconds <= 0:
            return []
        if self.spec.refits:
            seconds /= 1 + self._refit_ratio
        share = min(seconds, LONGEST_ROUND * self.clock.budget) / max(self._seconds_for(first, count), 1e-9)
        if share < 1 and "epochs" in (self.spec.vary or ()):
            first = first.times({"epochs": share})
        nudges = [self.space.nudge(random, keep_epochs=True) for _ in range(count - 1)]
        return [first, *(self.space.changed(first, nudge, random) for nudge in nudges)]

    def _propose(self, random: np.random.Generator) -> Candidate:
        space, entries, shares = self.space, self.blend.entries, self.blend.shares
        if not entries:
            is_screened = space.has_useless_columns and self.strengths.relevant_columns.mean() < 0.2
            own = space.own(is_screened=bool(is_screened) or self.spec.network.screening == "always")
            return space.changed(own, space.openings[self.tally.stream % len(space.openings)], random)

        opening = self.tally.rounds - 2
        is_evolving = opening >= len(space.openings)
        rivals = random.choice([*shares], size=2, p=[*shares.values()]) if is_evolving else shares
        best = min((entries[key] for key in rivals), key=lambda entry: entry.score)
        parent = best.candidate
        remedy = space.remedy(parent, best.best_epoch)
        if is_evolving:
            changes = [space.nudge(random), space.leap(parent, random), remedy]
            change = changes[random.choice(len(changes), p=CHANCES)]
        else:
            change = (
                remedy if opening < 0 else space.openings[(opening + self.tally.stream) % len(space.openings)]
            )
        return space.changed(parent, change, random)

    def _seconds_for(self, candidate: Candidate, count: int) -> float:
        weights = self.blend.size_of(candidate.shape.hidden)
        per_epoch = self.tally.pace.seconds_per_epoch(candidate.shape, count, weights)
        return per_epoch * self.spec.epochs * candidate.factor("epochs")

    @property
    def _refit_ratio(self) -> float:
        """Of an epoch on all rows to one of the search's."""
        longest = max(len(fold.train) for fold in self.data.folds)
        return len(self.data.truth) * self.spec.subset / longest

    def _seconds_to_refit(self) -> float:
        entries = [self.blend.entries[key] for key in self.blend.seats_of_one_part()]
        training = sum(entry.seconds * entry.best_epoch / entry.epochs for entry in entries)
        compiling = self.tally.pace.compiling * len({entry.candidate.shape for entry in entries})
        if current := self.tally.current:
            training += current.training
            compiling = compiling or current.compiling
        return self.tally.preparing + compiling + training * self._refit_ratio
