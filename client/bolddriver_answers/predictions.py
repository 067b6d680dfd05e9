"""The options of a prediction, and the names of its columns, which the CSV answer and the client's frames
share.
"""

from collections.abc import Container, Mapping, Sequence
from enum import StrEnum
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter, WrapValidator

from .base import Answer, Json

Cells = TypeVar("Cells")

Probability = Annotated[float, Field(ge=0, le=1, strict=True)]
_ONE_THRESHOLD = TypeAdapter[float](Probability)
_THRESHOLD_BY_LABEL = TypeAdapter(dict[str, Probability])


def _checked_threshold(given: Any) -> float | dict[str, float]:
    """Checks only the form that was given. A union would report a fault once for each of its forms."""
    if isinstance(given, dict):
        return _THRESHOLD_BY_LABEL.validate_python(given)
    return _ONE_THRESHOLD.validate_python(given)


Threshold = Annotated[
    Probability | dict[str, Probability], WrapValidator(lambda given, _: _checked_threshold(given))
]

FIELDS_OF_EACH_VALUE = ("value", "std", "lower", "upper", "actual")
"""With several targets, each of these fields is a list, and so becomes several columns."""


class MediaType(StrEnum):
    """The formats in which predictions can be asked for, by the header `Accept`."""

    JSON = "application/json"
    CSV = "text/csv"
    TSV = "text/tab-separated-values"
    PARQUET = "application/vnd.apache.parquet"
    XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
    ARROW_FILE = "application/vnd.apache.arrow.file"
    ARROW_STREAM = "application/vnd.apache.arrow.stream"


class PredictionOptions(Answer):
    """What a prediction can be asked for besides its rows."""

    threshold: Threshold | None = None
    """For two classes: the second is the `label` if its probability is at least this. For `multilabel`: a row
    has each label whose probability is at least this, and each label may have its own, by name."""
    interval: float | None = Field(default=None, gt=0, lt=1, strict=True)
    """For a regression: the share of the targets, such as 0.9, that `lower` and `upper` are to enclose."""
    explain: bool = Field(default=False, strict=True)
    """Adds `base` and each input's part in the prediction, `contributions`. For a few rows."""


def probability_column(class_key: str) -> str:
    """Names the column for one key of a prediction's `probabilities`."""
    return f"probability_{class_key}"


def label_column(name: str) -> str:
    """Names the column that tells whether this name is among a prediction's `labels`."""
    return f"label_{name}"


def value_column(field: str, value_name: str) -> str:
    """Names the column for one target's value of a field that is a list."""
    return f"{field}_{value_name}"


def kept_beside(kept: Mapping[str, Cells], answer: Container[str]) -> dict[str, Cells]:
    """Renames any kept column that would hide a column of the answer, as one called `label` would."""
    renamed: dict[str, Cells] = {}
    for name, values in kept.items():
        free = name
        while free in answer or (free != name and (free in kept or free in renamed)):
            free = f"kept_{free}"
        renamed[free] = values
    return renamed


def explanation_columns(predictions: Sequence[Json], value_names: Sequence[str]) -> dict[str, list[Any]]:
    """Spreads the `base` and the `contributions` of explained predictions over columns."""
    columns = {"base": [each["base"] for each in predictions]}
    for name in predictions[0]["contributions"]:
        columns[f"contribution_{name}"] = [each["contributions"][name] for each in predictions]
    if not value_names:
        return columns
    by_value: dict[str, list[Any]] = {}
    for field, lists in columns.items():
        for place, value_name in enumerate(value_names):
            name = value_column(field, value_name)
            while name in by_value:  # As for the inputs `a` and `a_b`, and the targets `b_c` and `c`.
                name += "_"
            by_value[name] = [each[place] for each in lists]
    return by_value
