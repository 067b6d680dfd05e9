"""The classic optimizers, for a Keras model of your own.

Each runs one of the service's update rules, through the adapter in `rule_optimizer.py`. Import
`bolddriver.keras` before `keras.saving.load_model`, to restore a model that was compiled with one.
"""

from typing import Any

import keras
import numpy as np
from keras import ops

from bolddriver_models.methods.optimizers.base import StepInfo
from bolddriver_models.methods.randomness import derive

from .rule_optimizer import RuleOptimizer

serializable = keras.saving.register_keras_serializable("bolddriver")


@serializable
class RProp(RuleOptimizer):
    """Resilient propagation, which uses only the gradient's sign, and adapts a step size for each weight.

    A step size grows while its gradient keeps its sign, and shrinks when that flips. The noise of
    mini-batches would flip signs by chance, so fit with all rows in one batch.

    Args:
        learning_rate: A factor on every step, 1 by default.
        variant: What else a weight does when its sign flips. With "irprop-", the default, it rests for a
            step. With "rprop+" its last step is undone, and with "rprop-" nothing happens.
        initial_step: Each weight's first step size, 0.01 by default.
        increase: The step size's factor while the sign stays, 1.2 by default.
        decrease: Its factor when the sign flips, 0.5 by default.
        min_step: The smallest step size, 1e-6 by default.
        max_step: The largest step size, 50 by default.
        **options: Keras' own options for optimizers, such as `clipnorm`.

    Example:
        >>> import keras
        >>> import numpy as np
        >>> from bolddriver.keras import RProp
        >>> x = np.linspace(-1, 1, 20)[:, None]
        >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
        >>> model.compile(RProp(initial_step=0.1), "mse")
        >>> history = model.fit(x, 2 * x, batch_size=len(x), epochs=30, verbose=0).history
        >>> history["loss"][-1] < 0.01
        True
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
    """Quickprop, which fits a parabola to each weight's last two gradients, and jumps to its bottom.

    Both gradients must come from the same rows, so fit with all rows in one batch.

    Args:
        learning_rate: The rate of the plain descent that starts a weight moving, 0.05 by default.
        max_growth: How many times as long as the last step the next may be, 1.75 by default.
        **options: Keras' own options for optimizers, such as `clipnorm`.

    Example:
        >>> import keras
        >>> import numpy as np
        >>> from bolddriver.keras import Quickprop
        >>> x = np.linspace(-1, 1, 20)[:, None]
        >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
        >>> model.compile(Quickprop(learning_rate=0.1), "mse")
        >>> history = model.fit(x, 2 * x, batch_size=len(x), epochs=20, verbose=0).history
        >>> history["loss"][-1] < 0.01
        True
    """

    kind = "quickprop"


@serializable
class LocalRates(RuleOptimizer):
    """Gradient descent with a learning rate for each weight, which grows while its gradient keeps its sign.

    The noise of mini-batches would flip signs by chance, so fit with all rows in one batch.

    Args:
        learning_rate: Each weight's rate at the start, 0.05 by default.
        increase: A rate's factor while the sign stays, 1.05 by default.
        decrease: Its factor when the sign flips, 0.5 by default.
        **options: Keras' own options for optimizers, such as `clipnorm`.

    Example:
        >>> import keras
        >>> import numpy as np
        >>> from bolddriver.keras import LocalRates
        >>> x = np.linspace(-1, 1, 20)[:, None]
        >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
        >>> model.compile(LocalRates(learning_rate=0.2), "mse")
        >>> history = model.fit(x, 2 * x, batch_size=len(x), epochs=20, verbose=0).history
        >>> history["loss"][-1] < 0.01
        True
    """

    kind = "local_rates"


@serializable
class Manhattan(RuleOptimizer):
    """Manhattan updating, which moves every weight by the same distance, against its gradient's sign.

    Args:
        learning_rate: The length of each step, 0.003 by default.
        **options: Keras' own options for optimizers, such as `clipnorm`.

    Example:
        >>> import keras
        >>> import numpy as np
        >>> from bolddriver.keras import Manhattan
        >>> x = np.linspace(-1, 1, 20)[:, None]
        >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
        >>> model.compile(Manhattan(learning_rate=0.05), "mse")
        >>> history = model.fit(x, 2 * x, batch_size=len(x), epochs=45, verbose=0).history
        >>> history["loss"][-1] < 0.01
        True
    """

    kind = "manhattan"


@serializable
class Langevin(RuleOptimizer):
    """Gradient descent plus Gaussian noise on the weights, which helps them off plateaus and then fades.

    Args:
        learning_rate: The rate of the descent, 0.05 by default.
        steps_per_epoch: How many batches make an epoch. Keras does not tell an optimizer that.
        seed: The seed of the noise.
        noise: The noise's standard deviation in the first epoch, 0.003 by default.
        noise_decay: Its factor from one epoch to the next, 0.95 by default.
        **options: Keras' own options for optimizers, such as `clipnorm`.

    Example:
        >>> import keras
        >>> import numpy as np
        >>> from bolddriver.keras import Langevin
        >>> x = np.linspace(-1, 1, 20)[:, None]
        >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
        >>> model.compile(Langevin(learning_rate=0.3, noise=0.01), "mse")
        >>> history = model.fit(x, 2 * x, batch_size=len(x), epochs=20, verbose=0).history
        >>> history["loss"][-1] < 0.01
        True
    """

    kind = "langevin"

    def __init__(
        self, learning_rate: Any = None, *, steps_per_epoch: int = 1, seed: int = 0, **options: Any
    ) -> None:
        if steps_per_epoch < 1:
            raise ValueError(f"`steps_per_epoch` must be 1 or more. Received: {steps_per_epoch}")
        super().__init__(learning_rate, **options)
        self.steps_per_epoch = steps_per_epoch
        self.seed = seed

    def step_info(self, place: int) -> StepInfo:
        """Returns the epoch, and a random key that differs for each variable and each step."""
        key = ops.convert_to_tensor(np.random.SeedSequence([self.seed, place]).generate_state(1)[None])
        steps = ops.cast(self.iterations, "int32")
        return StepInfo(steps // self.steps_per_epoch, derive(key, steps))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"steps_per_epoch": self.steps_per_epoch, "seed": self.seed}
