"""Callbacks act at the end of each epoch: they change the learning rate, undo the epoch, or stop training."""

from ...core.settings import register
from .base import CallbackSettings

CALLBACKS: dict[str, type[CallbackSettings]] = register(
    __name__,
    CallbackSettings,
    ["bold_driver", "early_stopping", "exponential_decay", "reduce_on_plateau", "cosine_decay", "time_limit"],
)
