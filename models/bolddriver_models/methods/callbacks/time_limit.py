"""A limit on the seconds that training may take.

The compiled loop has no clock, so this has no formula. The trainer checks the time between its calls.
"""

from typing import Literal

from ...core.settings import Positive
from .base import CallbackSettings


class TimeLimit(CallbackSettings):
    """Succeed with the best model so far after this much training."""

    type: Literal["time_limit"] = "time_limit"
    seconds: Positive
