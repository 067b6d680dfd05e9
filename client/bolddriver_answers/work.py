"""The answers about work, which is whatever a worker does: a job, a sweep or an error surface."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from .base import Answer, Json, where_it_applies
from .datasets import TableReading
from .findings import Noted
from .keys import KeyLabel
from .outcomes import ErrorCode, StopReason
from .results import MetricName, Result
from .stored import Labelled, Stored

Status = Literal["queued", "running", "pausing", "paused", "cancelling", "succeeded", "failed", "cancelled"]
Phase = Literal["prepare", "compile", "train", "export", "waiting_for_storage"]
ENDED: tuple[Status, ...] = ("succeeded", "failed", "cancelled")

SpecJson = Annotated[Json, Field(repr=False)]
# A newer service may know further codes, which must not make this client fail.
AnyErrorCode = Annotated[ErrorCode | str, Field(union_mode="left_to_right")]
AnyStopReason = Annotated[StopReason | str, Field(union_mode="left_to_right")]


class Error(Answer):
    """Why work has failed."""

    code: AnyErrorCode
    detail: str


class Work(Stored):
    """What jobs, sweeps and error surfaces have in common."""

    status: Status
    phase: Phase | None
    stopping: bool = False
    """Whether it was asked to stop and has not ended yet. Making its model takes a worker, so it may be
    `queued`.
    """
    error: Error | None
    model_id: str | None
    """The model that it made. It is null again once that model is deleted."""
    timings: dict[str, float] = Field(repr=False)
    """The seconds that it was `queued` before it first started, and those in `prepare`, `compile`, `train`
    and `export`.
    """
    device: str | None
    """The kind of device that it last ran on."""
    created_by: KeyLabel | None = None
    """The key that posted it. It is null without keys, and for work from before 0.3.0."""
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.status in ENDED


class Progress(Answer):
    """How far a job has come."""

    epoch: int
    epochs: int
    """The most epochs that will run, unless a further round begins, which raises it. Under a `time_budget`
    it rises with `epoch`."""
    seconds: float | None = where_it_applies()
    """How much of the `time_budget` is used."""
    metric: MetricName | None = where_it_applies()
    """The metric that the `time_budget` lowers, and that the history's `blend_score` is."""


class RowCounts(Answer):
    """How many rows of the training file a job or a sweep uses, and why it leaves out the others."""

    read: int
    """The rows below the header that are not empty. It is the sum of the other counts."""
    used: int
    """The rows that are left to train and to validate on."""
    without_target: int
    without_weight: int
    """The rows whose weight is 0."""
    totals: int
    """The rows that were taken for totals or subtotals."""
    remarks: int
    """The rows that were taken for comments, footnotes or headings."""

    @property
    def summary(self) -> str:
        """Words the counts as a sentence."""
        reasons = {
            "without a target": self.without_target,
            "of weight 0": self.without_weight,
            "taken for totals": self.totals,
            "taken for comments or headings": self.remarks,
        }
        if lost := ", ".join(f"{rows:,} {reason}" for reason, rows in reasons.items() if rows):
            return f"Read {self.read:,} rows and used {self.used:,}, leaving out {lost}."
        return f"Read {self.read:,} rows and used all {self.used:,}."


class Job(Labelled, Work):
    """The training of one model."""

    spec: SpecJson
    """The spec with every field filled in. Posting it again trains the same model."""
    request: Json | None = Field(None, repr=False)
    """The request as it was posted, without what the recipe chose, but with today's name and tags. It is
    null for a job of 0.1.0."""
    rows: RowCounts | None = where_it_applies()
    """It is missing for a job of an earlier release."""
    reading: TableReading | None = Field(None, repr=False)
    """How its data set was read when it was posted. It is null for a job of an earlier release."""
    progress: Progress
    attempt: int
    """How many times a worker has taken it up."""
    checkpoint_epoch: int | None
    """The epoch that it would go on from after a crash or a pause."""
    stop_reason: AnyStopReason | None
    result: Result | None


class Validated(Noted):
    """The spec that a request resolves to, with the findings that its job would start with."""

    spec: SpecJson


class ValidatedSweep(Validated):
    """The spec of a sweep's first trial, whose `validation` all trials share, and how many there will be."""

    trials: int
    """How many trials it starts with."""
    most_trials: int
    """How many it may come to. Only a `decades` search adds any."""


class SurfaceGrid(Answer):
    """The objective over a plane through the trained weights."""

    x: list[float]
    """The first weight's values, or the distances along the first direction."""
    y: list[float]
    objective: list[list[float | None]]
    """A row for each `y`, and in it a value for each `x`."""
    centre: float | None
    """The objective at the trained weights."""
    rows: int


class Surface(Work):
    """The work of computing an error surface."""

    request: Json
    result: SurfaceGrid | None
