"""The answers about sweeps. A sweep trains many variants of a spec, its trials, and keeps the best."""

from typing import Literal

from pydantic import Field

from .base import Answer, Json, where_it_applies
from .datasets import TableReading
from .results import MetricName
from .stored import Labelled
from .work import AnyErrorCode, AnyStopReason, RowCounts, SpecJson, Work


class Trial(Answer):
    """One variant of the spec, with the values in `params`."""

    number: int
    params: Json
    status: Literal["queued", "running", "succeeded", "failed", "pruned", "stopped", "cancelled"]
    score: float | None
    """The validation error, as a job would report it. A pruned or stopped trial's is from when its training
    ended.
    """
    weighted_score: float | None = where_it_applies()
    """With `class_weights`, the error when the rows count by those too. The trials are then ranked by it."""
    metric: MetricName
    """What the score is: the metric that matches the loss, or the RMSE where trials differ in that. With
    several targets it is the `scaled_error`."""
    error: AnyErrorCode | None
    spec: SpecJson
    """The whole spec, which can be posted as a job."""


class Best(Answer):
    """The trial that won."""

    number: int
    params: Json
    score: float
    metric: MetricName | None = where_it_applies()
    """What the score is, as for a trial. It is missing for a sweep of an earlier release."""
    spec: SpecJson
    """The spec that the sweep's model was trained by."""
    unfinished: bool | None = where_it_applies()
    """It is true if the sweep was stopped before any trial had finished, so that a stopped one was kept."""


class CapacityFit(Answer):
    """A polynomial fit of the error to the counts of hidden units N and of rows p: Σ γ_ij / (p^i N^j)."""

    hidden_units: int
    """The smallest size within the tolerance of the best."""
    rows: int
    error: float
    """The fitted error for that size and those rows."""
    error_with_twice_the_rows: float
    coefficients: dict[str, float]
    """Each γ_ij, under the key `ij`."""
    r2: float
    """How much of the trials' spread the fit explains."""
    rmse: float


class SweepProgress(Answer):
    trials_done: int
    """How many trials have ended in any way. Those that were stopped early or that failed count too."""
    trials: int
    """How many trials are planned so far. A `decades` search plans more as it learns."""


class Sweep(Labelled, Work):
    """A search over variants of a spec. Its timings are summed over all its trials, on however
    many workers.
    """

    request: Json = Field(repr=False)
    """The request as it was posted."""
    rows: RowCounts | None = where_it_applies()
    """It is missing for a sweep of an earlier release."""
    reading: TableReading | None = Field(None, repr=False)
    """How its data set was read when it was posted. It is null for a sweep of an earlier release."""
    progress: SweepProgress
    best: Best | None
    capacity: CapacityFit | None
    stop_reason: AnyStopReason | None = None
    """It is `stopped` if the sweep was asked to stop before it had run its course."""
