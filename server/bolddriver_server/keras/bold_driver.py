from typing import Any, Self

import keras
import numpy as np
from keras import ops

from bolddriver_models.methods.callbacks import bold_driver as method

from .rule_optimizer import RuleOptimizer


@keras.saving.register_keras_serializable("bolddriver")
class BoldDriver(keras.callbacks.Callback):
    """Raises the rate while the objective falls; undoes an epoch that raises it, and lowers the rate.

    Keras shows a callback no data, so pass the training data, `x` and `y`, to have the objective measured
    after each epoch. Without them the epoch's logged `loss` stands in. That tells of the weights that the
    epoch began with, so a bad epoch is noticed, and undone, one epoch late.

    Takes `increase`, `decrease` and `tolerance`; raise that to 0.1 or more for mini-batches. Adds
    `objective`, `rejected` and `learning_rate` to the logs.
    """

    def __init__(self, x: Any = None, y: Any = None, *, sample_weight: Any = None, **settings: float) -> None:
        super().__init__()
        self.settings = method.BoldDriver.model_validate({"tolerance": method.NOISELESS_TOLERANCE} | settings)
        self._data = None if x is None else {"x": x, "y": y, "sample_weight": sample_weight}

    def on_train_begin(self, logs: Any = None) -> None:
        self._value = self._measure() if self._data else np.inf
        self._kept = self._snapshot()

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._at_start = None if self._data else self._snapshot()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        optimizer = self.model.optimizer
        value = self._measure() if self._data else float(logs["loss"])
        used = float(ops.convert_to_numpy(optimizer.learning_rate))
        numbers = (ops.convert_to_tensor(each, "float32") for each in (used, self._value, value))
        rate, rejected = (ops.convert_to_numpy(each).item() for each in self.settings.build().drive(*numbers))
        if rejected:
            self._undo()
            self.model.stop_training |= rate < method.SMALLEST_RATE
        else:
            self._value = value
            self._kept = self._at_start or self._snapshot()
        optimizer.learning_rate = rate
        logs.update(objective=self._value, rejected=float(rejected), learning_rate=used)

    def get_config(self) -> dict[str, Any]:
        return self.settings.model_dump(exclude={"type"})

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config)

    def _measure(self) -> float:
        assert self._data
        batch_size = None if self._data["y"] is None else 4096  # A data set brings its own batches.
        return self.model.evaluate(**self._data, batch_size=batch_size, verbose=0, return_dict=True)["loss"]

    def _variables(self) -> list[keras.Variable]:
        model = self.model
        if model.built and not model.optimizer.built:
            model.optimizer.build(model.trainable_variables)
        return [*model.weights, *model.optimizer.variables] if model.built else []

    def _snapshot(self) -> list[Any]:
        return [variable.numpy() for variable in self._variables()]

    def _undo(self) -> None:
        for variable, value in zip(self._variables(), self._kept, strict=False):
            variable.assign(value)
        # With its momentum, the optimizer would repeat the bad step for ever.
        optimizer = self.model.optimizer
        if isinstance(optimizer, RuleOptimizer):
            optimizer.clear_momentum()
        for variable in optimizer.variables:
            if variable.name.endswith("momentum"):
                variable.assign(ops.zeros_like(variable))
