"""E(w) = (Σ loss + (l2 / 2) Σ w² + l1 Σ |w|) / n, over one batch."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from keras import ops

from .. import backend
from ..backend import Tensor
from ..networks.network import Network
from .batches import Batch, Chunk
from .losses import Loss
from .noise import Noise
from .settings import is_used
from .state import dot, for_each_network

CHUNK_CELLS = 2**20
"""Activations at once: enough to keep the cores busy, and few enough to stay in their cache."""


class Point(NamedTuple):
    weights: Tensor
    value: Tensor
    loss: Tensor
    """The value without the penalty."""
    gradient: Tensor


@dataclass(frozen=True)
class Objective:
    network: Network
    loss: Loss
    batch: Batch
    regularization: Any
    noise: Noise | None = None

    def evaluate(self, weights: Tensor) -> Point:
        loss, gradient = self.batch.sum(
            lambda chunk: backend.grad(lambda at: self.chunk_loss(at, chunk), weights),
            (for_each_network(weights), ops.zeros_like(weights)),
            self.chunk_rows(weights.shape[0]),
        )
        penalty, slope = self._penalty(weights)
        return Point(weights, loss + penalty, loss, gradient if slope is None else gradient + slope)

    def value(self, weights: Tensor) -> Tensor:
        zero, rows = for_each_network(weights), self.chunk_rows(weights.shape[0])
        return (
            self.batch.sum(lambda chunk: self.chunk_loss(weights, chunk), zero, rows)
            + self._penalty(weights)[0]
        )

    def loss_and_accuracy(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        def score(chunk: Chunk) -> tuple[Tensor, Tensor]:
            logits = self.network.logits(weights, chunk.features)
            counted = ops.cast(chunk.shares > 0, weights.dtype)
            right = ops.cast(self.loss.is_right(logits, chunk.targets), weights.dtype)
            return self.loss.total(logits, chunk.targets, chunk.shares), dot(right, counted)

        zero = for_each_network(weights)
        loss, right = self.batch.sum(score, (zero, zero), self.chunk_rows(weights.shape[0]))
        return loss, right / ops.sum(
            ops.cast(self.batch.rows.weight > 0, weights.dtype), axis=1, keepdims=True
        )

    def chunk_loss(self, weights: Tensor, chunk: Chunk) -> Tensor:
        features, masks = self.noise.apply(chunk) if self.noise else (chunk.features, [])
        return self.loss.total(self.network.logits(weights, features, masks), chunk.targets, chunk.shares)

    def chunk_rows(self, networks: int) -> int:
        if not self.loss.additive:
            return self.batch.size
        return max(256, CHUNK_CELLS // (networks * self.network.architecture.activations))

    def _penalty(self, weights: Tensor) -> tuple[Tensor, Tensor | None]:
        l2, l1 = self.regularization.l2, self.regularization.l1
        if not is_used(l2) and not is_used(l1):
            return 0.0, None
        rows, penalised = self.batch.rows.count, weights * self.network.penalised
        value = l2 / 2 * dot(penalised, penalised) + l1 * ops.sum(ops.abs(penalised), axis=1, keepdims=True)
        slope = l2 / rows * penalised + l1 / rows * ops.sign(penalised)
        return value / rows, slope * self.network.penalised
