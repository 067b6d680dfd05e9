"""What the service answers with. A field that a newer server adds is kept, as an attribute too."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Json = dict[str, Any]
Label = bool | int | float | str
Status = Literal["queued", "running", "pausing", "paused", "cancelling", "succeeded", "failed", "cancelled"]
Format = Literal["keras", "onnx", "npz", "saved_model"]
ColumnType = Literal["number", "category", "date", "text", "array"]


class Answer(BaseModel):
    # Building the validators on first use keeps the import quick.
    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)

    def to_dict(self) -> Json:
        """The JSON that the service sent."""
        return self.model_dump(mode="json", exclude_unset=True)


class Stored(Answer):
    id: str
    notes: list[str] = []
    created_at: datetime
    abridged: bool = False


class Column(Answer):
    name: str
    type: ColumnType
    missing: int
    distinct: int
    shape: list[int] | None = None


class Dataset(Stored):
    name: str
    rows: int
    columns: list[Column] = Field(repr=False)


class Metrics(Answer):
    rows: int
    accuracy: float | None = None
    log_loss: float | None = None
    roc_auc: float | None = None
    confusion_matrix: list[list[int]] | None = None
    rmse: float | None = None
    mae: float | None = None
    r2: float | None = None
    baseline: dict[str, float | None] = {}
    notes: list[str] = []


class SplitMetrics(Answer):
    train: Metrics
    validation: Metrics | None


class Importance(Answer):
    column: str
    importance: float | None


class Result(Answer):
    epochs_run: int
    best_epoch: int
    metrics: SplitMetrics
    importance: list[Importance] = []
    hidden_units: int | None = None


class Failure(Answer):
    code: str
    detail: str


class Work(Stored):
    """What a worker does: a job, a sweep or an error surface."""

    status: Status
    phase: str | None = None
    error: Failure | None = None
    model_id: str | None = None
    timings: dict[str, float | None] = Field({}, repr=False)
    device: str | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def ended(self) -> bool:
        return self.status in ("succeeded", "failed", "cancelled")


class Progress(Answer):
    epoch: int
    epochs: int


class Job(Work):
    spec: Json = Field(repr=False)
    progress: Progress
    attempt: int
    stop_reason: str | None
    result: Result | None


class Epoch(Answer):
    epoch: int
    train_loss: float | None
    validation_loss: float | None = None
    validation_accuracy: float | None = None
    learning_rate: float | None = None
    gradient_norms: list[float | None]
    objective: float | None = None
    rejected: bool | None = None
    seconds: float


class Validated(Answer):
    spec: Json
    notes: list[str]


class Input(Answer):
    column: str
    name: str
    type: ColumnType


class Model(Stored):
    name: str | None
    job_id: str | None
    task: Literal["classification", "regression"]
    inputs: list[Input]
    classes: list[Label] | None
    metrics: SplitMetrics
    importance: list[Importance]
    spec: Json = Field(repr=False)
    downloads: dict[str, int]


class Grid(Answer):
    x: list[float]
    y: list[float]
    objective: list[list[float | None]]
    centre: float | None


class Surface(Work):
    result: Grid | None


class Best(Answer):
    number: int
    params: Json
    score: float
    spec: Json = Field(repr=False)


class SweepProgress(Answer):
    trials_done: int
    trials: int


class Sweep(Work):
    name: str | None
    request: Json = Field(repr=False)
    progress: SweepProgress
    best: Best | None


class Trial(Answer):
    number: int
    params: Json
    status: Literal["queued", "running", "succeeded", "failed", "pruned", "cancelled"]
    score: float | None
    error: str | None
    spec: Json = Field(repr=False)
