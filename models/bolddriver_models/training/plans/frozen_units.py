"""A cascade's inputs and frozen units, cached for every row, and what a layer on top of them computes."""

from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from ...encoding.prepared import TrainingData
from ...methods.losses.base import Loss

Array = NDArray[Any]
Layer = NDArray[np.float32]
"""A row for every input and every possible unit, and last a row of biases; a column for each of its units."""


class FrozenUnits:
    def __init__(self, data: TrainingData, loss: Loss, activation: str, room: int) -> None:
        self._data = data
        self._loss = loss
        self._activation = keras.activations.get(activation)
        self._train = data.folds[0].train
        self.targets = data.targets("float32")
        self.inputs = self._filled = len(data.encoding.owners)
        self.values = np.pad(data.features_of(0, np.arange(len(data.truth))), [(0, 0), (0, room)])
        """A unit's column is 0 until it is installed."""

    def install(self, units: Layer, count: int) -> None:
        """Makes sure that the first `count` units are cached."""
        for column in range(self._filled, self.inputs + count):
            self.values[:, column] = self._activate(units[:, column - self.inputs])
        self._filled = max(self._filled, self.inputs + count)

    def layer(self, kernel: Array, bias: Array) -> Layer:
        unused = np.zeros((self.values.shape[1] - len(kernel), kernel.shape[1]))
        return np.vstack([kernel, unused, bias]).astype(np.float32)

    def residuals(self, outputs: Layer) -> Array:
        """Centred, and divided by their squares' sum so that scores do not shrink with the error."""
        errors = ops.convert_to_numpy(self._loss.activate(self._sums(outputs))) - self.targets
        train = errors[self._train]
        shares = self._shares(self._train)
        return ((errors - shares @ train) / max(shares @ np.sum(train**2, axis=1), 1e-20)).astype(np.float32)

    def best_candidate(self, pool: Layer, outputs: Layer) -> Array:
        weighted = self.residuals(outputs)[self._train] * self._shares(self._train)[:, None]
        covariances = self._activate(pool)[self._train].T @ weighted
        return pool[:, np.argmax(np.nan_to_num(np.abs(covariances).sum(axis=1)))]

    def scores(self, outputs: Layer) -> dict[str, float]:
        """Losses and accuracies, named as in the history."""
        scores = {}
        sums = self._sums(outputs)
        for part, rows in self._data.folds[0]._asdict().items():
            if len(rows):
                logits, targets = (ops.convert_to_tensor(each[None, rows]) for each in (sums, self.targets))
                scores[f"{part}_loss"] = float(self._loss.total(logits, targets, self._shares(rows))[0, 0])
                if self._data.encoding.target.classes:
                    right = ops.convert_to_numpy(self._loss.is_right(logits, targets))
                    scores[f"{part}_accuracy"] = right.mean()
        return scores

    def _sums(self, layer: Layer) -> Array:
        return self.values @ layer[:-1] + layer[-1]

    def _activate(self, layer: Layer) -> Array:
        return ops.convert_to_numpy(self._activation(self._sums(layer)))

    def _shares(self, rows: NDArray[np.intp]) -> Array:
        weights = np.ones(len(rows)) if self._data.row_weights is None else self._data.row_weights[rows]
        return (weights / weights.sum()).astype(np.float32)
