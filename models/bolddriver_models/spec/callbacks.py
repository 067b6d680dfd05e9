"""The callbacks' settings. Each has its work in `callbacks/`, in the file named after its type."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from .base import Growth, NonNegative, Part, Patience, Positive, Share, Shrinkage, from_recipe

Monitor = Literal["validation_loss", "validation_accuracy", "train_loss"]


class CallbackBase(Part):
    sets_rate: ClassVar[bool] = False


class BoldDriver(CallbackBase):
    """Raise the rate while the objective falls; undo an epoch that raises it, and lower the rate."""

    sets_rate = True
    type: Literal["bold_driver"] = "bold_driver"
    increase: Growth = 1.05
    decrease: Shrinkage = 0.5
    tolerance: NonNegative = from_recipe(1e-4)
    """The relative rise that is put up with: 1e-4 for full batches without noise; otherwise 0.1, or 0.4
    for `squared_error`."""


class EarlyStopping(CallbackBase):
    """Stop when the monitored value no longer improves, and keep the best epoch's weights."""

    type: Literal["early_stopping"] = "early_stopping"
    patience: Patience = from_recipe(20)
    """In epochs: 20 for mini-batches, 50 for full batches and 400 for a cascade."""
    min_delta: NonNegative = 0.0
    """The least improvement that restarts the count."""
    monitor: Monitor = "validation_loss"


class ExponentialDecay(CallbackBase):
    """Multiply the rate by `rate` after each epoch."""

    sets_rate = True
    type: Literal["exponential_decay"] = "exponential_decay"
    rate: Annotated[float, Field(gt=0, le=1)] = 0.999


class ReduceOnPlateau(CallbackBase):
    """Lower the rate when the monitored value stalls, and stop when it has fallen to `min_factor`."""

    sets_rate = True
    type: Literal["reduce_on_plateau"] = "reduce_on_plateau"
    patience: Patience = 10
    factor: Shrinkage = 0.5
    min_factor: Shrinkage = 1 / 128
    monitor: Monitor = "validation_loss"


class CosineDecay(CallbackBase):
    """Raise the rate linearly over `warmup`, then lower it to 0 along half a cosine."""

    sets_rate = True
    type: Literal["cosine_decay"] = "cosine_decay"
    warmup: Share = 0.0
    """A share of `epochs`."""


class TimeLimit(CallbackBase):
    """Succeed with the best model so far after this much training."""

    type: Literal["time_limit"] = "time_limit"
    seconds: Positive


AnyCallback = BoldDriver | EarlyStopping | ExponentialDecay | ReduceOnPlateau | CosineDecay | TimeLimit
Callback = Annotated[AnyCallback, Field(discriminator="type")]
