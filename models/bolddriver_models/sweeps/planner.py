"""What a sweep does next, as a function of its request and of the scores so far.

No call changes what the next one gives, so whichever process asks gets the same trials in the same groups.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from ..resolve import JobLimits, Outline, Resolved, resolve
from ..results import ModelCard, Report
from ..spec import Spec, SpecError
from . import paths, searches
from .capacity import CapacityFit, as_grid, fit_capacity
from .request import Capacity, Decades, Grid, Random, Range, SweepRequest
from .trials import Best, Group, Params, Score, Trial

GROUP_BYTES = 2**30
MOST_NETWORKS = {"auto": 256, "cpu": 256, "gpu": 1024}
"""On a CPU, larger groups gain nothing, and smaller ones spread over workers."""

Scored = Sequence[tuple[Trial, Score]]


class Conclusion(Report):
    best: Best | None
    """None when no trial succeeded."""
    retrain: bool = True
    """Whether the best spec differs from its trial's, so that the trial's own weights will not do."""
    capacity: CapacityFit | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Planner:
    request: SweepRequest
    data: Outline
    validation: Outline | None = None
    parent: ModelCard | None = None
    limits: JobLimits = JobLimits()  # noqa: RUF009

    def check(self) -> list[str]:
        """Raise `SpecError` if any trial that is known in advance cannot run. Gives the notes."""
        request, search = self.request, self._search
        paths.check_searchable(list(search.space))
        if (count := searches.most_trials(search) * request.repeats) > self.limits.max_trials:
            raise SpecError(
                "/search/trials" if isinstance(search, Random) else "/search/space",
                f"With repeats that is up to {count:,} trials; the limit is {self.limits.max_trials:,}.",
            )
        if self._first.spec.validation is None:
            raise SpecError("/base/validation", "Trials are scored on validation rows, and there are none.")
        for path, values in search.space.items():
            if isinstance(search, Decades) and self._is_whole(path):
                raise SpecError(paths.pointer_to(path), f"`{path}` is not a real number. Use a `grid`.")
            for end in (values.min, values.max) if isinstance(values, Range) else ():
                self._resolve(self._first_params | {path: round(end) if self._is_whole(path) else end})
        groups = self.next_groups([])
        if isinstance(request.search, Capacity):
            self._check_capacity([trial.spec for group in groups for trial in group.trials])
        if request.halving and not any(len(group.trials) > 2 for group in groups):
            raise SpecError("/halving", "Halving compares trials of one shape, and no three here have one.")
        return self._first.notes

    def next_groups(self, done: Scored) -> list[Group]:
        """The next round, once all of the last have their scores. Empty when the search is over."""
        return self._groups_after(done) if done else self._opening_groups

    @cached_property
    def _opening_groups(self) -> list[Group]:
        """Checking a sweep and queueing it both need these, and each trial takes a while to resolve."""
        return self._groups_after([])

    def _groups_after(self, done: Scored) -> list[Group]:
        rounds, replayed = self._rounds(), 0
        scores = [score.score if score.status == "succeeded" else None for _, score in done]
        try:
            wanted = next(rounds)
            while replayed < len(done):
                latest, replayed = scores[replayed : replayed + len(wanted)], replayed + len(wanted)
                wanted = rounds.send([math.inf if score is None else score for score in latest])
        except StopIteration:
            return []

        shapes: dict[object, list[tuple[Trial, Resolved]]] = {}
        for number, params in enumerate(wanted, start=len(done)):
            resolved = self._resolve(params, self.request.subset)
            shape = number if _trains_alone(resolved.spec) else _shape(resolved.spec)
            shapes.setdefault(shape, []).append(
                (Trial(number=number, params=params, spec=resolved.spec), resolved)
            )
        return [
            group
            for alike in shapes.values()
            for group in self._divide([each for each, _ in alike], alike[0][1])
        ]

    def conclude(self, done: Scored) -> Conclusion:
        ranked = sorted(
            (
                (score.score, trial.number, score.rows)
                for trial, score in done
                if score.status == "succeeded" and score.score is not None
            )
        )
        if not ranked:
            return Conclusion(best=None)
        trials, capacity, (score, number, _) = {trial.number: trial for trial, _ in done}, None, ranked[0]
        params = trials[number].params
        if isinstance(self.request.search, Capacity):
            sized = [(rows, _units(trials[number].spec), score, number) for score, number, rows in ranked]
            rows, units, errors, _ = zip(*sized, strict=True)
            capacity = fit_capacity(rows, units, errors, self.request.search.tolerance)
            score, number = next(
                each[2:] for each in sized if each[:2] == (capacity.rows, capacity.hidden_units)
            )
            params = {"network.hidden": trials[number].params["network.hidden"]}
        spec = self._resolve(params).spec
        return Conclusion(
            best=Best(number=number, params=params, score=score, spec=spec),
            retrain=spec != trials[number].spec,
            capacity=capacity,
            notes=("The best score is optimistic, because the same rows chose it. Evaluate on other data.",),
        )

    @cached_property
    def _search(self) -> Grid | Random | Decades:
        search = self.request.search
        return as_grid(search) if isinstance(search, Capacity) else search

    def _rounds(self) -> searches.Rounds:
        if isinstance(self._search, Grid):
            return searches.grid(self._search)
        if isinstance(self._search, Random):
            return searches.random(self._search, self._is_whole)
        return searches.decades(self._search, self._is_allowed)

    @cached_property
    def _first_params(self) -> Params:
        def first(values: Any) -> Any:
            if isinstance(values, Range):
                return round(values.max) if values.max.is_integer() else values.max
            return values[0] if isinstance(values, list) else values

        return {path: first(values) for path, values in self._search.space.items()}

    @cached_property
    def _first(self) -> Resolved:
        """One trial, whose task and validation rows all the others share."""
        # Not every type of network can use the folds that one recipe would choose.
        mixed = {"network", "network.type"} & set(self._search.space) and not self.request.base.given(
            "validation"
        )
        return self._resolve(self._first_params, shared={"validation": {"fraction": 0.2}} if mixed else {})

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        """The recipe's lists, for paths that lead into one."""
        plain = {path: value for path, value in self._first_params.items() if not paths.leads_into_list(path)}
        return self._resolve(plain, shared={}).spec.model_dump(mode="json")

    def _resolve(self, params: Params, subset: float = 1.0, shared: dict[str, Any] | None = None) -> Resolved:
        if shared is None:
            shared = self._first.spec.model_dump(include={"task", "validation"})
        fields = self.request.base.model_dump(mode="json", exclude_unset=True) | shared
        for path, value in params.items():
            paths.put(fields, path, value, self._defaults if paths.leads_into_list(path) else {})
        try:
            spec = Spec.model_validate(fields)
            spec = spec.model_copy(update={"subset": spec.subset * subset})
            return resolve(
                spec, self.data, validation=self.validation, parent=self.parent, limits=self.limits
            )
        except ValidationError as invalid:
            first = invalid.errors()[0]
            raise _blame(
                params, [*map(str, first["loc"])], first["msg"].removeprefix("Value error, ")
            ) from None
        except SpecError as refusal:
            raise _blame(params, refusal.pointer.split("/")[1:], refusal.detail) from None

    def _is_whole(self, path: str) -> bool:
        return not isinstance(paths.get(self._first.spec.model_dump(mode="json"), path), float)

    def _is_allowed(self, params: Params) -> bool:
        try:
            self._resolve(params)
        except SpecError:
            return False
        return True

    def _divide(self, trials: list[Trial], resolved: Resolved) -> list[Group]:
        """Into groups that fit in memory, as equal as can be so that they share a compiled program."""
        data, network = resolved.memory
        networks = min(GROUP_BYTES, self.limits.max_memory_bytes - data) // network
        most = min(networks, MOST_NETWORKS[resolved.spec.device]) // (
            resolved.spec.members * self.request.repeats
        )
        count, together = -(-len(trials) // max(most, 1)), most > 0 and not _trains_alone(resolved.spec)
        # Interleaved, so that halving compares trials from all over the space.
        return [
            Group(
                trials=trials[start::count],
                repeats=self.request.repeats,
                halving=self.request.halving,
                together=together,
            )
            for start in range(count)
        ]

    def _check_capacity(self, specs: list[Spec]) -> None:
        if self.request.halving:
            raise SpecError("/halving", "`capacity` needs every trial's full score, so it cannot drop any.")
        for path, values in (
            ("network.hidden", set(map(_units, specs))),
            ("subset", {each.subset for each in specs}),
        ):
            if len(values) < 3 or 0 in values:
                raise SpecError(
                    paths.pointer_to(path), "The fit needs three or more different sizes above 0."
                )


def _units(spec: Spec) -> int:
    return sum(getattr(spec.network, "hidden", ()))


def _trains_alone(spec: Spec) -> bool:
    """Plans with stages, and a time limit, cannot keep step with other trials."""
    timed = any(callback.type == "time_limit" for callback in spec.callbacks)
    return timed or spec.network.type == "cascade" or spec.regularization.bayesian


def _shape(spec: Spec) -> str:
    """What trials must share to train together: all but their numbers and their initial weights."""
    return spec.model_copy(
        update={
            "optimizer": spec.optimizer.blank(),
            "regularization": spec.regularization.blank(),
            "callbacks": tuple(callback.blank() for callback in spec.callbacks),
            "network": spec.network.model_copy(update={"init": "scaled", "init_scale": None}),
            "epochs": 0,
            "seed": 0,
        }
    ).model_dump_json()


def _blame(params: Params, location: list[str], detail: str) -> SpecError:
    """Points at the searched field that is nearest to the fault, or else into `base`."""
    related = [path for path in params if path.split(".")[0] in location[:1]]
    if not related:
        return SpecError("/".join(["/base", *location]), detail)
    path = max(related, key=lambda path: len(set(path.split(".")) & set(location)))
    if detail == "Extra inputs are not permitted":
        detail = "The spec has no such field."
    return SpecError(paths.pointer_to(path), f"`{path}` = {params[path]!r}: {detail}")
