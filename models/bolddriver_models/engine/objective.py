"""The function that training minimises, and its gradient, on one batch of rows.

For a network with n training rows it is

    E(w) = (mean loss over the batch) + ((l2 / 2) Σ w² + l1 Σ |w|) / n

The penalty is divided by n, and not by the size of the batch, so that a mini-batch gives an estimate of the
same E as all rows do. Biases are not penalised.

w is a weight as the layer uses it. A rescaled network, such as the default one, stores each weight divided by
a fixed *gain*. `Network.penalty_gains` holds each weight's gain, and 0 for a bias.

Several networks train side by side, so every result has a value for each. A batch is summed in *chunks* of
rows, which bounds the memory that it takes.
"""

from dataclasses import dataclass
from typing import Annotated

from keras import ops

from .. import backend
from ..core.shapes import PerNetwork, Weights
from ..core.tensors import Tensor, dot, full_column, is_known, is_used, larger
from ..methods.hyperparameters import Penalty
from ..methods.losses.base import Loss
from ..methods.state import Point
from ..network.network import Network
from .batches import Batch, Chunk
from .examples import Features
from .noise import NoiseSource

CHUNK_CELLS = 2**20
"""How many activations a chunk may have, over all its rows and networks. They are enough to keep the cores
busy, and few enough to stay in their cache.
"""
CHUNK_CELLS_ON_A_GPU = 2**26
"""On a GPU only memory limits a chunk, and each chunk costs a launch of every kernel."""
LOWEST_CHUNK_LIMIT = 256
"""However large the networks are, a chunk may have this many rows."""


@dataclass(frozen=True)
class BatchObjective:
    """The objective of all networks on one batch."""

    network: Network
    loss: Loss
    batch: Batch
    penalty: Penalty
    noise: NoiseSource | None = None
    input_masks: Annotated[Tensor, "networks features"] | None = None
    """What each network multiplies its features by, so that it can leave some out or weaken them."""

    def evaluate(self, weights: Weights) -> Point:
        """Compute the objective with its gradient."""
        loss, gradient = self.batch.sum(
            lambda chunk: backend.grad(lambda at: self.chunk_loss(at, chunk), weights),
            (full_column(weights), ops.zeros_like(weights)),
            self.chunk_rows(weights.shape[0]),
        )
        penalty, slope = self._penalty(weights)
        return Point(weights, loss + penalty, loss, gradient if slope is None else gradient + slope)

    def value(self, weights: Weights) -> PerNetwork:
        """Compute the objective without its gradient."""
        rows = self.chunk_rows(weights.shape[0])
        loss = self.batch.sum(lambda chunk: self.chunk_loss(weights, chunk), full_column(weights), rows)
        penalty, _ = self._penalty(weights)
        return loss + penalty

    def loss_and_accuracy(self, weights: Weights) -> tuple[PerNetwork, PerNetwork]:
        """Score a `WholeBatch`, without noise or penalty. The accuracy is not weighted."""

        def score(chunk: Chunk) -> tuple[PerNetwork, PerNetwork]:
            logits = self.network.logits(weights, self._masked(chunk.features))
            counted = ops.cast(chunk.shares > 0, weights.dtype)
            right = ops.cast(self.loss.is_right(logits, chunk.targets), weights.dtype)
            return self.loss.total(logits, chunk.targets, chunk.shares), dot(right, counted)

        zero = full_column(weights)
        loss, right = self.batch.sum(score, (zero, zero), self.chunk_rows(weights.shape[0]))
        rows = ops.sum(ops.cast(self.batch.rows.weight > 0, weights.dtype), axis=1, keepdims=True)
        return loss, right / rows

    def chunk_loss(self, weights: Weights, chunk: Chunk) -> PerNetwork:
        """Compute one chunk's part of the batch's mean loss."""
        features, dropout_masks = self.noise.apply(chunk) if self.noise else (chunk.features, [])
        logits = self.network.logits(weights, self._masked(features), dropout_masks)
        return self.loss.total(logits, chunk.targets, chunk.shares)

    def chunk_rows(self, networks: int) -> Tensor | None:
        """Give the most rows in a chunk, or None for a loss that must see the whole batch at once."""
        if not self.loss.additive:
            return None
        cells = CHUNK_CELLS_ON_A_GPU if backend.uses_gpu() else CHUNK_CELLS
        return larger(LOWEST_CHUNK_LIMIT, cells // (networks * self.network.architecture.activations))

    def _masked(self, features: Features) -> Features:
        masks = self.input_masks
        if masks is None:
            return features
        if is_known(width := ops.shape(masks)[1]):
            return features * masks[:, None]
        # A graph that runs without XLA is traced once, for runs with masks and without. Their width, which is
        # 0 if there are none, is then known only when the graph runs.
        return backend.cond(width > 0, lambda each: each * masks[:, None], features)

    def _penalty(self, weights: Weights) -> tuple[PerNetwork, Weights | None]:
        """Give the penalty's value and its gradient, which is None if there is no penalty."""
        l2, l1 = self.penalty.l2, self.penalty.l1
        if not is_used(l2) and not is_used(l1):
            return 0.0, None
        rows = self.batch.rows.count
        penalised = weights * self.network.penalty_gains
        value = l2 / 2 * dot(penalised, penalised) + l1 * ops.sum(ops.abs(penalised), axis=1, keepdims=True)
        slope = l2 / rows * penalised + l1 / rows * ops.sign(penalised)
        # By the chain rule, the gradient for the stored weights takes the gains once more.
        return value / rows, slope * self.network.penalty_gains
