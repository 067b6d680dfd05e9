"""Planning a sweep: which trials come next, and which has won.

A sweep outlives any one process. The API checks it and queues its first groups of trials. Whenever all groups
have ended, some worker asks for the next ones, and at last for the conclusion. So the tuner keeps no state:
each answer is a function of the request and of the scores so far, and is the same in every process.

A strategy in `strategies.py` gives each trial's values for the searched fields. They are put into the sweep's
`base` request, which is then *resolved* just as a job's is: the *recipe* for its type of network fills in
every field that is not set, which makes a full spec. Only the task and the validation settings are copied
from one sample trial, so that all are scored on the same rows. `group.py` does the training.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from bolddriver_answers.findings import Finding
from bolddriver_answers.paths import get, put
from bolddriver_answers.sweeps import Best, CapacityFit

from ..core.errors import SpecError
from ..core.findings import TrainingFinding
from ..core.partial import given
from ..core.settings import Report
from ..core.wording import in_plain_words
from ..encoding.targets import main_metric
from ..recipes import Resolved, network_type, resolve
from ..recipes.context import JobContext
from ..spec import JobRequest, Spec
from ..spec.job import HELD_OUT_SHARE
from ..spec.networks import Cascade, Tabular
from ..spec.sweep import Capacity, Decades, Grid, Random, Range, SweepRequest
from . import paths, strategies
from .capacity import as_grid, fit_capacity
from .grouping import group_trials
from .trials import Group, Params, Score, Scoring, Trial

Scored = Sequence[tuple[Trial, Score]]
"""The trials that have ended, in the order of their numbers."""
SELECTS_NETWORK_TYPE = ("network", "network.type", "optimizer", "regularization", "regularization.bayesian")
"""A value at one of these paths can decide which recipe a trial gets."""
MOST_BYTES_OF_NAMES = 2**24
"""The names of the columns may take this much room in all the trials' specs together."""
OPTIMISTIC = "The best score is optimistic, because the same rows chose it. Evaluate on other data."


