"""A learning rate that shrinks by the same factor after every epoch."""

from dataclasses import dataclass
from typing import Literal

from ...core.settings import Portion
from ...core.shapes import PerNetwork
from ...core.tensors import Tensor
from .base import CallbackSettings, Schedule


class ExponentialDecay(CallbackSettings):
    """Multiply the rate by `rate` after each epoch."""

    sets_rate = True
    type: Literal["exponential_decay"] = "exponential_decay"
    rate: Portion = 0.999

    def build(self) -> "ExponentialSchedule":
        return ExponentialSchedule(self.rate)


@dataclass(frozen=True)
class ExponentialSchedule(Schedule):
    base: PerNetwork

    def factor(self, epoch: Tensor, epochs: Tensor) -> Tensor:
        return self.base**epoch
