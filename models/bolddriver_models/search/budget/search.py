"""The search of a job with a `time_budget`: rounds of candidates until the time is up.

A *candidate* is one setting of the hyperparameters, trained on every fold. The model is a *blend*: a weighted
mean of the candidates that have proved useful on held-out rows, which are its *members*. For each *part* of
those rows (a fold, or half of a single fold) the blend has an *ensemble*, a list of *places* that members
fill. A member counts by its places.

Round 0 is the search that the job would have without a budget, called its *own*. So the blend starts as that
job's model. Each later round trains one or two *mutations*, which are a member's settings with some changes,
and offers them to the blend. `space.py` makes the mutations, and `schedule.py` says what there is time for.
The job's model is the blend only while `gain.py` finds that really better than round 0's, the *default*.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
from pydantic import Field

from bolddriver_answers import results
from bolddriver_answers.findings import Finding
from bolddriver_answers.outcomes import StopReason
from bolddriver_tables.wording import count

from ...core.findings import TrainingFinding
from ...evaluation.judged import JudgedRows
from ...evaluation.temperature import calibrated_held_out
from ...fitting.candidates import Candidate, Fit, SharedData
from ...fitting.parts import halves
from ...fitting.round import Round
from ...network.fitted import FittedNetworks
from ...serving.reports import JobReport
from ...spec import Spec
from ..base import ModelSearch, SearchProgress, Winner
from ..ensemble_selection import Selector
from ..lengthening import LengtheningProgress, LengtheningSearch
from .blend import Blend
from .gain import is_really_better
from .schedule import Allowance, BudgetSchedule, Timings
from .space import Configuration, LayerSizes, Space, larger_sizes

MOST_BLEND_NETWORKS = 40
MOST_BLEND_WEIGHTS = 2**23
"""These two bound the blend, and with it the size of the model and the time that it takes to predict."""
SHORTEST_ENSEMBLE = 4
"""Larger networks are not tried if those bounds would leave an ensemble fewer places than this."""
SCREEN_BELOW_SHARE = 0.8
"""If a test finds a smaller share of the columns than this relevant, candidates may do without the others."""
REFIT_GRACE = 0.05
"""A refit may overrun by this share of the budget, since one that is nearly done would otherwise be lost."""


class BudgetProgress(SearchProgress):
    """All that the search has measured and found so far."""

    timings: Timings
    own: LengtheningProgress = Field(default_factory=LengtheningProgress)
    """The progress of round 0."""
    own_cut_short_at: int | None = None
    """The epoch at which round 0 was cut short, if it was."""
    rounds: int = 0
    """How many rounds have ended. Round 0 counts once, however many the job's own search has trained."""
    training: list[Configuration] = Field(default_factory=list)
    """The candidates of the current round, from round 1 on."""
    tried: int = 0
    """How many candidates have been offered to the blend."""
    blend: Blend = Field(default_factory=Blend)
    best_epoch: int = 0
    """The best epoch, in the job's history, of the latest candidate that joined the blend."""
    default: Blend | None = None
    """The blend as round 0 left it. A checkpoint of an older format lacks it, and goes on without."""
    keeps_default: bool = False
    """Whether the job's model is `default`, since the blend is not really better."""
    score: float | None = None
    """The score that the job would report for its model, if there is a `default` to compare with."""

    @property
    def model(self) -> Blend:
        return self.default if self.default and self.keeps_default else self.blend


