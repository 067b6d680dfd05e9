"""The documents that the API hands to a worker, and gets back, for each kind of work.

An order is stored as JSON in the `request` of a unit of work, and what comes of it in the unit's `result`:

    kind       request        result
    job        JobOrder       JobResult
    surface    SurfaceOrder   SurfaceGrid
    sweep      SweepOrder     SweepResult
    group      GroupOrder     GroupScores

A sweep tries many settings, each in a *trial*. A *group* is some of its trials that one worker trains.
"""

from typing import Any

from pydantic import BaseModel

from bolddriver_answers.datasets import TableReading
from bolddriver_answers.outcomes import ErrorCode, StopReason
from bolddriver_answers.results import Result
from bolddriver_answers.sweeps import Best, CapacityFit
from bolddriver_answers.work import RowCounts
from bolddriver_models.recipes.context import JobLimits
from bolddriver_models.search.trials import Group, Score, Trial
from bolddriver_models.spec import Spec
from bolddriver_models.spec.surface import SurfaceRequest

from .records import Order, Work


class Tables(BaseModel):
    """Names the tables to train and to validate on, each by the id of a `Reading`: one parsing of a file."""

    training: str
    validation: str | None


class JobOrder(BaseModel):
    """Asks for one model to be trained. Its `spec` is resolved, with every default filled in."""

    spec: Spec
    tables: Tables
    posted: dict[str, Any] | None = None
    """The `JobRequest` as the person posted it, with only the fields that they set."""
    rows: RowCounts | None = None
    reading: TableReading | None = None
    """How the data set was read then. `tables` may name a reading that is deleted once the job has ended."""


class JobResult(BaseModel):
    """Says why a job's training ended, and how good its model is."""

    stop_reason: StopReason
    result: Result


class SurfaceOrder(BaseModel):
    """Asks for a model's error on a grid around its weights, measured on the table `reading_id`."""

    surface: SurfaceRequest
    reading_id: str


class SweepOrder(BaseModel):
    """Asks for a search over settings, which ends in the model of its best trial."""

    sweep: dict[str, Any]
    """A `SweepRequest` with only the fields that were set, since the others follow each trial's recipe."""
    tables: Tables
    limits: JobLimits
    """The limits that the sweep was checked under. With these, every worker plans the same groups."""
    rows: RowCounts | None = None
    reading: TableReading | None = None

    def parts(self, groups: list[Group]) -> tuple[Order, ...]:
        """Makes an order for each group, to be queued as a part of the sweep."""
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
    """Names a sweep's best trial. A capacity search adds the curves that it fitted to the scores."""

    best: Best
    capacity: CapacityFit | None
    stop_reason: StopReason | None = None


class GroupOrder(BaseModel):
    """Asks for one group of a sweep's trials to be trained."""

    group: Group
    tables: Tables


class GroupScores(BaseModel):
    """Holds the score of each trial of a group, in the group's order."""

    scores: list[Score]
    best: int | None
    """The number of the trial whose checkpoint the group leaves for the sweep, if any."""


def trials_of(groups: list[Work]) -> list[tuple[Trial, Score | None, Work]]:
    """Lists the groups' trials by number, each with its score and its group's unit of work.

    The score is `None` until the group has a result. If a group has failed, all of its trials have.
    """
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
