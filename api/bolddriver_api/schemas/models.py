from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import ConfigDict, Field, model_validator

from bolddriver_models.core.settings import where_it_applies
from bolddriver_models.data.targets import Label
from bolddriver_models.model.reports import ModelCard
from bolddriver_store import records

from .base import Answer, Request

Format = Literal["keras", "onnx", "npz", "saved_model"]

PENGUIN = {
    "island": "Biscoe",
    "bill_length_mm": 46.1,
    "bill_depth_mm": 13.2,
    "flipper_length_mm": 211,
    "body_mass_g": 4500,
    "sex": "female",
    "year": 2007,
}
PREDICTION_EXAMPLES: dict[str, Any] = {
    "rows": {"summary": "One row", "value": {"rows": [PENGUIN]}},
    "dataset": {"summary": "A whole data set", "value": {"dataset_id": "ds_…", "keep": ["species"]}},
}


class Model(ModelCard):
    id: str
    name: str | None
    job_id: str
    """The job or sweep that made it, which may since have been deleted."""
    downloads: dict[Format, int]
    """The bytes of each format."""
    notes: list[str]
    created_at: datetime
    abridged: bool = False
    """In a list, whether its longest arrays were emptied. Get it by its id to see them."""


class PredictionRequest(Request):
    """Give either `rows` or `dataset_id`."""

    rows: list[dict[str, Any]] | None = Field(None, min_length=1, fail_fast=True)
    """A value for each of the model's inputs, by column. Null is a gap, and other columns are fine."""
    dataset_id: str | None = None
    keep: list[str] = Field([], max_length=100, fail_fast=True)
    """Columns to copy into each prediction. One named like a field of the answer gets the prefix `kept_`."""

    @model_validator(mode="before")
    @classmethod
    def _is_not_a_row(cls, body: Any) -> Any:
        """It also spares making an error for each of a million unknown fields."""
        if isinstance(body, dict) and len(body) > len(cls.model_fields) + 1:
            raise ValueError('Send rows as {"rows": [{"column": value}]}, with no other field but `keep`.')
        return body

    @model_validator(mode="after")
    def _names_one_source(self) -> Self:
        if (self.rows is None) == (self.dataset_id is None):
            raise ValueError("Give either `rows` or `dataset_id`.")
        return self


class Prediction(Answer):
    model_config = ConfigDict(extra="allow")

    label: Label | None = where_it_applies()
    probabilities: dict[str, float | None] | None = where_it_applies()
    value: float | list[Any] | None = where_it_applies()
    """In the target's units."""
    std: float | list[Any] | None = where_it_applies()
    """A Bayesian model's error bar."""


class Predictions(Answer):
    predictions: list[Prediction]
    """In row order."""
    notes: list[str]


class EvaluationRequest(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset_id": "ds_…"}]})

    dataset_id: str


def show_model(model: records.ListedModel) -> Model:
    downloads = {format: model.sizes[format] for format in get_args(Format) if format in model.sizes}
    return Model.model_validate(
        dict(model) | dict(model.card) | {"name": model.card.spec.name, "downloads": downloads}
    )
