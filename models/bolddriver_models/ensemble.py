"""Trained networks, called from the host to judge them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from keras import ops
from numpy.typing import NDArray

from .backend import Tensor
from .encoding.description import TargetCode
from .encoding.layers import decode
from .engine.batches import Examples
from .engine.losses import Loss
from .networks.architecture import Architecture
from .networks.network import network_of
from .splits import Rows

CELLS_AT_ONCE = 2**22
WORTH_MAPPING = 12
"""Mapping over networks has a price of its own, which is that of calling about this many in turn."""


class Ensemble:
    def __init__(
        self, architecture: Architecture, weights: NDArray[Any], loss: Loss, target: TargetCode
    ) -> None:
        self.network, self.weights = network_of(architecture), weights.astype(architecture.dtype)
        self._loss, self._target = loss, target

    def having(self, weights: NDArray[Any]) -> "Ensemble":
        return Ensemble(self.network.architecture, weights, self._loss, self._target)

    def part(self, members: slice) -> "Ensemble":
        return self.having(self.weights[members])

    def chunks(self, rows: Rows) -> Iterator[Rows]:
        at_once = len(self.weights) if self._maps else 1
        size = max(1, CELLS_AT_ONCE // (at_once * self.network.architecture.activations))
        return (rows[start : start + size] for start in range(0, len(rows), size))

    def predict(self, features: Tensor, rows: Rows, models: int = 1) -> NDArray[np.float64]:
        """[models, rows, values]. Each model is the mean of as many networks in a row."""
        parts = []
        for chunk in self.chunks(rows):
            logits = ops.reshape(self._logits(features[chunk]), (-1, self._target.outputs))
            decoded = ops.convert_to_numpy(decode(self._target, self._loss.activation, logits))
            parts.append(decoded.reshape(models, -1, len(chunk), decoded.shape[1]).mean(axis=1))
        return np.concatenate(parts, axis=1)

    def mean_losses(
        self, examples: Examples, rows: Rows, weights: NDArray[Any] | None
    ) -> NDArray[np.float64]:
        total = np.zeros(len(self.weights))
        for chunk in self.chunks(rows):
            terms = self._loss.terms(self._logits(examples.features[chunk]), examples.targets[chunk][None])
            losses = ops.convert_to_numpy(terms).sum(axis=2, dtype=np.float64)
            total += losses.sum(axis=1) if weights is None else losses @ weights[chunk]
        return total / (len(rows) if weights is None else weights[rows].sum() or 1)

    @property
    def _maps(self) -> bool:
        return len(self.weights) > WORTH_MAPPING

    def _logits(self, features: NDArray[Any]) -> Tensor:
        network = self.network
        inputs = ops.convert_to_tensor(features.astype(self.weights.dtype, copy=False))
        if self._maps:
            return network.logits(ops.convert_to_tensor(self.weights), inputs[None])
        return ops.stack(
            [network.call(each, [inputs], network.model)[0] for each in network.members(self.weights)]
        )
