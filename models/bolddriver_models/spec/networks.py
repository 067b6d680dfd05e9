"""The settings of the three types of network, which `network.type` chooses among.

Other code treats the three alike. So where a type lacks a field that another has, such as `shortcuts`, it has
a class constant or a property of that name, which a request cannot set. A field of type `FromRecipe` has no
fixed default: if a request leaves it out, a recipe chooses it to suit the table.
"""

from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import Field, model_validator

from ..core.partial import FromRecipe
from ..core.settings import FailsFast, Positive, Settings
from ..methods.losses.base import Output

Activation = Literal[
    "tanh", "sigmoid", "relu", "softsign", "linear", "silu", "gelu", "elu", "selu", "softplus"
]
Init = Literal["scaled", "small_first", "standard_normal", "glorot", "he", "uniform"]
LargeCategories = Literal["means", "vectors"]
Screening = Literal["auto", "always", "never"]
Units = Annotated[int, Field(ge=1, le=65_536)]
Hidden = Annotated[FailsFast[tuple[Units, ...]], Field(max_length=100)]


class Coding(NamedTuple):
    """How a network's columns are encoded as features. The defaults are the plain encoding."""

    one_hot: int = 100
    """How many of a column's commonest categories get a one-hot feature."""
    large_categories: LargeCategories | None = None
    """What a column with more categories than that gets as well: target encoding, or learned embeddings."""
    bins: int = 0
    """The most quantile bins in a number's piecewise-linear code."""
    frequent_values: int = 0
    """The most values of a number column that get a one-hot feature."""
    holidays: int = 0
    """The most days of the year that get a feature, for each date column."""

    @property
    def for_monotone(self) -> "Coding":
        """The coding of a monotone number. A frequent value's one-hot feature would go up and then down again
        as the number grows, so there are as many more bins instead.
        """
        return self._replace(bins=self.bins and self.bins + self.frequent_values, frequent_values=0)


class NetworkSettings(Settings):
    """The fields that every type of network has."""

    output: FromRecipe[Output]
    """The activation of the last layer."""
    init: Init = "scaled"
    """How the initial weights are drawn. `small_first` is `scaled`, with the first layer a quarter as
    large.
    """
    init_scale: Positive | None = None
    """With `uniform`, weights start within ± this (0.1 when left out)."""
    members: FromRecipe[Annotated[int, Field(ge=1, le=1024)]]
    """How many networks each fold trains, from different initial weights. The model is their average."""

    rescaled: ClassVar[bool] = False
    """Whether each kernel is divided by √fan-in and each input has a learned scale, as in RealMLP. That
    changes the coordinates in which the optimizer moves, and not what the network can compute."""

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
    """The textbook multilayer perceptron."""

    type: Literal["mlp"] = "mlp"
    hidden: FromRecipe[Hidden]
    """The units in each hidden layer. An empty list makes a linear model."""
    activation: Activation = "relu"
    """When left out, it is `relu`, or `tanh` for `bayesian` and the optimizers that use the curvature."""
    shortcuts: bool = False
    """Connect each layer, the inputs included, to every later layer."""

    screening: ClassVar[Screening] = "never"


class Tabular(NetworkSettings):
    """The default network for tables. It sees each number in several codes, and learns a scale for each."""

    type: Literal["tabular"] = "tabular"
    hidden: FromRecipe[Hidden]
    """The units in each hidden layer. An empty list makes a linear model."""
    activation: Activation = "relu"
    """When left out, it is `relu`, or `tanh` for `bayesian` and the optimizers that use the curvature."""
    bins: FromRecipe[Annotated[int, Field(ge=0, le=256)]]
    """The most quantile bins in a number's piecewise-linear code."""
    frequent_values: FromRecipe[Annotated[int, Field(ge=0, le=256)]]
    """The most values of a number column that get a one-hot feature."""
    holidays: Annotated[int, Field(ge=0, le=256)] = 0
    """The most days of the year that get a feature, because a regression's target stands out on them year
    after year. The recipe sets some if there is a date."""
    large_categories: LargeCategories = "means"
    """How a column of over 48 categories is encoded: by the target's mean in each, or by learned vectors."""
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
            holidays=self.holidays,
        )


class Cascade(NetworkSettings):
    """Cascade correlation: hidden units are added one at a time, each fed by all before it."""

    type: Literal["cascade"] = "cascade"
    activation: Activation = "tanh"
    max_units: Annotated[int, Field(ge=1, le=100)] = 30
    """The most hidden units that are added."""
    candidates: Annotated[int, Field(ge=1, le=256)] = 8
    """How many candidates are trained for each new unit. The best of them is kept."""

    shortcuts: ClassVar[bool] = True
    screening: ClassVar[Screening] = "never"

    @property
    def hidden(self) -> tuple[int, ...]:
        """The layers of the fully grown cascade, in which each unit is a layer of its own."""
        return (1,) * self.max_units


AnyNetwork = Mlp | Tabular | Cascade
NETWORKS: dict[str, type[AnyNetwork]] = {"mlp": Mlp, "tabular": Tabular, "cascade": Cascade}
