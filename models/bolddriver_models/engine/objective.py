"""E(w) = (Σ loss + (l2 / 2) Σ w² + l1 Σ |w|) / n, over one batch."""

from dataclasses import dataclass

from keras import ops

from .. import backend
from ..core.tensors import Tensor, dot, for_each_network, is_known, is_used, larger
from ..methods.hyperparameters import Penalty
from ..methods.losses.base import Loss
from ..methods.state import Point
from ..network.network import Network
from .batches import Batch, Chunk
from .noise import NoiseSource

CHUNK_CELLS = 2**20
"""Activations at once: enough to keep the cores busy, and few enough to stay in their cache."""
CHUNK_CELLS_ON_A_GPU = 2**26
"""There only memory sets a limit, and each chunk costs a launch of every kernel."""


@dataclass(frozen=True)
class BatchObjective:
    network: Network
    loss: Loss
    batch: Batch
    penalty: Penalty
    noise: NoiseSource | None = None
    input_masks: Tensor | None = None

    def evaluate(self, weights: Tensor) -> Point:
        loss, gradient = self.batch.sum(
            lambda chunk: backend.grad(lambda at: self.chunk_loss(at, chunk), weights),
            (for_each_network(weights), ops.zeros_like(weights)),
            self.chunk_rows(weights.shape[0]),
        )
        penalty, slope = self._penalty(weights)
        return Point(weights, loss + penalty, loss, gradient if slope is None else gradient + slope)

    def value(self, weights: Tensor) -> Tensor:
        rows = self.chunk_rows(weights.shape[0])
        loss = self.batch.sum(lambda chunk: self.chunk_loss(weights, chunk), for_each_network(weights), rows)
        penalty, _ = self._penalty(weights)
        return loss + penalty

    def loss_and_accuracy(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        def score(chunk: Chunk) -> tuple[Tensor, Tensor]:
            logits = self.network.logits(weights, self._masked(chunk.features))
            counted = ops.cast(chunk.shares > 0, weights.dtype)
            right = ops.cast(self.loss.is_right(logits, chunk.targets), weights.dtype)
            return self.loss.total(logits, chunk.targets, chunk.shares), dot(right, counted)

        zero = for_each_network(weights)
        loss, right = self.batch.sum(score, (zero, zero), self.chunk_rows(weights.shape[0]))
        rows = ops.sum(ops.cast(self.batch.rows.weight > 0, weights.dtype), axis=1, keepdims=True)
        return loss, right / rows

    def chunk_loss(self, weights: Tensor, chunk: Chunk) -> Tensor:
        features, masks = self.noise.apply(chunk) if self.noise else (chunk.features, [])
        logits = self.network.logits(weights, self._masked(features), masks)
        return self.loss.total(logits, chunk.targets, chunk.shares)

    def chunk_rows(self, networks: int) -> Tensor | None:
        if not self.loss.additive:
            return None
        cells = CHUNK_CELLS_ON_A_GPU if backend.uses_gpu() else CHUNK_CELLS
        return larger(256, cells // (networks * self.network.architecture.activations))

    def _masked(self, features: Tensor) -> Tensor:
        masks = self.input_masks
        if masks is None:
            return features
        if is_known(width := ops.shape(masks)[1]):
            return features * masks[:, None]
        return backend.cond(width > 0, lambda each: each * masks[:, None], features)

    def _penalty(self, weights: Tensor) -> tuple[Tensor, Tensor | None]:
        """Its value and its gradient."""
        l2, l1 = self.penalty.l2, self.penalty.l1
        if not is_used(l2) and not is_used(l1):
            return 0.0, None
        rows = self.batch.rows.count
        penalised = weights * self.network.penalised
        value = l2 / 2 * dot(penalised, penalised) + l1 * ops.sum(ops.abs(penalised), axis=1, keepdims=True)
        slope = l2 / rows * penalised + l1 / rows * ops.sign(penalised)
        return value / rows, slope * self.network.penalised
