"""What workers do: jobs, sweeps and error surfaces."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from .base import Answer, Json, where_it_applies
from .findings import Noted
from .outcomes import ErrorCode, StopReason
from .results import Result
from .stored import Stored

Status = Literal["queued", "running", "pausing", "paused", "cancelling", "succeeded", "failed", "cancelled"]
Phase = Literal["prepare", "compile", "train", "export", "waiting_for_storage"]
ENDED: tuple[Status, ...] = ("succeeded", "failed", "cancelled")

SpecJson = Annotated[Json, Field(repr=False)]
# A newer service may know more of them.
AnyErrorCode = Annotated[ErrorCode | str, Field(union_mode="left_to_right")]
AnyStopReason = Annotated[StopReason | str, Field(union_mode="left_to_right")]


class Error(Answer):
    code: AnyErrorCode
    detail: str


class Work(Stored):
    status: Status
    phase: Phase | None
    stopping: bool = False
    """It was asked to stop, and has not ended yet. Making its model takes a worker, so it may be `queued`."""
    error: Error | None
    model_id: str | None
    """Null again once the model is deleted."""
    timings: dict[str, float] = Field(repr=False)
    """Seconds `queued` until it first started, and in `prepare`, `compile`, `train` and `export` in all."""
    device: str | None
    """Where it last ran."""
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def ended(self) -> bool:
        return self.status in ENDED


class Progress(Answer):
    epoch: int
    epochs: int
    """The most that will run. A `time_budget` has no such limit, so there it rises with `epoch`."""
    seconds: float | None = where_it_applies()
    """How much of the `time_budget` is used."""


class Job(Work):
    spec: SpecJson
    """With every field filled in. Posting it again trains the same model."""
    request: Json | None = Field(None, repr=False)
    """As it was posted, without what the recipe chose. Null for a job of 0.1.0."""
    progress: Progress
    attempt: int
    """How many times a worker has taken it up."""
    checkpoint_epoch: int | None
    """Where it would go on from after a crash or a pause."""
    stop_reason: AnyStopReason | None
    result: Result | None


class Validated(Noted):
    spec: SpecJson


class SurfaceGrid(Answer):
    x: list[float]
    """The first weight's values, or the distances along the first direction."""
    y: list[float]
    objective: list[list[float | None]]
    """A row for each `y`, and in it a value for each `x`."""
    centre: float | None
    """The objective at the trained weights."""
    rows: int


class Surface(Work):
    request: Json
    result: SurfaceGrid | None
