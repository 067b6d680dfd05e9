"""The answers about trained models."""

from typing import Literal

from .base import Answer, where_it_applies
from .datasets import ColumnType
from .results import Importance, Label, SplitMetrics
from .stored import Labelled, Stored
from .work import SpecJson

Task = Literal["classification", "regression", "multilabel"]
Format = Literal["keras", "onnx", "npz", "saved_model", "mlflow"]
Download = Literal[Format, "report", "bundle"]
"""What can be downloaded: the model in some format, a file about it, or all of it for another server."""


class Input(Answer):
    """A column that a model needs in order to predict."""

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
    """It is set if numbers that are sent as text are read with a decimal comma. Lists of models leave it out.
    """


class TrainingFile(Answer):
    """The uploaded file that a model was trained or validated on."""

    name: str
    size: int
    rows: int
    sha256: str
    """The checksum of the file as it was uploaded, as `sha256sum` prints it."""


class ModelFacts(Answer):
    """What a person needs to know to use a model."""

    task: Task
    inputs: list[DescribedInput]
    classes: list[Label] | None
    labels: dict[str, list[Label]] | None = where_it_applies()
    """For `multilabel`, each target's two values. A row has the label if it has the second."""
    metrics: SplitMetrics
    importance: list[Importance]
    weight_count: int
    """How many weights and biases one of its networks has."""
    versions: dict[str, str]
    training_file: TrainingFile | None = where_it_applies()
    """Models from before 0.3.0 have no record of it."""
    validation_file: TrainingFile | None = where_it_applies()
    """It is set if the model was validated on another data set."""
    rows_erased: bool = False
    """Whether what it kept of its training rows has been erased. It then predicts as before, but has no
    reasons, effects or held-out predictions."""


class Model(ModelFacts, Labelled, Stored):
    """A trained model, which outlives its job and its data set."""

    job_id: str
    """The job or sweep that made it, which may have been deleted, or be on another server."""
    spec: SpecJson
    downloads: dict[str, int]
    """The size in bytes of each format. It is 0 until that file is first asked for, and so made."""
