"""The bodies of requests to a model, the shape of its predictions, and the answer that shows a model.

`Prediction` and its relatives describe the answer in the OpenAPI document. No such object is made for each
row, which would be slow: `web/predictions.py` writes the same fields straight from arrays.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, ConfigDict, Field, PlainValidator, model_validator
from pydantic_core import from_json

from bolddriver_answers.base import Answer, where_it_applies
from bolddriver_answers.findings import Noted
from bolddriver_answers.models import Format, Model
from bolddriver_answers.predictions import PredictionOptions, Threshold
from bolddriver_answers.results import Label
from bolddriver_store import records

from .base import RequestBody
from .datasets import FileForm
from .jobs import labelled

MOST_KEYS = 100_000
"""A row may have this many columns, which is five times the default limit of a table."""
MOST_KEPT = 20_000
"""A request may keep this many columns, which is the default limit of a table."""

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
"""Requests for predictions, which the page at `/docs` offers to try."""


def _checked_row(row: Any) -> dict[str, Any]:
    """Checks that a row is a JSON object. Pydantic's own check would copy every row, and this does not."""
    if not isinstance(row, dict):
        raise ValueError("A row is an object, with a value for each column.")
    if len(row) > MOST_KEYS:
        raise ValueError(f"A row may have {MOST_KEYS:,} columns.")
    return row


Row = Annotated[dict[str, Any], PlainValidator(_checked_row, json_schema_input_type=dict[str, Any])]


class PredictionRequest(PredictionOptions, RequestBody):
    """Asks for predictions. Give either `rows` or `dataset_id`."""

    rows: list[Row] | None = Field(None, min_length=1, fail_fast=True)
    """A value for each of the model's inputs, by column. Null is a gap, and other columns are fine."""
    dataset_id: str | None = None
    keep: list[str] = Field([], max_length=MOST_KEPT, fail_fast=True)
    """Columns to copy into each prediction, as they were written. One named like a field of the answer
    gets the prefix `kept_`."""
    like_upload: bool = Field(False, strict=True)
    """Gives a CSV answer the separator and the decimal mark of the data set's file, and an encoding that the
    same spreadsheet opens. If `Accept` names several formats, it chooses that of the file."""

    @model_validator(mode="before")
    @classmethod
    def _is_not_a_row(cls, body: Any) -> Any:
        """Refuses a row that was sent as the body itself, with one message that shows the right form.

        Pydantic would otherwise build an error for each unknown field, of which there may be a million.
        """
        if isinstance(body, dict) and len(body.keys() - cls.model_fields.keys()) > 1:
            raise ValueError('Send rows as {"rows": [{"column": value}]}, and not as the body\'s own fields.')
        return body

    @model_validator(mode="after")
    def _names_one_source(self) -> Self:
        if (self.rows is None) == (self.dataset_id is None):
            raise ValueError("Give either `rows` or `dataset_id`.")
        return self


def _listed(fields: list[Any]) -> Any:
    """Parses a lone field that holds a JSON array, since a form may have only a few fields."""
    if len(fields) == 1 and isinstance(fields[0], str) and fields[0].startswith("["):
        with suppress(ValueError):
            return from_json(fields[0])
    return fields


def _parsed(field: Any) -> Any:
    """Reads a form's field as a number, or else as JSON."""
    for read in (float, from_json) if isinstance(field, str) else ():
        with suppress(ValueError):
            return read(field)
    return field


class PredictionForm(FileForm):
    """The form that asks for predictions for a file. Its other fields are those of `PredictionRequest`."""

    keep: Annotated[list[str], BeforeValidator(_listed)] = Field([], max_length=MOST_KEPT, fail_fast=True)
    """Columns to copy into each prediction: one in each field of this name, or all in one as a JSON array."""
    keep_all: bool = False
    """Whether to copy every column of the file, after any that `keep` names."""
    like_upload: bool = False
    threshold: Annotated[Threshold | None, BeforeValidator(_parsed)] = None
    """A number, or a JSON object with a number for each label."""
    interval: float | None = Field(None, gt=0, lt=1)
    explain: bool = False

    @property
    def asked(self) -> PredictionOptions:
        """What is asked of the model besides its predictions."""
        return PredictionOptions(threshold=self.threshold, interval=self.interval, explain=self.explain)


class Prediction(Answer):
    """The prediction for one row. It has the fields that apply to the model, and any columns in `keep`."""

    model_config = ConfigDict(extra="allow")

    label: Label | None = where_it_applies()
    labels: list[str] | None = where_it_applies()
    """For `multilabel`, the targets that are predicted to have their second value, such as true, 1 or yes."""
    probabilities: dict[str, float | None] | None = where_it_applies()
    value: float | list[Any] | None = where_it_applies()
    """The predicted amount, in the target's units. For a rating, the mean of the classes by their
    probabilities."""
    std: float | list[Any] | None = where_it_applies()
    """The standard deviation of a Bayesian model's prediction."""
    lower: float | list[Any] | None = where_it_applies()
    upper: float | list[Any] | None = where_it_applies()
    """`lower` and `upper` bound the `interval` that was asked for."""
    base: float | list[Any] | None = where_it_applies()
    """With `explain`: the mean over the training rows of `value`, or else of this label's probability. For
    `multilabel` it has one for each of the `value_names`."""
    contributions: dict[str, float | list[Any] | None] | None = where_it_applies()
    """With `explain`: each input's Shapley value. With `base` they add up to this row's prediction."""


class Predictions(Noted):
    """A model's predictions for all the rows of a request."""

    model_id: str
    """The model that answered."""
    predictions: Sequence[Prediction]
    """One prediction for each row, in the rows' order."""
    value_names: list[str] | None = where_it_applies()
    """With several targets, the name of each element of the lists, such as `value`, `base` and `actual`."""


class HeldOutPrediction(Prediction):
    """The prediction for one validation row, by networks that had not learned from it."""

    row: int
    """The row's position from 0 in the training data set, or in the validation data set if there was one."""
    fold: int
    actual: Label | list[Any]
    """For `multilabel`, it has 1 or 0 for each label. A gap in one of several targets is null."""


class HeldOutPredictions(Predictions):
    """The predictions that a model has kept for its validation rows."""

    predictions: Sequence[HeldOutPrediction]
    """One prediction for each row, in the rows' order."""


class DriftRequest(RequestBody):
    """Names the data set to compare with a model's training rows. It needs the inputs, but not the target."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset_id": "ds_…"}]})

    dataset_id: str


class EvaluationRequest(DriftRequest):
    """Names the data set to score a model on. It needs the model's inputs and its target."""

    by: str | None = None
    """Any column of the data set. The answer then has `segments`, for each of its categories or ranges."""
    threshold: Threshold | None = None
    """Labels the rows as in a prediction, for the accuracy, the confusion matrix and the like."""


def show_model(model: records.ListedModel) -> Model:
    """Builds the answer for a model.

    A download that has not been made yet is shown with 0 bytes. An input's decimal comma is known only from
    the training table's description, which the records of a list come without.
    """
    downloads = {format: model.sizes.get(format, 0) for format in get_args(Format)}
    notations = model.description.notations if isinstance(model, records.Model) else {}
    marks = {column: "," for column, notation in notations.items() if notation.decimal == ","}
    inputs = [each.model_copy(update={"decimal": marks.get(each.column)}) for each in model.card.inputs]
    spec = model.card.spec.model_dump(mode="json")
    return Model.model_validate(
        dict(model)
        | dict(model.card)
        | labelled({"card": {"spec": spec}})
        | {
            "inputs": inputs,
            "spec": spec,
            "downloads": downloads,
        }
    )
