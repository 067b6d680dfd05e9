from dataclasses import dataclass, replace
from typing import Literal, Self

from ...core.settings import Positive
from ...core.tensors import Tensor, as_float, backend, larger, ops
from ..state import Point
from .adam import Adam, AdamRule, Moments
from .base import Clock, Kernel

QUINTIC = (3.4445, -4.775, 2.0315)
"""Of s, s³ and s⁵. It lifts small singular values steeply, and keeps the others between 0.7 and 1.2."""
ITERATIONS = 4


class Muon(Adam):
    """The hidden layers' kernels step equally far in all directions of their momentum. The rest is Adam."""

    type: Literal["muon"] = "muon"  # type: ignore[assignment]
    learning_rate: Positive = 0.01
    kernel_rate: Positive = 0.12
    """About how far a hidden kernel's weights move in a step, as a multiple of `learning_rate`."""

    def rule(self) -> "MuonRule":
        return MuonRule(self.beta_1, self.beta_2, self.epsilon, self.kernel_rate)


@dataclass(frozen=True)
class MuonRule(AdamRule):
    """ΔW = −η · kernel_rate · √(longer side) · UVᵀ, for Nesterov's momentum USVᵀ (Jordan et al. 2024)."""

    kernel_rate: Tensor
    kernels: tuple[Kernel, ...] = ()

    @property
    def suits_interpreting(self) -> bool:
        return True

    def for_kernels(self, kernels: tuple[Kernel, ...]) -> Self:
        return replace(self, kernels=kernels)

    def update(self, point: Point, rate: Tensor, memory: Moments, clock: Clock) -> tuple[Tensor, Moments]:
        by_adam, memory = super().update(point, rate, memory, clock)
        momentum = memory.mean + (point.gradient - memory.mean) * (1 - self.beta_1)
        networks = momentum.shape[0]
        parts = []
        done = 0
        for start, rows, columns in self.kernels:
            parts.append(by_adam[:, done:start])
            done = start + rows * columns
            length = rate * self.kernel_rate * as_float(larger(rows, columns)) ** 0.5
            matrices = ops.reshape(momentum[:, start:done], (networks, rows, columns))
            parts.append(ops.reshape(orthogonalize(matrices, -length), (networks, -1)))
        return ops.concatenate([*parts, by_adam[:, done:]], axis=1), memory


def orthogonalize(matrices: Tensor, length: Tensor) -> Tensor:
    """Brings the singular values of [K, a, b] near `length`, by the iteration of Newton and Schulz.

    It runs on the Gram matrix of the side that is known to be shorter, so a tall matrix takes part in only
    two products.
    """
    _, rows, columns = matrices.shape
    if rows is not None and rows < columns:
        return _transposed(orthogonalize(_transposed(matrices), length))
    return matrices @ backend.fused(_inverse_root)(_transposed(matrices) @ matrices, length)


def _inverse_root(gram: Tensor, length: Tensor) -> Tensor:
    identity = ops.eye(gram.shape[1], dtype=gram.dtype)
    squared_norm = ops.sum(gram * identity, axis=(1, 2), keepdims=True) + 1e-24
    gram /= squared_norm
    linear, cubic, quintic = QUINTIC
    product = None
    for _ in range(ITERATIONS):
        factor = linear * identity + cubic * gram + quintic * (gram @ gram)
        product = factor if product is None else product @ factor
        gram = factor @ gram @ factor
    return product * (ops.rsqrt(squared_norm) * length[:, :, None])


def _transposed(matrices: Tensor) -> Tensor:
    return ops.transpose(matrices, (0, 2, 1))
