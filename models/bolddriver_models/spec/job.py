"""The spec of one training job, with every field filled in, and the classes of its parts.

A job trains `folds × members` networks, and its model is their average. The docstrings of the settings and
their fields are published to users; those of properties and methods are not.

The networks' settings are in `networks.py`. Those of the losses, optimizers and callbacks lie beside their
formulas in `methods/`, and are collected here from its registries. A field of type `FromRecipe` has no fixed
default: if a request leaves it out, a recipe chooses it to suit the table.
"""

from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from bolddriver_answers.models import Task
from bolddriver_answers.results import MetricName

from ..core.partial import FromRecipe
from ..core.settings import (
    FailsFast,
    NonNegative,
    Portion,
    Positive,
    Seed,
    Settings,
    Share,
    one_of,
    validated_as,
)
from ..methods.callbacks import CALLBACKS
from ..methods.callbacks.base import CallbackSettings
from ..methods.hyperparameters import Augment, Hyperparameters, Noise, Penalty
from ..methods.losses import LOSSES
from ..methods.losses.base import Loss
from ..methods.optimizers import OPTIMIZERS
from ..methods.optimizers.base import OptimizerSettings
from .durations import Duration
from .networks import AnyNetwork, Screening
from .rounds import round_lengths

C = TypeVar("C", bound=CallbackSettings)