class Conclusion(Report):
    """What a sweep has found."""

    best: Best
    retrain: bool
    """Whether the best spec differs from its trial's, so that the trial's own weights will not do."""
    capacity: CapacityFit | None
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class Tuner:
    """Plans one sweep. The `context` describes its table, and the server's limits."""

    request: SweepRequest
    context: JobContext

    def check(self) -> list[Finding]:
        """Raise `SpecError` if a trial that is known in advance cannot run, or else give the findings."""
        request = self.request
        search = self._search
        most = self.context.limits.max_trials
        if request.base.time_budget is not None:
            raise SpecError(
                "/base/time_budget",
                "A job with a `time_budget` is a search of its own. Post it as a job, or leave the budget "
                "out and stop the sweep when you like.",
            )
        paths.check_searchable(list(search.space))
        if (count := strategies.most_trials(search) * request.repeats) > most:
            raise SpecError(
                "/search/trials" if isinstance(search, Random) else "/search/space",
                f"With repeats that is up to {count:,} trials; the limit is {most:,}.",
            )
        self._check_width(count // request.repeats)
        if self._first.spec.validation is None:
            raise SpecError("/base/validation", "Trials are scored on validation rows, and there are none.")
        for path, values in search.space.items():
            if isinstance(search, Decades) and self._is_whole(path):
                raise SpecError(paths.pointer_to(path), f"`{path}` is not a real number. Use a `grid`.")
            for end in (values.min, values.max) if isinstance(values, Range) else ():
                self._resolve(self._first_params | {path: round(end) if self._is_whole(path) else end})
        groups = self.next_groups([])
        self._check_same_rows()
        if isinstance(request.search, Capacity):
            self._check_capacity([trial.spec for group in groups for trial in group.trials])
        if request.halving and not any(len(group.trials) > 2 for group in groups):
            raise SpecError("/halving", "Halving compares trials of one shape, and no three here have one.")
        return self._first.findings

    def _check_same_rows(self) -> None:
        """Refuse to search among columns of weights if one has zeros, since its trials would lack rows."""
        columns = self._search.space.get("row_weights")
        if not isinstance(columns, list) or len(columns) < 2:
            return
        for name in columns:
            if isinstance(name, str) and self.context.without_weightless_rows(name) is not self.context:
                raise SpecError(
                    paths.pointer_to("row_weights"),
                    f"Rows of weight 0 are left out, and {name!r} has some. So the trials would be scored on "
                    "different rows. Train a job for each, and evaluate their models on one data set.",
                )

    def _check_width(self, trials: int) -> None:
        """Refuse many trials on a wide table, since each trial's stored spec names every column."""
        size = len(self._first.spec.model_dump_json(include={"inputs", "ignore"}).encode())
        if trials * size > MOST_BYTES_OF_NAMES:
            raise SpecError(
                "/search",
                f"With {len(self.context.data.columns):,} columns, a sweep may have "
                f"{MOST_BYTES_OF_NAMES // size:,} trials, not {trials:,}. Search in several sweeps.",
            )

    def next_groups(self, done: Scored) -> list[Group]:
        """Give the next batch of trials in groups, once the earlier ones are done. At the end it is empty."""
        return self._groups_after(done) if done else self._opening_groups

    @cached_property
    def _opening_groups(self) -> list[Group]:
        """Checking a sweep and queueing it both need these, and each trial takes a while to resolve."""
        return self._groups_after([])

    def _groups_after(self, done: Scored) -> list[Group]:
        """Replay the strategy with the scores so far, and resolve the batch that it asks for next."""
        batches = self._strategy()
        scores = [_ranked_score(score) for _, score in done]
        try:
            wanted = next(batches)
            while scores:
                latest, scores = scores[: len(wanted)], scores[len(wanted) :]
                wanted = batches.send(latest)
        except StopIteration:
            return []

        trials = []
        for number, params in enumerate(wanted, start=len(done)):
            spec, _, footprint = self._resolve(params, self.request.subset)
            trials.append((Trial(number=number, params=params, spec=spec), footprint))
        scoring = self._scoring([trial.spec for trial, _ in trials])
        return group_trials(trials, self.request, scoring, self.context.limits.max_memory_bytes)

    def conclude(self, done: Scored, *, is_stopped: bool = False) -> Conclusion:
        """Choose the winner, among trials of which at least one may win.

        A stopped sweep trains no more, so it keeps its best finished trial, or else an unfinished one.
        """
        contenders = [(trial, score) for trial, score in done if score.may_win]
        ranked = sorted(contenders, key=lambda each: (each[1].rank, each[0].number))
        winner, score = ranked[0]
        params = winner.params
        capacity = None
        if isinstance(self.request.search, Capacity) and not is_stopped:
            # The winner is then not the best trial, but the smallest that will do among those with most rows.
            sizes = [(score.rows, _units(trial.spec)) for trial, score in ranked]
            rows, units = zip(*sizes, strict=True)
            errors = [_ranked_score(score) for _, score in ranked]
            capacity = fit_capacity(rows, units, errors, self.request.search.tolerance)
            winner, score = ranked[sizes.index((capacity.rows, capacity.hidden_units))]
            params = {"network.hidden": winner.params["network.hidden"]}
        # The recipe's choices depend on the count of rows. So a winner that may have seen only part of them
        # is resolved again, for all.
        saw_all_rows = capacity is None and self.request.subset == 1
        spec = winner.spec if saw_all_rows or is_stopped else self._resolve(params).spec
        assert score.score is not None
        return Conclusion(
            best=Best(
                number=winner.number,
                params=params,
                score=score.score,
                metric=self._scoring([trial.spec for trial, _ in done]).name,
                spec=spec.model_dump(mode="json"),
                unfinished=score.status == "stopped" or None,
            ),
            retrain=spec != winner.spec,
            capacity=capacity,
            findings=(TrainingFinding.OPTIMISTIC_SCORE.finding(OPTIMISTIC),),
        )

    @cached_property
    def _search(self) -> Grid | Random | Decades:
        search = self.request.search
        return as_grid(search) if isinstance(search, Capacity) else search

    def _scoring(self, specs: list[Spec]) -> Scoring:
        """Choose one way to score all trials, so that their scores can be compared.

        Trials whose losses imply different metrics all get the RMSE. Weights that are searched do not count.
        """
        metrics = {spec.metric for spec in specs}
        searched = {path.split(".")[0] for path in self._search.space}
        metric = metrics.pop() if len(metrics) == 1 else "rmse"
        return Scoring(
            metric=metric,
            scaled=main_metric(metric, self.request.base.targets) == "scaled_error",
            weighted=searched.isdisjoint(("class_weights", "row_weights")),
            by_row_weights="row_weights" not in searched,
        )

    def _strategy(self) -> strategies.Strategy:
        if isinstance(self._search, Grid):
            return strategies.grid(self._search)
        if isinstance(self._search, Random):
            return strategies.random(self._search, self._is_whole)
        return strategies.decades(self._search, self._is_allowed)

    @cached_property
    def _first_params(self) -> Params:
        """One value from the space for each searched field, with which the request can be checked."""

        def first(values: Any) -> Any:
            if isinstance(values, Range):
                return round(values.max) if values.max.is_integer() else values.max
            return values[0] if isinstance(values, list) else values

        return {path: first(values) for path, values in self._search.space.items()}

    @cached_property
    def _first(self) -> Resolved:
        """The sample trial, with `_first_params`. All trials take their task and validation from it."""
        first = self._resolve(self._first_params, common={})
        validation = first.spec.validation
        if not self._varies_network_type or self.request.base.sets_validation or validation is None:
            return first
        if validation.order_by:  # Rows in the order of time get a fraction from every recipe.
            return first
        # Not every type of network can use the folds that one recipe would choose, so a sweep over types
        # holds out a fraction. Rows of repeated entities must not be split at random, and keep their groups.
        common: dict[str, Any] = {"validation": {"fraction": HELD_OUT_SHARE, "group_by": validation.group_by}}
        if validation.group_by:
            common["lookup"] = first.spec.lookup
        return self._resolve(self._first_params, common=common)

    @property
    def _varies_network_type(self) -> bool:
        """Whether the searched values lead to more than one type of network."""
        variants = [
            self._first_params | {path: value}
            for path, values in self._search.space.items()
            if path in SELECTS_NETWORK_TYPE and isinstance(values, list)
            for value in values
        ]
        return len({network_type(self._request(params, common={})) for params in variants}) > 1

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        """The spec without the searched items of lists. A path into a list takes the other items from it."""
        plain = {path: value for path, value in self._first_params.items() if not paths.leads_into_list(path)}
        spec = self._resolve(plain, common={}).spec
        defaults = spec.model_dump(mode="json")
        by_position = any(map(paths.names_callback_by_position, self._search.space))
        if isinstance(spec.network, Tabular) and not by_position:
            defaults["callbacks"] = []  # This recipe adds its own to those that a trial names.
        return defaults

    def _resolve(self, params: Params, subset: float = 1.0, common: dict[str, Any] | None = None) -> Resolved:
        """Resolve one trial, which trains on the share `subset` of the rows.

        `common` has the fields that all trials must agree in. By default they are the sample trial's.
        """
        if common is None:
            common = self._first.spec.model_dump(include={"task", "validation", "lookup"})
        request = self._request(params, common)
        try:
            resolved = resolve(request.model_copy(update={"subset": request.subset * subset}), self.context)
        except SpecError as refusal:
            raise _blame(params, refusal.pointer.split("/")[1:], refusal.detail) from None
        # Screening may train a job twice, with and without some columns. Under halving it is switched off,
        # unless the person has asked for it.
        if not self.request.halving or resolved.spec.network.screening == "never":
            return resolved
        if "screening" in given(request.network):
            raise SpecError("/halving", "Halving needs trials that keep step, and `screening` adds a round.")
        return resolved._replace(spec=resolved.spec.with_screening("never"))

    def _request(self, params: Params, common: dict[str, Any]) -> JobRequest:
        """Put a trial's values into the base request."""
        # Trials that train in rounds could not keep step, so they have one unless the person asks for more.
        fields = {"first_epochs": 0} | self.request.base.as_json() | common
        with paths.blamed_on_the_search():
            for path, value in params.items():
                put(fields, path, value, self._defaults if paths.leads_into_list(path) else {})
        try:
            return JobRequest.model_validate(fields)
        except ValidationError as invalid:
            first = invalid.errors()[0]
            detail = f"{in_plain_words(first)}."
            raise _blame(params, [*map(str, first["loc"])], detail) from None

    def _is_whole(self, path: str) -> bool:
        """Tell whether a field takes whole numbers. Any field that does not hold a float counts as such."""
        with paths.blamed_on_the_search():
            return not isinstance(get(self._first.spec.model_dump(mode="json"), path), float)

    def _is_allowed(self, params: Params) -> bool:
        try:
            self._resolve(params)
        except SpecError:
            return False
        return True

    def _check_capacity(self, specs: list[Spec]) -> None:
        """Refuse a `capacity` sweep whose scores could not determine its fit."""
        if self.request.halving:
            raise SpecError("/halving", "`capacity` needs every trial's full score, so it cannot drop any.")
        units, subsets = set(map(_units, specs)), {each.subset for each in specs}
        for path, values in (("network.hidden", units), ("subset", subsets)):
            if len(values) < 3 or 0 in values:
                raise SpecError(
                    paths.pointer_to(path), "The fit needs three or more different sizes above 0."
                )


def _units(spec: Spec) -> int:
    """Count a spec's hidden units. A cascade's spec does not fix them, so it has 0."""
    return 0 if isinstance(spec.network, Cascade) else sum(spec.network.hidden)


def _ranked_score(score: Score) -> float:
    """Give the number to rank a trial by, lowest first. It is infinite for a trial that may not win."""
    return score.ranked_by if score.may_win else math.inf


def _blame(params: Params, location: list[str], detail: str) -> SpecError:
    """Make a refusal that points at the searched field nearest to the fault, or else into `base`."""
    related = [path for path in params if path.split(".")[0] in location[:1]]
    if not related:
        return SpecError("/".join(["/base", *location]), detail)
    path = max(related, key=lambda path: len(set(path.split(".")) & set(location)))
    return SpecError(paths.pointer_to(path), f"`{path}` = {params[path]!r}: {detail}")
