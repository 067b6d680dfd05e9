"""What a person posts to start a sweep, which is a hyperparameter search.

A sweep has a `base` request, as for a job, and a `search` that names the fields to vary by their dotted
paths. Each set of values is a *trial*. All trials are scored on the same validation rows, and the best one
becomes the sweep's model. The four types of search differ in how they choose the trials: `Grid`, `Random`,
`Decades` and `Capacity`. This file holds only their settings, and `search/` carries them out.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from ..core.settings import FailsFast, Portion, Positive, Seed, Settings
from .job import Name, Tags
from .request import JobRequest, WebhookUrl

Choices = Annotated[FailsFast[list[JsonValue]], Field(min_length=1, max_length=10_000)]


class Range(Settings):
    """An interval from which a random search draws a number."""

    min: Annotated[float, Field(ge=-1e12, le=1e12)]
    max: Annotated[float, Field(ge=-1e12, le=1e12)]
    log: bool = False
    """Draw each power of ten equally often."""

    @model_validator(mode="after")
    def _is_ordered(self) -> Self:
        if self.min >= self.max or (self.log and self.min <= 0):
            raise ValueError("`min` must be below `max`, and above 0 for a `log` range.")
        return self


class Grid(Settings):
    """Try every combination of the listed values."""

    type: Literal["grid"] = "grid"
    space: FailsFast[dict[str, Choices]] = Field(min_length=1, max_length=50)
    """The values to try, by the field's dotted path, such as `optimizer.learning_rate`."""


class Random(Settings):
    """Try random values, drawn independently for each field."""

    type: Literal["random"] = "random"
    space: FailsFast[dict[str, Choices | Range]] = Field(min_length=1, max_length=50)
    """For each field's dotted path, a list of values or a range to draw from."""
    trials: Annotated[int, Field(ge=1)] = 32
    """How many trials are drawn."""
    seed: Seed = 0
    """The seed of the draws."""


class Decades(Settings):
    """For one field after another: find the best power of ten, then refine around it."""

    type: Literal["decades"] = "decades"
    space: FailsFast[dict[str, Positive]] = Field(min_length=1, max_length=10)
    """For each field's dotted path, the value around which the search starts."""


class Capacity(Settings):
    """Fit the error as a function of hidden units and rows, and name the smallest network that will do."""

    type: Literal["capacity"] = "capacity"
    space: FailsFast[dict[Literal["network.hidden", "subset"], Choices]] = Field(default={})
    """The hidden sizes and the shares of the rows to try, at least three of each. Both have defaults."""
    tolerance: Portion = 0.03
    """A size will do if its error exceeds the best one by at most this share."""


class SweepRequest(Settings):
    """A job's spec, and the settings to vary in it."""

    name: Name | None = None
    """A label for the sweep and its model. When left out, it is that of `base`."""
    tags: Tags = {}  # noqa: RUF012
    """Texts by key, by which the sweep and its model can be found. They join those of `base`."""
    base: JobRequest
    search: Annotated[Grid | Random | Decades | Capacity, Field(discriminator="type")]
    subset: Portion = 1.0
    """Trials train on this share of the training rows, and the winner then on all."""
    repeats: Annotated[int, Field(ge=1, le=100)] = 1
    """A trial's score is the mean over this many seeds, counted up from its own."""
    halving: bool = False
    """Drop the worse two thirds of each group of trials, after a ninth and a third of the epochs."""
    webhook_url: WebhookUrl | None = None
    """This URL is called when the sweep ends."""
