import math

from keras import ops

from ..backend import Tensor
from .callback import Schedule


class CosineDecay(Schedule):
    """A straight rise over the warm-up, then half a cosine that would reach 0 after the last epoch."""

    def factor(self, epoch: Tensor) -> Tensor:
        epochs = ops.cast(self.epochs, epoch.dtype)
        warmup = self.settings.warmup * epochs
        falling = (1 + ops.cos(math.pi * (epoch - warmup) / (epochs - warmup))) / 2
        return ops.where(epoch < warmup, ops.minimum((epoch + 1) / warmup, 1), falling)
