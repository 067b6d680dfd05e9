"""A sweep and its trials."""

from typing import Literal

from pydantic import Field

from .base import Answer, Json
from .results import MetricName
from .work import AnyErrorCode, AnyStopReason, SpecJson, Work


class Trial(Answer):
    number: int
    params: Json
    status: Literal["queued", "running", "succeeded", "failed", "pruned", "stopped", "cancelled"]
    score: float | None
    """Weighted as the rows are. A pruned or stopped trial's is from when its training ended."""
    metric: MetricName
    """What the score is: the metric that matches the loss, or the RMSE where trials differ in that."""
    error: AnyErrorCode | None
    spec: SpecJson
    """It can be posted as a job."""


class Best(Answer):
    number: int
    params: Json
    score: float
    spec: SpecJson
    """What the sweep's model is trained by."""


class CapacityFit(Answer):
    hidden_units: int
    """The smallest size within the tolerance of the best."""
    rows: int
    error: float
    """Fitted, for that size and those rows."""
    error_with_twice_the_rows: float
    coefficients: dict[str, float]
    """γ_ij, under the key `ij`."""
    r2: float
    """How much of the trials' spread the fit explains."""
    rmse: float


class SweepProgress(Answer):
    trials_done: int
    trials: int
    """Planned so far. `decades` plans more as it learns."""


class Sweep(Work):
    """Its timings are summed over all its trials, on however many workers."""

    name: str | None
    request: Json = Field(repr=False)
    """As it was posted."""
    progress: SweepProgress
    best: Best | None
    capacity: CapacityFit | None
    stop_reason: AnyStopReason | None = None
    """`stopped` if it was asked to stop before it had run its course."""
