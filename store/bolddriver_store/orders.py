"""What the API hands to a worker, and gets back, for each kind of work."""

from typing import Any

from pydantic import BaseModel

from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_answers.results import Result
from bolddriver_answers.sweeps import Best, CapacityFit
from bolddriver_models.recipes.context import JobLimits
from bolddriver_models.search.trials import Group, Score, Trial
from bolddriver_models.spec import Spec
from bolddriver_models.spec.surface import SurfaceRequest

from .records import Order, Work


class Tables(BaseModel):
    """The readings to train and to validate on."""

    training: str
    validation: str | None


class JobOrder(BaseModel):
    spec: Spec
    tables: Tables
    posted: dict[str, Any] | None = None
    """The `JobRequest` with only the fields that were set."""


class JobResult(BaseModel):
    stop_reason: StopReason
    result: Result


class SurfaceOrder(BaseModel):
    """Its result is a `SurfaceGrid`."""

    surface: SurfaceRequest
    reading_id: str


class SweepOrder(BaseModel):
    sweep: dict[str, Any]
    """A `SweepRequest` with only the fields that were set, since the others follow each trial's recipe."""
    tables: Tables
    limits: JobLimits
    """Those that it was checked under, so that every worker plans the same groups."""

    def parts(self, groups: list[Group]) -> tuple[Order, ...]:
        return tuple(
            Order(
                kind="group",
                request=GroupOrder(group=group, tables=self.tables),
                device=group.trials[0].spec.device,
                size=len(group.trials),
            )
            for group in groups
        )


class SweepResult(BaseModel):
    best: Best
    capacity: CapacityFit | None
    stop_reason: StopReason | None = None


class GroupOrder(BaseModel):
    group: Group
    tables: Tables


class GroupScores(BaseModel):
    scores: list[Score]
    best: int | None
    """The trial whose last state is the group's output."""


def trials_of(groups: list[Work]) -> list[tuple[Trial, Score | None, Work]]:
    """Each trial by its number, with its score if it has one, and its group. A group fails as a whole."""
    trials = []
    for unit in groups:
        own = GroupOrder.model_validate(unit.request).group.trials
        scores: list[Score | None] = [None] * len(own)
        if unit.result:
            scores = [*GroupScores.model_validate(unit.result).scores]
        elif unit.error:
            scores = [Score(status="failed", error=ErrorCode(unit.error["code"]))] * len(own)
        trials += [(trial, score, unit) for trial, score in zip(own, scores, strict=True)]
    return sorted(trials, key=lambda each: each[0].number)
