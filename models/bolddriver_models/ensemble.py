"""Trained networks, called on the host's side to judge them."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from keras import ops
from numpy.typing import NDArray

from .backend import Tensor
from .encoding.description import TargetCode
from .encoding.layers import decode
from .engine.batches import Examples
from .engine.losses import Loss
from .metrics import Predicted
from .networks.architecture import Architecture
from .networks.network import network_of

CELLS_AT_ONCE = 2**21


class Ensemble:
    def __init__(
        self, architecture: Architecture, weights: NDArray[Any], loss: Any, target: TargetCode
    ) -> None:
        self.network = network_of(architecture)
        self.members = self.network.members(weights)
        self._loss: Loss = loss
        self._target = target

    def run(self, member: int, features: Tensor) -> list[Tensor]:
        """One network's logits, and what its last layer sees."""
        features = ops.cast(features, self.network.architecture.dtype)
        return self.network.call(self.members[member], [features], self.network.model)

    def chunks(self, rows: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
        shape = self.network.architecture
        size = max(1, CELLS_AT_ONCE // (shape.features + sum(shape.hidden) + shape.outputs))
        return (rows[start : start + size] for start in range(0, len(rows), size))

    def predict(self, member: int, features: Tensor, rows: NDArray[np.intp]) -> Predicted:
        logits = (self.run(member, ops.take(features, chunk, axis=0))[0] for chunk in self.chunks(rows))
        decoded = (decode(self._target, self._loss.activation, each) for each in logits)
        return np.concatenate([ops.convert_to_numpy(each) for each in decoded])

    def average(self, members: Sequence[int], features: Tensor, rows: NDArray[np.intp]) -> Predicted:
        return sum(self.predict(member, features, rows) for member in members) / len(members)  # type: ignore[return-value]

    def mean_loss(
        self, member: int, examples: Examples, rows: NDArray[np.intp], weights: NDArray[Any] | None
    ) -> float:
        total = 0.0
        for chunk in self.chunks(rows):
            features, targets = (ops.take(each, chunk, axis=0) for each in examples)
            terms = ops.convert_to_numpy(self._loss.terms(self.run(member, features)[0][None], targets[None]))
            total += float(
                terms.sum(axis=2, dtype=np.float64)[0]
                @ (np.ones(len(chunk)) if weights is None else weights[chunk])
            )
        return total / (len(rows) if weights is None else weights[rows].sum() or 1)
