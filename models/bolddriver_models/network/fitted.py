"""Networks with their weights, run on the host with NumPy. So judging them compiles nothing."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Rows
from ..core.cores import across_cores
from ..core.on_host import on_host
from ..core.tensors import ops
from ..encoding.encoding import Encoding
from ..encoding.prepared import TrainingData
from ..methods.losses.base import Loss
from .architecture import Architecture
from .formula import Formula, Posterior
from .layers import Signals, forward
from .network import Network, network_of

CELLS_AT_ONCE = 2**20
FEWEST_ROWS_AT_ONCE = 64
"""With fewer, a large network's time would go to reading its weights."""
LOSS_SAMPLE_ROWS = 4096

FeaturesOf = Callable[[Rows], NDArray[Any]]


@dataclass(frozen=True)
class FittedNetworks:
    """They take the folds in turn. Those of one model are in a row, and the model is their mean."""

    architecture: Architecture
    weights: NDArray[Any]
    loss: Loss
    encoding: Encoding
    epoch: int = 0
    """The one that the weights are from."""
    hidden_units: int | None = None
    l2: float | None = None
    gamma: float | None = None
    posterior: Posterior | None = None
    parts: Rows | None = None
    """Given where a single fold's validation rows chose the networks: each row's part. The networks then
    take the parts in turn, and a row is answered by those that the other parts chose."""

    @property
    def network(self) -> Network:
        return network_of(self.architecture)

    @property
    def formula(self) -> Formula:
        return Formula(self.encoding, self.architecture, self.weights, self.loss.activation, self.posterior)

    def __getitem__(self, networks: slice) -> Self:
        return replace(self, weights=self.weights[networks])

    def at_temperature(self, temperature: float) -> Self:
        """With all logits divided by it, in the last layer's weights."""
        last = len(self.architecture.hidden)
        shapes = self.architecture.shapes
        factors = [1 / temperature if name in (f"kernel_{last}", f"bias_{last}") else 1 for name in shapes]
        sizes = [math.prod(shape) for shape in shapes.values()]
        return replace(self, weights=self.weights * np.repeat(factors, sizes).astype(self.weights.dtype))

    @property
    def rows_at_once(self) -> int:
        features = self.architecture.features
        units = self.architecture.activations - features
        copies = len(self.weights) if self.architecture.shortcuts or self.architecture.embedded else 1
        return max(FEWEST_ROWS_AT_ONCE, CELLS_AT_ONCE // (copies * features + len(self.weights) * units))

    def chunks(self, rows: Rows) -> Iterator[Rows]:
        size = self.rows_at_once
        return (rows[start : start + size] for start in range(0, len(rows), size))

    def predict(self, features_of: FeaturesOf, rows: Rows, models: int = 1) -> NDArray[np.float64]:
        """[models, rows, values]"""

        def mean(chunk: Rows) -> NDArray[np.float64]:
            decoded = self.decode(self._logits(features_of(chunk)))
            return decoded.reshape(models, -1, len(chunk), decoded.shape[1]).mean(axis=1)

        return np.concatenate(across_cores(mean, self.chunks(rows)), axis=1)

    def basis(self, features: NDArray[Any]) -> NDArray[np.float64]:
        """What the first network's last layer sees, and a 1 for its bias."""
        seen = self._signals(features).last_input[0]
        return np.column_stack([seen, np.ones(len(seen))])

    @on_host()
    def decode(self, logits: NDArray[Any]) -> NDArray[np.float64]:
        """[networks × rows, values]"""
        return self.encoding.target.decode(logits.reshape(-1, logits.shape[-1]), self.loss.activation)

    def predict_held_out(self, data: TrainingData, models: int = 1) -> tuple[Rows, NDArray[np.float64]]:
        """The validation rows, and each model's predictions by its networks that did not train on them."""
        if self.parts is not None:
            count = self.parts.max() + 1
            turns = [replace(self[part::count], parts=None).predict_held_out(data) for part in range(count)]
            return turns[0][0], np.choose(self.parts[:, None], [predicted for _, predicted in turns])
        parts = [
            self[place :: len(data.folds)].predict(partial(data.features_of, place), fold.validation, models)
            for place, fold in enumerate(data.folds)
        ]
        return np.concatenate([fold.validation for fold in data.folds]), np.concatenate(parts, axis=1)

    def training_losses(self, data: TrainingData) -> NDArray[np.float64]:
        """Each network's mean loss on its training rows, or on an even sample of many."""
        targets = data.targets(self.architecture.dtype)
        row_weights = np.ones(len(targets)) if data.row_weights is None else data.row_weights

        def of_fold(place: int) -> NDArray[np.float64]:
            networks = self[place :: len(data.folds)]
            train = data.folds[place].train
            sample = train[:: 1 + len(train) // LOSS_SAMPLE_ROWS]
            sums = np.zeros(len(networks.weights))
            for chunk in networks.chunks(sample):
                logits = ops.convert_to_tensor(networks._logits(data.features_of(place, chunk)))
                terms = ops.convert_to_numpy(self.loss.terms(logits, targets[chunk][None]))
                sums += terms.sum(axis=2, dtype=np.float64) @ row_weights[chunk]
            return sums / (row_weights[sample].sum() or 1)

        losses = np.zeros(len(self.weights))
        for place, own in enumerate(across_cores(of_fold, range(len(data.folds)))):
            losses[place :: len(data.folds)] = own
        return losses

    @cached_property
    def _variables(self) -> dict[str, NDArray[Any]]:
        return self.architecture.variables(self.weights.astype(self.architecture.dtype, copy=False), np)

    def _logits(self, features: NDArray[Any]) -> NDArray[Any]:
        return self._signals(features).logits

    @on_host()
    def _signals(self, features: NDArray[Any]) -> Signals:
        shared = features.astype(self.architecture.dtype, copy=False)[None]
        return forward(self.architecture, self._variables, shared)
