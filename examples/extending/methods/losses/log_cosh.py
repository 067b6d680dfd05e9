"""An example of a loss. It runs once it is copied to the same folder of `bolddriver_models`.

`terms` is the formula, and `whitened` serves the optimizer `levenberg_marquardt`. A loss that suits only one
kind of output says so in `needs_output`.
"""

import math

from ...core.tensors import Tensor, ops
from .base import Loss


class LogCosh(Loss):
    """ln cosh(y − target)"""

    def terms(self, logits: Tensor, targets: Tensor) -> Tensor:
        miss = self.activate(logits) - targets
        return miss + ops.softplus(-2 * miss) - math.log(2)

    def whitened(self, logits: Tensor) -> Tensor:
        return self.activate(logits)
