"""What training reports: its history, its metrics, and the description of its model."""

from pydantic import Field

from ..core.outcomes import StopReason
from ..core.settings import Report, where_it_applies
from ..data.columns.base import Input
from ..data.targets import Label
from ..spec.job import Spec, Task


class Epoch(Report):
    """One epoch. Losses are means over rows, without the penalty; one that is not finite is null."""

    epoch: int
    train_loss: float | None
    validation_loss: float | None = None
    validation_accuracy: float | None = where_it_applies()
    learning_rate: float | None = None
    gradient_norms: list[float | None]
    """The norm of the epoch's mean gradient, for each layer."""
    objective: float | None = where_it_applies()
    """The objective that the bold driver kept."""
    rejected: bool | None = where_it_applies()
    """Whether the bold driver undid this epoch."""
    seconds: float


class ClassMetrics(Report):
    label: Label
    rows: int
    precision: float | None
    recall: float | None


class Metrics(Report):
    rows: int
    accuracy: float | None = where_it_applies()
    log_loss: float | None = where_it_applies()
    roc_auc: float | None = where_it_applies()
    """With more than two classes, the mean over classes of each against the rest."""
    confusion_matrix: list[list[int]] | None = where_it_applies()
    """A row for each true class and a column for each predicted one, in the order of `classes`."""
    per_class: list[ClassMetrics] | None = where_it_applies()
    rmse: float | None = where_it_applies()
    mae: float | None = where_it_applies()
    r2: float | None = where_it_applies()
    baseline: dict[str, float] = Field(default={})
    """The scores of always guessing the training rows' mean, or their commonest class and its shares."""
    notes: list[str] = Field(default=[], exclude_if=lambda notes: not notes)


class SplitMetrics(Report):
    train: Metrics
    validation: Metrics | None
    """With folds, each row is judged by the network that did not train on it."""


class Importance(Report):
    column: str
    importance: float
    """How much the log loss or RMSE rises when the column is shuffled."""


class Result(Report):
    epochs_run: int
    best_epoch: int
    """The epoch whose weights the model holds."""
    metrics: SplitMetrics
    importance: list[Importance]
    hidden_units: int | None = where_it_applies()
    l2: float | None = where_it_applies()
    """The penalty that the evidence chose."""
    gamma: float | None = where_it_applies()
    """The number of weights that the data determine well."""


class ModelCard(Report):
    """What a person needs to know to use a model."""

    task: Task
    inputs: list[Input]
    classes: list[Label] | None
    metrics: SplitMetrics
    importance: list[Importance]
    weight_count: int
    """Weights and biases in one network."""
    spec: Spec
    versions: dict[str, str]


class JobReport(Report):
    card: ModelCard
    result: Result
    stop_reason: StopReason
    notes: list[str]


class Trained(JobReport):
    """All that a finished job leaves behind."""

    files: dict[str, bytes]
    """The downloads by format, and the files that only `StoredModel` reads."""
