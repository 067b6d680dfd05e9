"""The optimizers. Importing them lets `keras.saving.load_model` restore a model compiled with one."""

from typing import Any

import keras
import numpy as np
from keras import ops

from bolddriver_models.methods.optimizers.base import Clock
from bolddriver_models.methods.randomness import derive

from .rule_optimizer import RuleOptimizer

serializable = keras.saving.register_keras_serializable("bolddriver")


@serializable
class RProp(RuleOptimizer):
    """Δw = −step · sign(g), with a step size that adapts for each weight. Fit with the whole batch.

    Takes `variant`, `initial_step`, `increase`, `decrease`, `min_step` and `max_step`. `learning_rate`, 1 by
    default, scales every step.
    """

    kind = "rprop"

    def __init__(self, learning_rate: Any = None, **options: Any) -> None:
        if options.get("variant") == "irprop+":
            raise ValueError(
                "`irprop+` needs the loss, which Keras hides from optimizers. Use `irprop-` or `rprop+`."
            )
        super().__init__(learning_rate, **options)


@serializable
class Quickprop(RuleOptimizer):
    """Jumps to the bottom of a parabola for each weight. Takes `max_growth`. Fit with the whole batch."""

    kind = "quickprop"


@serializable
class LocalRates(RuleOptimizer):
    """One rate for each weight. Takes `increase` and `decrease`. Fit with the whole batch."""

    kind = "local_rates"


@serializable
class Manhattan(RuleOptimizer):
    """Δw = −learning_rate · sign(g)"""

    kind = "manhattan"


@serializable
class Langevin(RuleOptimizer):
    """Gradient descent plus `noise`, which shrinks by `noise_decay` every `steps_per_epoch` steps."""

    kind = "langevin"

    def __init__(
        self, learning_rate: Any = None, *, steps_per_epoch: int = 1, seed: int = 0, **options: Any
    ) -> None:
        if steps_per_epoch < 1:
            raise ValueError(f"`steps_per_epoch` must be 1 or more. Received: {steps_per_epoch}")
        super().__init__(learning_rate, **options)
        self.steps_per_epoch = steps_per_epoch
        self.seed = seed

    def clock(self, place: int) -> Clock:
        key = ops.convert_to_tensor(np.random.SeedSequence([self.seed, place]).generate_state(1)[None])
        steps = ops.cast(self.iterations, "int32")
        return Clock(steps // self.steps_per_epoch, derive(key, steps))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"steps_per_epoch": self.steps_per_epoch, "seed": self.seed}
