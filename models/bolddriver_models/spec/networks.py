"""The networks' settings."""

from typing import Annotated, Literal

from pydantic import Field

from .base import Part, Positive, from_recipe, typed_as

Activation = Literal[
    "tanh", "sigmoid", "relu", "softsign", "linear", "silu", "gelu", "elu", "selu", "softplus"
]
Output = Literal["linear", "sigmoid", "softmax"]
Init = Literal["scaled", "standard_normal", "glorot", "he", "uniform"]
Hidden = Annotated[tuple[Annotated[int, Field(ge=1, le=65_536)], ...], Field(max_length=100)]


class NetworkBase(Part):
    output: Output = from_recipe("linear")
    init: Init = "scaled"
    init_scale: Positive | None = None
    """With `uniform`, weights start within ± this (0.1 when left out)."""
    members: int = from_recipe(1, ge=1, le=1024)
    """Networks that start from different weights on each fold; the model is their average."""


class Mlp(NetworkBase):
    """The textbook network."""

    type: Literal["mlp"] = "mlp"
    hidden: Hidden = from_recipe((64, 64))
    """Units in each hidden layer; none makes a linear model."""
    activation: Activation = "relu"
    shortcuts: bool = False
    """Connect each layer, the inputs included, to every later layer."""


class Tabular(NetworkBase):
    """The strongest recipe for tables: richly coded inputs, each with a learned scale."""

    type: Literal["tabular"] = "tabular"
    hidden: Hidden = from_recipe((128, 128))
    activation: Activation = "relu"
    bins: Annotated[int, Field(ge=0, le=256)] = from_recipe(24)
    """The most quantile bins in a number's piecewise-linear code."""
    frequent_values: Annotated[int, Field(ge=0, le=256)] = from_recipe(16)
    """The most values of a number column that get an input of their own."""


class Cascade(NetworkBase):
    """Cascade correlation: hidden units are added one at a time, each fed by all before it."""

    type: Literal["cascade"] = "cascade"
    activation: Activation = "tanh"
    max_units: Annotated[int, Field(ge=1, le=100)] = 30
    candidates: Annotated[int, Field(ge=1, le=256)] = 8
    """How many units compete for each place."""


AnyNetwork = Mlp | Tabular | Cascade
Network = Annotated[AnyNetwork, Field(discriminator="type"), typed_as("mlp")]
