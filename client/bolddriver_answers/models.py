"""A trained model."""

from typing import Literal

from .base import Answer, where_it_applies
from .datasets import ColumnType
from .results import Importance, Label, SplitMetrics
from .stored import Stored
from .work import SpecJson

Task = Literal["classification", "regression"]
Format = Literal["keras", "onnx", "npz", "saved_model", "mlflow"]


class Input(Answer):
    column: str
    name: str
    """The input's name in the downloads."""
    type: ColumnType
    shape: list[int] | None = where_it_applies()
    words: dict[str, float] | None = where_it_applies()
    """For each word that recurs among its numbers, the number that the downloads take in its place."""


class DescribedInput(Input):
    """An input, with what a form needs to ask for it."""

    categories: list[str] | None = where_it_applies()
    """The commonest values of a category, as the model compares them: most often in lower case."""
    decimal: Literal[","] | None = where_it_applies()
    """Given if numbers that are sent as text are read with a decimal comma. Lists leave it out."""


class ModelFacts(Answer):
    """What a person needs to know to use a model."""

    task: Task
    inputs: list[DescribedInput]
    classes: list[Label] | None
    metrics: SplitMetrics
    importance: list[Importance]
    weight_count: int
    """Weights and biases in one network."""
    versions: dict[str, str]


class Model(ModelFacts, Stored):
    name: str | None
    job_id: str
    """The job or sweep that made it, which may since have been deleted."""
    spec: SpecJson
    downloads: dict[str, int]
    """The bytes of each format: 0 until it is first asked for, which makes it."""
