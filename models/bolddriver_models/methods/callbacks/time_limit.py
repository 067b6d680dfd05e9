"""A limit on the seconds that training may take."""

from typing import Literal

from ...core.settings import Positive
from .base import CallbackSettings


class TimeLimit(CallbackSettings):
    """Succeed with the best model so far after this much training."""

    type: Literal["time_limit"] = "time_limit"
    seconds: Positive

    def build(self) -> None:
        """Builds nothing, since the compiled loop has no clock. The trainer checks the time between its
        calls.
        """
