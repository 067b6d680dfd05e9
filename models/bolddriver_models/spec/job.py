"""The spec of one training job."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .base import NonNegative, Part, Positive, Share, from_recipe
from .callbacks import Callback
from .networks import Mlp, Network
from .optimizers import Adam, Optimizer

Task = Literal["classification", "regression"]
Loss = Literal["squared_error", "cross_entropy", "log_likelihood"]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Validation(Part):
    """Which rows judge the model. Give at most one of `fraction`, `dataset_id` and `folds`."""

    fraction: Annotated[float, Field(gt=0, lt=1)] | None = None
    """Hold out this share of the rows, at random and stratified."""
    dataset_id: str | None = None
    folds: Annotated[int, Field(ge=2, le=20)] | None = None
    """Train one network for each fold; the model is their average."""
    group_by: str | None = None
    """Keep rows that share this column's value on one side."""
    order_by: str | None = None
    """Hold out the rows that come last by this column."""
    seed: Seed | None = None
    """Draws the split; the job's `seed` when left out."""

    @model_validator(mode="after")
    def _names_one_way(self) -> Self:
        if sum(way is not None for way in (self.fraction, self.dataset_id, self.folds)) > 1:
            raise ValueError("Give only one of `fraction`, `dataset_id` and `folds`.")
        if self.dataset_id is not None and (self.group_by is not None or self.order_by is not None):
            raise ValueError(
                "`group_by` and `order_by` split one data set, so they do not go with `dataset_id`."
            )
        if self.folds and self.order_by is not None:
            raise ValueError(
                "`order_by` holds out the latest rows once. Use it with `fraction`, not `folds`."
            )
        return self


class Scaling(Part):
    inputs: Literal["robust", "standard", "none"] = from_recipe("robust")
    """`robust` uses the median and interquartile range, and clips smoothly at ±3."""
    target: Literal["standard", "none"] = from_recipe("standard")
    """For regression."""


class Augment(Part):
    """Distortions of an array column of images, drawn afresh for each row in each epoch."""

    shift: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """The largest shift along each axis, in pixels."""
    rotate: Annotated[float, Field(ge=0, le=180)] = 0.0
    """The largest rotation, in degrees."""
    elastic: Annotated[float, Field(ge=0, le=1000)] = 0.0
    """The standard deviation of a smooth random displacement, in pixels."""


class Regularization(Part):
    l2: NonNegative = 0.0
    """Adds (l2 / 2) Σ w² to the summed loss."""
    l1: NonNegative = 0.0
    """Adds l1 Σ |w| to the summed loss."""
    dropout: Share = from_recipe(0.0)
    """The share of hidden units left out of each mini-batch."""
    input_noise: NonNegative = 0.0
    """The standard deviation of Gaussian noise added to the scaled inputs in training."""
    augment: Augment | None = None
    bayesian: bool = False
    """Choose `l2` by MacKay's evidence approximation, and give predictions error bars."""

    @property
    def noise(self) -> list[str]:
        """The fields in use that make the objective differ from one step to the next."""
        return [field for field in ("dropout", "input_noise", "augment") if getattr(self, field)]


class Spec(Part):
    """What to train. Only `dataset_id` and `target` are required; a recipe fills in the rest."""

    name: Annotated[str, Field(max_length=200)] | None = None
    dataset_id: str
    target: str | Annotated[tuple[str, ...], Field(min_length=1)]
    """A column, or for regression a list of columns or an array column."""
    ignore: tuple[str, ...] = ()
    """Columns that are not inputs."""
    task: Task = from_recipe("classification")
    validation: Validation | None = from_recipe(Validation())
    """`null` trains on every row."""
    class_weights: Literal["balanced"] | dict[str, Positive] | None = None
    """How much each class's rows count in the loss; a class left out counts 1."""
    row_weights: str | None = None
    """A number column that says how much each row counts in the loss."""
    scaling: Scaling = from_recipe(Scaling())
    network: Network = from_recipe(Mlp())
    loss: Loss = from_recipe("squared_error")
    optimizer: Optimizer = from_recipe(Adam())
    regularization: Regularization = from_recipe(Regularization())
    callbacks: tuple[Callback, ...] = from_recipe(())
    """Replaces the recipe's list."""
    epochs: int = from_recipe(0, ge=0, le=2_000_000_000)
    """The most to run."""
    batch_size: Annotated[int, Field(ge=1, le=2_000_000_000)] | Literal["full"] = from_recipe("full")
    seed: Seed = 0
    subset: Annotated[float, Field(gt=0, le=1)] = 1.0
    """Train on this share of the training rows. The validation rows stay the same."""
    init_from: str | None = None
    """A model to go on from, with its weights and encoding."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """Which workers may take the job."""

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else self.target

    @property
    def folds(self) -> int:
        return (self.validation and self.validation.folds) or 1

    @property
    def members(self) -> int:
        """How many networks the model averages."""
        return self.folds * self.network.members
