from typing import Literal

from ...core.settings import Positive
from .base import CallbackSettings


class TimeLimit(CallbackSettings):
    """Succeed with the best model so far after this much training."""

    type: Literal["time_limit"] = "time_limit"
    seconds: Positive

    def build(self) -> None:
        """Only the host has a clock, so the trainer keeps the time."""
