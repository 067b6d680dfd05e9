"""The bold driver as a Keras callback.

The bold driver adapts the learning rate by trial and error. It raises the rate a little after each epoch that
lowers the *objective*, which is the loss on all training rows with any penalties. After an epoch that raises
it, the weights go back to what they were, and the rate is cut sharply.

With full batches, only a rate that is too high raises the objective. With mini-batches or dropout it also
wanders by chance. If every such rise cut the rate, the rate would soon be gone and the training would stand
still. So the default `tolerance` depends on whether the callback sees any noise in the training.

The decision itself is the service's own code. This module measures the objective, and saves and restores
the state.
"""

from typing import Any, Self

import keras
import numpy as np
from keras import ops

from bolddriver_models.methods.callbacks import bold_driver as method

from .optimizers import Langevin
from .rule_optimizer import RuleOptimizer

NOISY_TOLERANCE = 0.2
"""The default tolerance for noisy training. It has to suit any loss, where the service has one for each.

Seven values from 1e-4 to 1 were tried on eight made-up regressions and classifications, with batches of 32,
SGD and Adam, with and without dropout. This one ended level with the best fixed rate, and 1e-4 ended with
1.7 times its loss. Above 0.4 the rate climbs too far.
"""


@keras.saving.register_keras_serializable("bolddriver")
class BoldDriver(keras.callbacks.Callback):
    """A callback that raises the learning rate while the loss falls, and undoes an epoch that raises it.

    Keras shows a callback no data, so pass it the training data to have the loss measured after each epoch.
    Without them the epoch's logged `loss` stands in. That tells of the weights that the epoch began with, so
    a bad epoch is noticed, and undone, one epoch late. With dropout it is also too noisy to steer by once it
    is near 0.

    It adds `objective`, `rejected` and `learning_rate` to the logs. It stops the training if even a tiny rate
    raises the loss.

    Args:
        x: The training inputs, or a data set that also has the targets.
        y: The training targets.
        sample_weight: The weights of the training rows.
        increase: The rate's factor after an epoch that lowered the loss, 1.05 by default.
        decrease: The rate's factor after an epoch that is undone, 0.5 by default.
        tolerance: The relative rise of the loss that is put up with. The default is 1e-4 for full batches
            without noise. It is 0.2 with mini-batches, `Langevin`, batch normalisation, or layers that draw
            random numbers such as dropout. Noise in your own data pipeline is not seen.

    Example:
        A rate of 5 is far too high for this problem, so the first epochs are undone.

        >>> import keras
        >>> import numpy as np
        >>> from bolddriver.keras import BoldDriver
        >>> x = np.linspace(-1, 1, 20)[:, None]
        >>> model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, kernel_initializer="zeros")])
        >>> model.compile(keras.optimizers.SGD(learning_rate=5.0), "mse")
        >>> driver = BoldDriver(x, 2 * x)
        >>> logs = model.fit(x, 2 * x, batch_size=len(x), epochs=15, callbacks=[driver], verbose=0).history
        >>> logs["rejected"][0], logs["objective"][-1] < 0.01
        (1.0, True)
    """

    def __init__(self, x: Any = None, y: Any = None, *, sample_weight: Any = None, **settings: float) -> None:
        super().__init__()
        self.settings = method.BoldDriver.model_validate({"tolerance": method.NOISELESS_TOLERANCE} | settings)
        self._chooses_tolerance = "tolerance" not in settings
        self._data = None if x is None else {"x": x, "y": y, "sample_weight": sample_weight}

    def on_train_begin(self, logs: Any = None) -> None:
        # These are the objective and the variables after the last epoch that was kept.
        self._value = self._measure() if self._data else np.inf
        self._kept = self._snapshot()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._untrained_at_start = self._untrained_state()
        # A logged loss belongs to the weights before the epoch, so those are the ones to keep with it.
        self._at_start = None if self._data else self._snapshot()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if self._chooses_tolerance:
            tolerance = NOISY_TOLERANCE if self._was_epoch_noisy() else method.NOISELESS_TOLERANCE
            self.settings = self.settings.model_copy(update={"tolerance": tolerance})
        optimizer = self.model.optimizer
        value = self._measure() if self._data else float(logs["loss"])
        used = float(ops.convert_to_numpy(optimizer.learning_rate))
        numbers = (ops.convert_to_tensor(each, "float32") for each in (used, self._value, value))
        rate, rejected = (ops.convert_to_numpy(each).item() for each in self.settings.drive(*numbers))
        if rejected:
            self._undo()
            self.model.stop_training |= rate < method.SMALLEST_RATE
        else:
            self._value = value
            self._kept = self._at_start or self._snapshot()
        optimizer.learning_rate = rate
        logs.update(objective=self._value, rejected=float(rejected), learning_rate=used)

    def get_config(self) -> dict[str, Any]:
        return self.settings.model_dump(
            exclude={"type", "tolerance"} if self._chooses_tolerance else {"type"}
        )

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)

    def _was_epoch_noisy(self) -> bool:
        """Tells whether the epoch that has just ended may have raised the objective by chance."""
        # The count of steps is None for a data set of unknown length.
        has_mini_batches = self.params["steps"] != 1
        optimizer = self.model.optimizer
        shakes_weights = isinstance(optimizer, Langevin) and optimizer.get_config()["noise"] > 0
        # A layer that draws random numbers advances its seed, and batch normalisation moves its averages.
        # The lists differ in length only if this epoch has built the model.
        states = zip(self._untrained_at_start, self._untrained_state(), strict=False)
        has_noisy_layers = not all(np.array_equal(before, after) for before, after in states)
        return has_mini_batches or shakes_weights or has_noisy_layers

    def _untrained_state(self) -> list[Any]:
        """Returns the values of the model's variables that the optimizer does not move."""
        return [variable.numpy() for variable in self.model.non_trainable_variables]

    def _measure(self) -> float:
        """Returns the objective on all training rows, with the weights as they are now."""
        assert self._data
        batch_size = None if self._data["y"] is None else 4096  # A data set brings its own batches.
        return self.model.evaluate(**self._data, batch_size=batch_size, verbose=0, return_dict=True)["loss"]

    def _variables(self) -> list[keras.Variable]:
        """Returns the weights and the optimizer's state, or nothing while the model is not built."""
        model = self.model
        if model.built and not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        return [*model.weights, *model.optimizer.variables] if model.built else []

    def _snapshot(self) -> list[Any]:
        return [variable.numpy() for variable in self._variables()]

    def _undo(self) -> None:
        """Goes back to the state after the last epoch that was kept."""
        for variable, value in zip(self._variables(), self._kept, strict=False):
            variable.assign(value)
        # With its momentum, the optimizer would repeat the bad step for ever.
        optimizer = self.model.optimizer
        if isinstance(optimizer, RuleOptimizer):
            optimizer.clear_momentum()
        for variable in optimizer.variables:
            if variable.name.endswith("momentum"):
                variable.assign(ops.zeros_like(variable))
