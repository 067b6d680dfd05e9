from ..backend import Tensor
from .callback import Schedule


class ExponentialDecay(Schedule):
    """η · rate^t"""

    def factor(self, epoch: Tensor) -> Tensor:
        return self.settings.rate**epoch
