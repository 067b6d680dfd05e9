"""The networks' settings, and what follows from each for the layers and the inputs."""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field, model_validator

from ..core.partial import FromRecipe
from ..core.settings import FailsFast, Positive, Settings
from ..methods.losses.base import Output

Activation = Literal[
    "tanh", "sigmoid", "relu", "softsign", "linear", "silu", "gelu", "elu", "selu", "softplus"
]
Init = Literal["scaled", "standard_normal", "glorot", "he", "uniform"]
LargeCategories = Literal["means", "vectors"]
Screening = Literal["auto", "always", "never"]
Units = Annotated[int, Field(ge=1, le=65_536)]
Hidden = Annotated[FailsFast[tuple[Units, ...]], Field(max_length=100)]


class Coding(NamedTuple):
    """How richly columns are coded."""

    one_hot: int = 100
    """How many of a column's commonest categories get an input of their own."""
    large_categories: LargeCategories | None = None
    """What a column with more gets besides."""
    bins: int = 0
    frequent_values: int = 0


class NetworkSettings(Settings):
    output: FromRecipe[Output]
    init: Init = "scaled"
    init_scale: Positive | None = None
    """With `uniform`, weights start within ± this (0.1 when left out)."""
    members: FromRecipe[Annotated[int, Field(ge=1, le=1024)]]
    """Networks that start from different weights on each fold; the model is their average."""

    rescaled: ClassVar[bool] = False
    """Whether the optimizer sees the weights in other coordinates. See `Architecture`."""

    @model_validator(mode="before")
    @classmethod
    def _uniform_and_its_scale_imply_each_other(cls, fields: dict[str, Any]) -> dict[str, Any]:
        if fields.get("init_scale"):
            return {"init": "uniform"} | fields
        return fields | {"init_scale": 0.1} if fields.get("init") == "uniform" else fields

    @property
    def coding(self) -> Coding:
        return Coding()


class Mlp(NetworkSettings):
    """The textbook network."""

    type: Literal["mlp"] = "mlp"
    hidden: FromRecipe[Hidden]
    """Units in each hidden layer; none makes a linear model."""
    activation: Activation = "relu"
    shortcuts: bool = False
    """Connect each layer, the inputs included, to every later layer."""

    screening: ClassVar[Screening] = "never"


class Tabular(NetworkSettings):
    """The strongest recipe for tables: richly coded inputs, each with a learned scale."""

    type: Literal["tabular"] = "tabular"
    hidden: FromRecipe[Hidden]
    activation: Activation = "relu"
    bins: FromRecipe[Annotated[int, Field(ge=0, le=256)]]
    """The most quantile bins in a number's piecewise-linear code."""
    frequent_values: FromRecipe[Annotated[int, Field(ge=0, le=256)]]
    """The most values of a number column that get an input of their own."""
    large_categories: LargeCategories = "means"
    """What stands for a category of over 48 values: its target means, or a learned vector for each value."""
    screening: Screening = "never"
    """Whether to do without columns that show no bearing on the target. The recipe sets `auto`, which tries
    both ways if most columns look useless, and lets the validation rows decide."""

    shortcuts: ClassVar[bool] = False
    rescaled = True

    @property
    def coding(self) -> Coding:
        return Coding(
            one_hot=48,
            large_categories=self.large_categories,
            bins=self.bins,
            frequent_values=self.frequent_values,
        )


class Cascade(NetworkSettings):
    """Cascade correlation: hidden units are added one at a time, each fed by all before it."""

    type: Literal["cascade"] = "cascade"
    activation: Activation = "tanh"
    max_units: Annotated[int, Field(ge=1, le=100)] = 30
    candidates: Annotated[int, Field(ge=1, le=256)] = 8
    """How many units compete for each place."""

    shortcuts: ClassVar[bool] = True
    screening: ClassVar[Screening] = "never"

    @property
    def hidden(self) -> tuple[int, ...]:
        """When it is fully grown."""
        return (1,) * self.max_units


AnyNetwork = Mlp | Tabular | Cascade
NETWORKS: dict[str, type[AnyNetwork]] = {"mlp": Mlp, "tabular": Tabular, "cascade": Cascade}