class BudgetSearch(ModelSearch[BudgetProgress]):
    """Evolves a blend. It calls `judge` once on the way, to time what will follow the search."""

    def __init__(
        self, spec: Spec, shared: SharedData, allowance: Allowance, judge: Callable[[], object]
    ) -> None:
        timings = Timings(preparing=allowance.seconds_used() - allowance.seconds_before)
        super().__init__(spec, shared, BudgetProgress(timings=timings))
        self._allowance = allowance
        self._judge = judge
        parts = halves(spec, shared.data) if len(shared.data.folds) == 1 else None
        self._selector = Selector(shared.data, parts)
        self._seconds_seen: float | None = None
        """For how long the current round had trained at its last review, if it has had one."""
        self._round_of_epochs = 0
        """The round that the latest epochs were in. By the time they are annotated, it may have ended."""

    def propose(self) -> list[Candidate]:
        progress = self.progress
        self._proposed_at = self._reviewed_at = self._allowance.seconds_used()
        self._seconds_seen = None
        if progress.rounds == 0:
            return self._own.propose()
        progress.training = progress.training or self._next_configurations()
        return [self._space.candidate(each, self.shared) for each in progress.training]

    def review(self, current: Round, epochs: list[results.Epoch]) -> None:
        progress, timings, now = self.progress, self.progress.timings, self._allowance.seconds_used()
        # Until a round takes its first step, it is compiling. The budget pays for all that the worker does,
        # checkpoints included, so both are timed by the job's clock and not by the round's.
        if self._seconds_seen in (None, current.progress.seconds):
            timings.round_compiling = max(timings.round_compiling, now - self._proposed_at)
        else:
            timings.round_training += now - self._reviewed_at
            self._schedule.time_judging_if_due(self._judge)
        self._seconds_seen, self._reviewed_at = current.progress.seconds, self._allowance.seconds_used()
        if epochs:
            self._round_of_epochs = progress.rounds
        if progress.rounds == 0:
            self._own.review(current, epochs)
        has_model = progress.has_learned or current.has_learned
        if has_model and self._schedule.seconds_to_search(progress.training) <= 0:
            current.stop(StopReason.TIME_BUDGET)

    def select(self, fits: list[Fit]) -> None:
        progress = self.progress
        if progress.rounds == 0:
            self._own.take_fits(fits)
            if not progress.own.is_over:
                return
            fits = [self._own.best()]
            fits[0].check()
            progress.own_cut_short_at = progress.epochs if fits[0].is_cut_short else None
            progress.training = [self._space.own(is_screened=progress.own.is_twin)]
            self._schedule.time_predicting(fits[0].networks, MOST_BLEND_NETWORKS)
        if progress.rounds == 0 or any(fit.has_learned for fit in fits):
            self._offer(fits)
        elif fits[0].is_cut_short:  # There was no time for even one epoch.
            progress.is_over = True
        self._end_round()

    def annotate(self, epochs: list[results.Epoch]) -> list[results.Epoch]:
        """Mark each epoch with its round, and a round's last epoch with the model's new score."""
        epochs = [epoch.model_copy(update={"round": self._round_of_epochs}) for epoch in epochs]
        if epochs and self._round_of_epochs < self.progress.rounds:
            score = self.progress.score or self.progress.blend.score(self._selector)
            epochs[-1] = epochs[-1].model_copy(update={"blend_score": score})
        return epochs

    def make_room(self) -> bool:
        """A later round that is too large for the device costs only itself."""
        if self.progress.rounds == 0:
            return False
        self._end_round()
        return True

    def best(self) -> Fit:
        progress = self.progress
        networks, best_epoch = self._networks_of(progress.model), progress.best_epoch
        if progress.keeps_default:
            (own,) = progress.model.members.values()
            best_epoch = own.fit.epochs_before + own.fit.networks.epoch
        return Fit(
            networks=replace(networks, epoch=best_epoch),
            stop_reason=StopReason.TIME_BUDGET,
            epochs=progress.epochs,
        )

    def winners(self, shared: SharedData) -> list[Winner]:
        members = self.progress.model.members
        return [
            Winner(self._space.candidate(members[key].configuration, shared), members[key].fit, weight)
            for key, weight in self.progress.model.refit_places().items()
        ]

    def is_refit_overdue(self, seconds: float) -> bool:
        return self._schedule.seconds_to_train() < -REFIT_GRACE * self._schedule.budget

    @property
    def insists_on_refit(self) -> bool:
        """A stop after round 0 ends the search but not the refit, which a job without a budget would have."""
        return self.progress.is_stopped and self.progress.own_cut_short_at is None

    def amended(self, report: JobReport, networks: FittedNetworks, refitted: Collection[int]) -> JobReport:
        """Add the blend's members to the job's report, and make its spec describe the final `networks`.

        `refitted` has the seeds of the members that were trained again on all rows. If there are any, the
        model consists of those alone.
        """
        blend = self.progress.model
        weights = Counter({key: blend.refit_places()[key] for key in refitted}) or blend.places()
        candidates = [
            results.Candidate(
                params=self._space.params_of(blend.members[key].configuration),
                score=blend.members[key].score,
                share=weight / weights.total(),
            )
            for key, weight in weights.items()
        ]
        default_score = float(self._default_rows.errors().score) if self.progress.default else None
        found = {
            "candidates": candidates,
            "candidates_tried": self.progress.tried,
            "default_score": default_score,
        }
        # A model's spec tells what networks it holds, which `init_from` and error surfaces go by.
        held = {"hidden": networks.architecture.hidden, "members": len(networks.weights) // self.spec.folds}
        spec = self.spec.model_copy(update={"network": self.spec.network.model_copy(update=held)})
        card = report.card.model_copy(update={"spec": spec})
        result = report.result.model_copy(update=found)
        findings = [*report.findings, self._finding(len(candidates))]
        return report.model_copy(update={"result": result, "card": card, "findings": findings})

    @property
    def _own(self) -> LengtheningSearch:
        """The search that the job would have without a budget."""
        return LengtheningSearch(self.spec, self.shared, self.progress.own)

    @property
    def _schedule(self) -> BudgetSchedule:
        clock = self._allowance.seconds_used
        return BudgetSchedule(
            self._own.best_spec, self.shared, clock, self.progress.timings, self.progress.blend
        )

    @cached_property
    def _space(self) -> Space:
        spec, coded = self._own.best_spec, self.shared.data.encoding.coded
        larger = [each for each in larger_sizes(spec) if self._longest_ensemble(each) >= SHORTEST_ENSEMBLE]
        may_screen = "network.screening" in (spec.vary or ())
        has_useless_columns = may_screen and bool(self.shared.relevant_columns.mean() < SCREEN_BELOW_SHARE)
        return Space(spec, [spec.network.hidden, *larger], coded.stop > coded.start, has_useless_columns)

    @cached_property
    def _default_rows(self) -> JudgedRows:
        assert self.progress.default
        return self._held_out(self.progress.default)

    def _networks_of(self, blend: Blend) -> FittedNetworks:
        return blend.networks(self._selector, len(self.shared.data.folds))

    def _held_out(self, blend: Blend) -> JudgedRows:
        """Predict the held-out rows exactly as the job's report would, if this blend were its model."""
        networks = self._networks_of(blend)
        return calibrated_held_out(self.spec, self.shared.data, networks)[0]

    def _choose_model(self) -> None:
        """Decide between the default and the blend, which has just changed."""
        progress = self.progress
        if progress.rounds == 0:
            ensembles = [list(each) for each in progress.blend.ensembles]
            progress.default = Blend(members=dict(progress.blend.members), ensembles=ensembles)
        if progress.default:
            default = self._default_rows
            blend = self._held_out(progress.blend) if progress.rounds else default
            progress.keeps_default = not is_really_better(blend, default)
            progress.score = float((default if progress.keeps_default else blend).errors().score)

    def _longest_ensemble(self, hidden: LayerSizes) -> int:
        """Tell how many places each part's ensemble can have, if the networks are of this size."""
        most_weights = min(self._allowance.most_weights, MOST_BLEND_WEIGHTS)
        networks = min(MOST_BLEND_NETWORKS, most_weights // self._schedule.size_of(hidden))
        return max(1, networks // (self._selector.part_count * self.spec.network.members))

    def _next_configurations(self) -> list[Configuration]:
        """Mutate a member of the blend for the next round. The list is empty if there is no time for one."""
        number, blend, space = self.progress.rounds, self.progress.blend, self._space
        random = np.random.default_rng([self.spec.seed, number])
        # The first rounds, the openings, mutate the best member. Later ones take the better of two, which
        # are drawn by their places in the blend.
        keys = blend.members if space.is_opening(number) else random.choice([*blend.places().elements()], 2)
        parent = min((blend.members[key] for key in keys), key=lambda member: member.score)
        wish = space.offspring(parent.configuration, parent.fit.networks.epoch, number, random)
        first, how_many = self._schedule.fit_in(wish)
        return [first, space.sibling(first, random)][:how_many]

    def _offer(self, fits: list[Fit]) -> None:
        """Offer the round's candidates to the blend, and note how long they took."""
        progress, seconds = self.progress, self.progress.timings.round_training
        # An ensemble with more places than there will be candidates would only make the model larger.
        # That count is guessed from rounds as long as this, with two each. Only round 0's `length` is used.
        expected = max(2, int(2 * self._schedule.budget / max(seconds, 1e-9)))
        length = min(expected, self._longest_ensemble(self._space.sizes[-1]))
        for configuration, fit in zip(progress.training, fits, strict=True):
            fit.seconds = seconds / len(fits)
            progress.blend.offer(configuration, fit, self._selector, length)
            if configuration.seed in progress.blend.members:
                progress.best_epoch = fit.epochs_before + fit.networks.epoch
        if any(configuration.seed in progress.blend.members for configuration in progress.training):
            self._choose_model()
        progress.tried += len(fits)
        epochs = max(fit.epochs for fit in fits)
        self._schedule.note_round(progress.training[0].shape, len(fits), epochs, is_own=progress.rounds == 0)

    def _end_round(self) -> None:
        progress = self.progress
        progress.rounds += 1
        progress.training = []
        progress.timings.round_compiling = progress.timings.round_training = 0.0

    def _finding(self, members: int) -> Finding:
        """Tell the person what the budget has bought, or warn that it was too short."""
        progress = self.progress
        if progress.own_cut_short_at is not None and not progress.is_stopped:
            return TrainingFinding.SHORT_BUDGET.finding(
                f"The budget of {self.spec.time_budget:g} s is too short for this table: it ran out after "
                f"{progress.own_cut_short_at:,} of up to {self.spec.epochs:,} epochs of the first networks. "
                "A job without a budget would train them to the end."
            )
        detail = f"The model has networks from {members:,} of {count(progress.tried, 'candidate')}."
        if progress.keeps_default:
            detail += " They are those of a job without a budget, since no blend beat them beyond chance."
        return TrainingFinding.BLENDED.finding(detail)
