"""The constants that a network's weights are relative to.

Trained weights are right only for the very scaling that they were trained with. So every model stores its own
copy of these values, and a later release may choose others without changing what stored models predict.
"""

from pydantic import BaseModel, ConfigDict


class Constants(BaseModel):
    """The values that one model was trained with."""

    model_config = ConfigDict(frozen=True)

    largest_scaled: float
    """A number is clipped to within ± this after centring and scaling, so that it cannot overflow."""
    largest_unscaled: float
    """The same limit, for numbers that are not scaled."""
    soft_limit: float
    """Robust scaling squeezes a number smoothly to within ± this."""
    turnover: float
    """A date's day, week and year begin this many seconds early. Otherwise rounding could move midnight from
    the start of a day to its end. It is also added to a time before that is rounded down to five minutes, and
    so is about half of those.
    """
    code_height: float
    """The features for a number's bins and frequent values are multiplied by this. Being smaller than the
    scaled number, they let a network learn the smooth part of a trend first.
    """
    embedding_size: int
    """How many values a category's learned vector has."""
    scale_gain: float
    """The tabular network multiplies its stored input scales by this, which in effect gives them a learning
    rate of their own. The next two do the same for biases and learned vectors.
    """
    bias_gain: float
    embedding_gain: float


CONSTANTS = Constants(
    largest_scaled=1e6,
    largest_unscaled=1e15,
    soft_limit=3.0,
    turnover=150.5,
    code_height=0.3,
    embedding_size=8,
    scale_gain=6.0,
    bias_gain=0.1,
    embedding_gain=0.3,
)
