"""A learning rate that falls to 0 along half a cosine, after an optional warm-up."""

import math
from typing import Literal

from ...core.settings import Share
from ...core.tensors import Tensor, ops
from .base import CallbackSettings, RateSchedule


class CosineDecay(CallbackSettings, RateSchedule):
    """Raise the rate linearly over `warmup`, then lower it to 0 along half a cosine."""

    sets_rate = True
    type: Literal["cosine_decay"] = "cosine_decay"
    warmup: Share = 0.0
    """The share of `epochs` over which the rate first rises."""

    def factor(self, epoch: Tensor, epochs: Tensor) -> Tensor:
        peak = self.warmup * epochs
        falling = (1 + ops.cos(math.pi * (epoch - peak) / (epochs - peak))) / 2
        return ops.where(epoch < peak, ops.minimum((epoch + 1) / peak, 1), falling)
