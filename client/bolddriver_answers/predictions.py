"""What a prediction can be asked for, and what its columns are called in CSV and in the client's frames."""

from pydantic import Field

from .base import Answer

FIELDS_OF_EACH_VALUE = ("value", "std", "lower", "upper", "actual")
"""With several targets each of these is a list."""


class PredictionOptions(Answer):
    threshold: float | None = Field(default=None, ge=0, le=1, strict=True)
    """For two classes: the probability of the second from which that is the `label`."""
    interval: float | None = Field(default=None, gt=0, lt=1, strict=True)
    """For a regression: the share of the targets, such as 0.9, that `lower` and `upper` are to enclose."""


def probability_column(class_key: str) -> str:
    """For a key of a prediction's `probabilities`."""
    return f"probability_{class_key}"


def value_column(field: str, value_name: str) -> str:
    """For one place of a field that is a list."""
    return f"{field}_{value_name}"
