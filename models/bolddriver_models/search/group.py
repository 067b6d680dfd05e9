"""The search within one group of a sweep's trials: train each as its job would be, and score it.

A *trial* is one variant of the sweep's spec, and a *group* is the trials that one worker gets at once. With
`repeats`, a trial is trained with several seeds. Each of those trainings is an *entry*. Entries are numbered
trial after trial, so entry e belongs to the group's trial e // repeats.

Every entry has the search that it would have as a job. The group puts all their proposals into one *round*,
where they train side by side. If they cannot keep step, or if memory runs out, the entries train one after
another instead.

With `halving`, the trials are compared at two epochs, called *rungs*, and only the best third goes on from
each (successive halving: Jamieson and Talwalkar 2016). Trials that train one after another cannot wait for
each other. So each goes on from a rung if it is in the best third of those that have come there so far. With
`repeats`, its first seed decides that.
"""

import math
from dataclasses import replace
from statistics import fmean

import numpy as np

from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_answers.results import Epoch

from ..core.errors import TrainingError
from ..evaluation.judged import JudgedRows
from ..fitting.candidates import Candidate, Fit, SharedData
from ..fitting.round import Round
from ..network.padding import stacked
from .base import Search, SearchProgress
from .lengthening import LengtheningProgress, LengtheningSearch
from .trials import Group, Score

RUNGS = (1 / 9, 1 / 3)
"""Halving compares the trials after these shares of the longest trial's epochs."""
SURVIVORS = 1 / 3
"""This share of the trials goes on from each rung. It is rounded up, so that one always does."""


class GroupProgress(SearchProgress):
    """How far a group has come. The keys of its dicts are entries."""

    together: bool
    """Whether all the entries that have no score yet train as one round."""
    rungs: list[int]
    """The epochs at which halving is still to compare the trials."""
    at_rungs: dict[int, dict[int, Score]] = {}  # noqa: RUF012
    """For each rung, the scores that entries had there when they trained one after another."""
    scores: dict[int, Score]
    """The scores of the entries that have ended or have been pruned."""
    jobs: dict[int, LengtheningProgress]
    """The progress of each entry's own search. An entry that has ended has its networks here."""


