"""A learning rate that shrinks by the same factor after every epoch."""

from typing import Literal

from ...core.settings import Portion
from ...core.tensors import Tensor
from .base import CallbackSettings, RateSchedule


class ExponentialDecay(CallbackSettings, RateSchedule):
    """Multiply the rate by `rate` after each epoch."""

    sets_rate = True
    type: Literal["exponential_decay"] = "exponential_decay"
    rate: Portion = 0.999

    def factor(self, epoch: Tensor, epochs: Tensor) -> Tensor:
        return self.rate**epoch