Name = Annotated[str, Field(max_length=200)]
MOST_TAGS = 20
TagKey = Annotated[str, Field(min_length=1, max_length=50, pattern=r"^[^:\x00-\x1f]*$")]
"""A key has no colon, since a filter gives a tag as `key:text`."""
TagText = Annotated[str, Field(max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Tags = Annotated[FailsFast[dict[TagKey, TagText]], Field(max_length=MOST_TAGS)]
Columns = FailsFast[tuple[str, ...]]
LossName = Annotated[str, validated_as(Literal[tuple(LOSSES)])]
InputScaling = Literal["robust", "standard", "none"]
TargetScaling = Literal["robust", "standard", "log", "none"]
Direction = Literal["increasing", "decreasing"]
Monotone = FailsFast[dict[str, Direction]]
Epochs = Annotated[int, Field(ge=0, le=2_000_000_000)]
BatchSize = Annotated[int, Field(ge=1, le=2_000_000_000)] | Literal["full"]

HELD_OUT_SHARE = 0.2
"""The share of the rows that is held out by default: the customary 80/20 split."""
FEWEST_ROWS_TO_SPLIT = 20
"""A smaller table is split only if the request asks for it, since under four rows would be held out."""
LONGEST_BUDGET = 7 * 86_400
"""A week, in seconds."""

VARIABLE = (
    "network.hidden",
    "network.bins",
    "network.screening",
    "loss",
    "optimizer.learning_rate",
    "optimizer.kernel_rate",
    "optimizer.weight_decay",
    "regularization.dropout",
    "epochs",
    "callbacks.early_stopping.patience",
)
"""The dotted paths of the fields that the search of a `time_budget` can vary."""
Varied = FailsFast[tuple[Annotated[str, validated_as(Literal[VARIABLE])], ...]]


class Validation(Settings):
    """Which rows are held out to score the model. Give only one of `fraction`, `dataset_id` and `folds`."""

    fraction: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Hold out this share of the rows, at random and stratified."""
    dataset_id: str | None = None
    """Score on this other data set, and train on every row of the job's own."""
    folds: Annotated[int, Field(ge=2, le=20)] | None = None
    """Cross-validate with so many folds. Each trains its own networks; the model is their average."""
    group_by: str | None = None
    """Rows that share a value in this column are never split between training and validation. Unless
    `fraction` or `folds` is set, the default is any column of repeated entities that share their target."""
    order_by: str | None = None
    """Hold out the rows that come last by this column. With `folds`, that is a backtest."""
    horizon: Positive | Annotated[str, Field(max_length=80)] | None = None
    """With `order_by`, the length of the window that judges: an ISO 8601 duration such as `P28D`, or a number
    if that column holds numbers. With `folds`, so many windows follow each other up to the last row."""
    refit: bool | None = None
    """Once the model is scored, train it afresh on all rows. When left out, it is true with `order_by`."""
    seed: Seed | None = None
    """The seed of the random split. When left out, it is the job's `seed`."""

    @field_validator("horizon")
    @classmethod
    def _is_a_duration(cls, horizon: float | str | None) -> float | str | None:
        if isinstance(horizon, str):
            Duration.parse(horizon)
        return horizon

    @property
    def goes_by_copies(self) -> bool:
        """Whether rows are held out at random, so that only a row's copies must stay with it."""
        return self.dataset_id is None and self.group_by is None and self.order_by is None

    @model_validator(mode="after")
    def _names_one_way(self) -> Self:
        if sum(way is not None for way in (self.fraction, self.dataset_id, self.folds)) > 1:
            raise ValueError("Give only one of `fraction`, `dataset_id` and `folds`.")
        if self.horizon is not None and (self.fraction is not None or self.dataset_id is not None):
            raise ValueError(
                "`horizon` chooses the rows that judge, so leave out `fraction` and `dataset_id`."
            )
        if self.dataset_id is not None and (self.group_by is not None or self.order_by is not None):
            raise ValueError(
                "`group_by` and `order_by` split one data set, so they do not go with `dataset_id`."
            )
        return self


class Scaling(Settings):
    """How numbers are brought to a common scale before the network sees them."""

    inputs: FromRecipe[InputScaling]
    """`robust` uses the median and interquartile range, and clips smoothly at ±3."""
    target: FromRecipe[TargetScaling]
    """How a regression's target is scaled. `robust` is `standard` with a few huge values pulled in. With
    `log` the network learns the logarithm. Predictions are always in the target's own units."""


class Regularization(Settings):
    """Penalties and noise that keep the network from overfitting."""

    l2: NonNegative = 0.0
    """Adds (l2 / 2) Σ w² to the summed loss."""
    l1: NonNegative = 0.0
    """Adds l1 Σ |w| to the summed loss."""
    dropout: Share = 0.0
    """The share of hidden units left out of each mini-batch. The `tabular` recipe sets some."""
    input_noise: NonNegative = 0.0
    """The standard deviation of Gaussian noise added to the scaled inputs in training."""
    augment: Augment | None = None
    """Train on randomly distorted copies of a column of images."""
    bayesian: bool = False
    """Choose `l2` by MacKay's evidence approximation, and give predictions error bars."""

    @property
    def noise(self) -> list[str]:
        """The names of the fields in use that make the objective differ from one step to the next."""
        return [field for field in ("dropout", "input_noise", "augment") if getattr(self, field)]


class JobFields(Settings):
    """The fields whose defaults are fixed, and which a request and its spec therefore share."""

    name: Name | None = None
    """A label for the job and its model."""
    tags: Tags = {}  # noqa: RUF012
    """Texts by key, by which the job and its model can be found. A key has no colon."""
    dataset_id: str
    """The data set to train on."""
    target: str | Annotated[Columns, Field(min_length=1)]
    """The column to predict. A regression and `multilabel` take a list of columns, and a regression also an
    array column."""
    ignore: Columns = ()
    """Columns that are not inputs."""
    class_weights: Literal["balanced"] | FailsFast[dict[str, Positive]] | None = None
    """How much each class's rows count in the loss; a class left out counts 1."""
    row_weights: str | None = None
    """A number column that says how much each row counts, in the loss and in every score."""
    seed: Seed = 0
    """The seed of the initial weights, the order of the rows and all other chance in training."""
    subset: Portion = 1.0
    """Train on this share of the training rows. The validation rows stay the same."""
    init_from: str | None = None
    """Start from this model's weights and encoding. An alias is replaced by its model's id."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """Which workers may take the job."""
    time_budget: Annotated[float, Field(gt=0, le=LONGEST_BUDGET)] | None = None
    """Seconds to spend on the best model, from when a worker takes the job until it has succeeded."""

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else self.target


def metric_for(task: str, loss: str, target_scaling: str | None) -> MetricName:
    """Gives the metric by which models with these fields in their spec are compared."""
    if task != "regression":
        return "log_loss"
    metric = LOSSES[loss].metric
    return "log_rmse" if metric == "rmse" and target_scaling == "log" else metric


class Spec(JobFields):
    """A job with every field filled in. `JobRequest` describes the fields.

    Posting it again trains the same model, unless it has a `time_budget`, whose search depends on the clock.
    """

    inputs: Columns
    task: Task
    validation: Validation | None
    scaling: Scaling
    network: Annotated[AnyNetwork, Field(discriminator="type")]
    loss: LossName
    optimizer: Annotated[OptimizerSettings, validated_as(one_of(OPTIMIZERS.values()))]
    regularization: Regularization
    callbacks: tuple[Annotated[CallbackSettings, validated_as(one_of(CALLBACKS.values()))], ...]
    epochs: Epochs
    first_epochs: Epochs = 0
    adapt_weight_decay: bool = False
    batch_size: BatchSize
    calibrate: bool
    trend: bool = False
    vary: Varied | None = None
    lookup: bool = False
    monotone: Monotone = {}  # noqa: RUF012

    @property
    def columns(self) -> list[str]:
        """The names of all columns that training reads, each once."""
        split_by = (self.validation.group_by, self.validation.order_by) if self.validation else ()
        names = dict.fromkeys((*self.inputs, *self.targets, self.row_weights, *split_by))
        return [name for name in names if name is not None]

    @property
    def folds(self) -> int:
        """The number of folds, which is 1 without cross-validation."""
        return count_folds(self.validation)

    @property
    def round_lengths(self) -> list[int]:
        """The epochs of each round that the job may train. Most jobs end after the first."""
        return round_lengths(self.first_epochs, self.epochs)

    @property
    def is_ordered(self) -> bool:
        """Whether the validation rows are the latest ones, and not a random sample."""
        return self.validation is not None and self.validation.order_by is not None

    @property
    def looked_up_column(self) -> str | None:
        """The input that holds the ids which the model looks up, and which its networks do not get."""
        group_by = self.validation.group_by if self.validation else None
        return group_by if self.lookup and group_by in self.inputs else None

    @property
    def refits(self) -> bool:
        """Whether the model is trained again on all rows once it has been scored."""
        return bool(self.validation and self.validation.refit)

    @property
    def network_count(self) -> int:
        """How many networks the model averages."""
        return self.folds * self.network.members

    @property
    def dtype(self) -> str:
        """The precision of training. Methods that use the curvature lose too many digits in float32."""
        return "float64" if self.optimizer.curvature or self.regularization.bayesian else "float32"

    @property
    def metric(self) -> MetricName:
        """The metric by which models are compared: log loss for classes and labels, or the loss's own."""
        return metric_for(self.task, self.loss, self.scaling.target)

    def callback(self, kind: type[C]) -> C | None:
        """Returns the job's callback of this class, if it has one."""
        return next((each for each in self.callbacks if isinstance(each, kind)), None)

    def with_screening(self, screening: Screening) -> Self:
        """Returns a copy of the spec with this `network.screening`."""
        return self.model_copy(update={"network": self.network.model_copy(update={"screening": screening})})

    def build_loss(self) -> Loss:
        """Makes the loss that the engine trains with, which also applies the output's activation."""
        return LOSSES[self.loss](self.network.output, several_targets=len(self.targets) > 1)

    def build_hyperparameters(self) -> Hyperparameters:
        """Turns the settings into the objects that the engine trains with."""
        regularization = self.regularization

        return Hyperparameters(
            optimizer=self.optimizer.build(),
            learning_rate=self.optimizer.rate,
            # A callback that acts outside the training loop, such as `time_limit`, builds nothing.
            callbacks=tuple(built for each in self.callbacks if (built := each.build())),
            penalty=Penalty(regularization.l2, regularization.l1),
            noise=Noise(regularization.dropout, regularization.input_noise, regularization.augment),
        )


def count_folds(validation: Validation | None) -> int:
    """Returns the number of folds, which is 1 for a single split and for no validation at all."""
    return validation.folds if validation and validation.folds else 1
