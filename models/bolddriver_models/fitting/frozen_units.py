"""The values that a growing cascade feeds to the layer that it is training, cached for every row.

A cascade is a network that grows one hidden unit at a time. Each unit takes the features and all earlier
units. Once it is *installed* in the network, its weights never change. So its value for each row of the table
is computed once, and from then on it is just another input. One row of the cache looks like this:

    | features ... | unit 0 | unit 1 | 0 | 0 | 0 |

It has a column for every unit that may come, so its shape never changes and nothing is compiled again.

Two kinds of layer take these columns as their *sources*: the network's output layer, called `outputs` here,
and a `pool` of units that compete to be installed next.
"""

from typing import Annotated, Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from ..encoding.prepared import TrainingData
from ..methods.losses.base import Loss

Layer = Annotated[NDArray[np.float32], "sources+1 units"]
"""A layer's weights: a row for each of the cache's columns, and last a row of biases."""
ByRow = Annotated[NDArray[Any], "rows units"]
"""A value of each of a layer's units, for each of the table's rows."""


class FrozenUnits:
    """The cache, and what a layer on top of it computes. `room` is how many hidden units it can hold."""

    def __init__(self, data: TrainingData, loss: Loss, activation: str, room: int) -> None:
        self._data = data
        self._loss = loss
        self._activation = keras.activations.get(activation)
        self._train = data.folds[0].train
        self.targets = data.targets("float32")
        # The cache's first `_filled` columns have been computed.
        self.feature_count = self._filled = len(data.encoding.owners)
        self.values = np.pad(data.features_of(0, np.arange(len(data.truth))), [(0, 0), (0, room)])
        """The cache. A unit's column is 0 until the unit is installed."""

    def install(self, units: Layer, count: int) -> None:
        """Compute the columns of the first `count` units, where that has not been done."""
        for column in range(self._filled, self.feature_count + count):
            self.values[:, column] = self._activate(units[:, column - self.feature_count])
        self._filled = max(self._filled, self.feature_count + count)

    def layer(self, kernel: NDArray[Any], bias: NDArray[Any]) -> Layer:
        """Make a layer from a kernel that takes only the first columns, with zeros for the others."""
        unused = np.zeros((self.values.shape[1] - len(kernel), kernel.shape[1]))
        return np.vstack([kernel, unused, bias]).astype(np.float32)

    def residuals(self, outputs: Layer) -> ByRow:
        """Give the outputs' errors, centred on the training rows and divided by their mean square there.

        Without the division, the pool's gradients would fade as the network's errors get smaller. A gap in
        one of several targets gets 0, and so adds to no covariance.
        """
        errors = ops.convert_to_numpy(self._loss.activate(self._sums(outputs))) - self.targets
        known = ~np.isnan(self.targets)
        errors = np.where(known, errors, 0)
        train = errors[self._train]
        shares = self._shares(self._train)
        means = shares @ train
        if not known.all():
            means /= np.maximum(shares @ known[self._train], 1e-20)
        return (known * (errors - means) / max(shares @ np.sum(train**2, axis=1), 1e-20)).astype(np.float32)

    def best_unit(self, pool: Layer, outputs: Layer) -> Annotated[NDArray[np.float32], "sources+1"]:
        """Give the weights of the pool's unit whose value covaries most with the residuals."""
        weighted = self.residuals(outputs)[self._train] * self._shares(self._train)[:, None]
        covariances = self._activate(pool)[self._train].T @ weighted
        return pool[:, np.argmax(np.nan_to_num(np.abs(covariances).sum(axis=1)))]

    def scores(self, outputs: Layer) -> dict[str, float]:
        """Give the losses and accuracies of this output layer, under names such as `validation_loss`."""
        scores = {}
        sums = self._sums(outputs)
        for part, rows in self._data.folds[0]._asdict().items():
            if len(rows):
                logits, targets = (ops.convert_to_tensor(each[None, rows]) for each in (sums, self.targets))
                scores[f"{part}_loss"] = float(self._loss.total(logits, targets, self._shares(rows))[0, 0])
                if self._data.encoding.target.vocabulary:
                    right = ops.convert_to_numpy(self._loss.is_right(logits, targets))
                    scores[f"{part}_accuracy"] = right.mean()
        return scores

    def _sums(self, layer: Layer) -> ByRow:
        return self.values @ layer[:-1] + layer[-1]

    def _activate(self, layer: Layer) -> ByRow:
        return ops.convert_to_numpy(self._activation(self._sums(layer)))

    def _shares(self, rows: NDArray[np.intp]) -> Annotated[NDArray[np.float32], "rows"]:
        """Give these rows' weights, scaled to a sum of 1."""
        weights = np.ones(len(rows)) if self._data.loss_weights is None else self._data.loss_weights[rows]
        return (weights / weights.sum()).astype(np.float32)