class GroupSearch(Search[GroupProgress]):
    """Trains and scores the trials of one group."""

    def __init__(self, group: Group, shared: SharedData) -> None:
        if shared.parent and shared.parent.seen.is_complete and not shared.data.is_scored:
            raise TrainingError(
                ErrorCode.SEEN_ROWS,
                "Too few rows are new to the model in `init_from` to rank trials on. Add new rows, or leave "
                "`init_from` out.",
            )
        self.group = group
        self._specs = group.specs
        # Twins are a job's networks without the columns that look useless. They need a round of their own,
        # and only the rows tell whether there will be any.
        first = LengtheningSearch(self._specs[0], shared, LengtheningProgress())
        together = group.together and not first.has_twins
        epochs = max(spec.epochs for spec in self._specs)
        rungs = sorted({math.ceil(share * epochs) for share in RUNGS if group.halving})
        progress = GroupProgress(together=together, rungs=rungs, scores={}, jobs={})
        super().__init__(self._specs[0], shared, progress)

    def job(self, entry: int) -> LengtheningSearch:
        """Give an entry's own search, as far as it has come."""
        progress = self.progress.jobs.setdefault(entry, LengtheningProgress())
        return LengtheningSearch(self._specs[entry], self.shared, progress)

    def propose(self) -> list[Candidate]:
        return [candidate for entry in self._entries for candidate in self.job(entry).propose()]

    def review(self, current: Round, epochs: list[Epoch]) -> None:
        rungs = self.progress.rungs
        if not self.progress.together:
            self.job(self._entries[0]).review(current, epochs)
            if self._is_compared_alone(self._entries[0]):
                self._review_at_rungs(self._entries[0], current)
            return
        if rungs and current.epoch >= rungs[0] and not current.stop_reason:
            self._halve(current)
            del rungs[0]
        current.next_review = rungs[0] if rungs else None

    def select(self, fits: list[Fit]) -> None:
        if pruned := self._pruned_alone(self._entries[0]):
            repeats = range(self._entries[0], self._entries[0] + self.group.repeats)
            self.job(repeats[0]).take_fits(fits)
            self.progress.scores |= dict.fromkeys(repeats, pruned)
            return
        ended = {}
        for entry, fit in zip(self._entries, fits, strict=True):
            job = self.job(entry)
            job.take_fits([fit])
            # An entry that was stopped before it had learned anything gets no score.
            if job.progress.is_over and (job.progress.has_learned or fit.stop_reason != StopReason.STOPPED):
                ended[entry] = job.best()
        if ended:
            self.progress.scores |= self._scores_of(ended)

    def make_room(self) -> bool:
        """Start the unscored entries again, one after another. One that is too large alone is an error."""
        if not self.progress.together:
            return False
        self.progress.together = False
        # If it was the scoring that failed, the entries have fits already, and would take those for twins.
        self.progress.jobs.clear()
        return True

    def trial_scores(self, of_entries: dict[int, Score]) -> dict[int, Score]:
        """Average the repeats, by each trial's place in the group. One failed repeat fails its trial."""
        by_trial: dict[int, list[Score]] = {}
        for entry, score in sorted(of_entries.items()):
            by_trial.setdefault(entry // self.group.repeats, []).append(score)
        return {trial: _mean(scores, self.group.repeats) for trial, scores in by_trial.items()}

    def ranking(self, of_entries: dict[int, Score]) -> list[int]:
        """Give the places of the trials that have neither failed nor been pruned, best first."""
        scores = self.trial_scores(of_entries)
        contenders = (trial for trial, score in scores.items() if score.may_win)
        return sorted(contenders, key=lambda trial: scores[trial].ranked_by)

    @property
    def _entries(self) -> list[int]:
        """The entries that are in the current round, or will be in the next."""
        waiting = [entry for entry in range(len(self._specs)) if entry not in self.progress.scores]
        return waiting if self.progress.together else waiting[:1]

    def _halve(self, current: Round) -> None:
        """Score the trials as they stand, and go on with only the best."""
        entries, repeats = self._entries, self.group.repeats
        scores = self._scores_of(dict(zip(entries, current.fits(), strict=True)))
        survivors = self.ranking(scores)[: math.ceil(len(entries) / repeats * SURVIVORS)]
        if not survivors:  # Every trial has failed.
            current.stop(StopReason.DIVERGED)
            return
        for entry, score in scores.items():
            if entry // repeats not in survivors:
                self.progress.scores[entry] = score.pruned()
        current.keep([entries.index(entry) for entry in self._entries])

    def _is_compared_alone(self, entry: int) -> bool:
        """Tell whether halving looks at this entry, when the entries train one after another."""
        return len(self.group.trials) > 1 and entry % self.group.repeats == 0

    def _review_at_rungs(self, entry: int, current: Round) -> None:
        """Score an entry that trains alone at each rung, and end its round if too many were better there."""
        at_rungs = self.progress.at_rungs
        ahead = [rung for rung in self.progress.rungs if entry not in at_rungs.get(rung, {})]
        if ahead and current.epoch >= ahead[0] and not current.stop_reason:
            (fit,) = current.fits()
            score = self._scores_of({entry: fit})[entry]
            rivals = at_rungs.setdefault(ahead.pop(0), {})
            better = sum(rival.ranked_by < score.ranked_by for rival in rivals.values())
            goes_on = score.may_win and better < math.ceil((len(rivals) + 1) * SURVIVORS)
            rivals[entry] = score if goes_on else score.pruned()
            if not goes_on:
                current.stop(StopReason.STOPPED)
        current.next_review = ahead[0] if ahead else None

    def _pruned_alone(self, entry: int) -> Score | None:
        """Give the score with which `_review_at_rungs` has ended an entry, if it has."""
        scores = (rivals[entry] for rivals in self.progress.at_rungs.values() if entry in rivals)
        return next((score for score in scores if not score.may_win), None)

    def _scores_of(self, fits: dict[int, Fit]) -> dict[int, Score]:
        """Score entries of one architecture by the sweep's metric. One pass over the rows serves all."""
        data, scoring = self.shared.data, self.group.scoring
        networks = stacked([fit.networks for fit in fits.values()])
        predictions = networks.predict_held_out(data, models=len(fits))
        # The first entry's predictions only fill the field. Each entry's own are passed to `errors`.
        held_out = JudgedRows.held_out(
            data,
            predictions[0],
        )
        target = held_out.target.model_copy(update={"metric": scoring.metric})
        if not scoring.by_row_weights:
            held_out = replace(held_out, weights=np.ones(len(held_out)))
            target = target.with_deviations(held_out.truth, held_out.weights)
        held_out = replace(held_out, target=target)
        as_in_loss = None
        if scoring.weighted and self.spec.class_weights:
            as_in_loss = replace(JudgedRows.held_out(data, predictions[0], as_in_loss=True), target=target)
        scores = {}
        for (entry, fit), predicted in zip(fits.items(), predictions, strict=True):
            error = math.nan if fit.failure else float(held_out.errors(predicted).score)
            weighted = None
            if as_in_loss is not None and not fit.failure:
                weighted = float(as_in_loss.errors(predicted).score)
            score = Score.of(error, rows=len(data.folds[0].train), weighted_score=weighted)
            scores[entry] = score.stopped() if fit.stop_reason == StopReason.STOPPED else score
        return scores


def _mean(scores: list[Score], repeats: int) -> Score:
    """Average one trial's scores. It counts as stopped if a repeat was, or if one never began."""
    if failed := [each for each in scores if each.score is None]:
        return failed[0]
    mean = scores[0].model_copy(update={"score": fmean(each.score or 0.0 for each in scores)})
    if mean.weighted_score is not None:
        mean = mean.model_copy(update={"weighted_score": fmean(each.ranked_by for each in scores)})
    is_complete = len(scores) == repeats and all(each.status != "stopped" for each in scores)
    return mean if is_complete else mean.stopped()
