from pydantic import BaseModel, ConfigDict


class Constants(BaseModel):
    """What a network's weights are relative to. A model stores them, so that today's may change."""

    model_config = ConfigDict(frozen=True)

    largest_scaled: float
    largest_unscaled: float
    soft_limit: float
    """Robust scaling squeezes a number smoothly to within ± this."""
    turnover: float
    """A period starts this many seconds early, so that rounding cannot move midnight to its other end."""
    code_height: float
    """Bins and frequent values start quiet, so that a network learns the smooth part of a trend first."""
    embedding_size: int
    scale_gain: float
    """The gains turn the tabular network's flat weights into its variables."""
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
