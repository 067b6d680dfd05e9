"""Muon: momentum whose singular values are all set to about 1 before each step (Jordan et al. 2024).

The gradient of a layer's weight matrix, its kernel, is usually dominated by a few directions, and so the
others hardly learn. Muon replaces the momentum USVᵀ by UVᵀ, which steps equally far in all of them. A
singular value decomposition would be too slow for every step, so a few Newton-Schulz iterations approximate
it with matrix products alone.

That suits only the kernels of the hidden layers. Biases, the output layer and all other weights use Adam.
"""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from ...core.settings import Positive
from ...core.shapes import PerNetwork, Weights
from ...core.tensors import Tensor, as_float, backend, larger, ops
from ..state import Point
from .adam import Adam, Moments
from .base import Kernel, Rule, StepInfo

QUINTICS = (
    (4.2398, -12.491, 9.2252),
    (4.2109, -12.2516, 9.0154),
    (4.0888, -11.2718, 8.1606),
    (4.6419, -10.1823, 6.8114),
)
"""The coefficients of s, s³ and s⁵ in the polynomials that the iterations apply to each singular value s.

Each is the minimax fit of a constant, on the range that the one before leaves. With n iterations the last n
are used. The singular values start at 1 or less, and end between 0.7 and 1.3 unless they were very small. The
smallest that gets there is 0.17 with one iteration, 0.04 with two, 0.0095 with three and 0.0023 with four.
"""


KernelShaped = Annotated[Tensor, "networks rows columns"]
"""One layer's momentum or step, as a matrix for each network."""


class Muon(Adam):
    """The hidden layers' kernels step equally far in all directions of their momentum. The rest is Adam."""

    type: Literal["muon"] = "muon"  # type: ignore[assignment]
    learning_rate: Positive = 0.01
    kernel_rate: Positive = 0.12
    """About how far a hidden kernel's weights move in a step, as a multiple of `learning_rate`."""
    iterations: Annotated[int, Field(ge=1, le=len(QUINTICS))] = 4
    """How many Newton-Schulz iterations each step takes. Each one more reaches directions that are four times
    weaker.
    """

    def rule(self) -> Rule[Any]:
        return MuonRule(self, self.kernel_rate, self.iterations)


class Momenta(NamedTuple):
    """The momentum of each hidden kernel, and Adam's memory for all other weights."""

    of_kernels: tuple[Tensor, ...]
    of_others: Moments


@dataclass(frozen=True)
class MuonRule(Rule[Momenta]):
    """A kernel's step is −η · kernel_rate · √(its longer side) · UVᵀ, where USVᵀ is its Nesterov momentum."""

    adam: Adam
    """The rule for all weights but the hidden kernels."""
    kernel_rate: PerNetwork
    iterations: int
    kernels: tuple[Kernel, ...] = ()

    @property
    def suits_interpreting(self) -> bool:
        return True

    def for_kernels(self, kernels: tuple[Kernel, ...]) -> Self:
        return replace(self, kernels=kernels)

    def init(self, weights: Weights) -> Momenta:
        kernels, others = self._split(ops.zeros_like(weights))
        return Momenta(tuple(kernels), self.adam.init(ops.concatenate(others, axis=1)))

    def update(
        self, point: Point, rate: PerNetwork, memory: Momenta, step_info: StepInfo
    ) -> tuple[Weights, Momenta]:
        gradients, others = self._split(point.gradient)
        of_others = point._replace(gradient=ops.concatenate(others, axis=1))
        by_adam, moments = self.adam.update(of_others, rate, memory.of_others, step_info)
        # Adam's step is cut into the stretch before the first kernel, and the one that follows each kernel.
        first, *following = backend.split(by_adam, [ops.shape(each)[1] for each in others])

        beta = self.adam.beta_1
        parts = [first]
        means = []
        by_kernel = zip(self.kernels, gradients, memory.of_kernels, following, strict=True)
        for kernel, gradient, mean, after in by_kernel:
            difference = gradient - mean
            means.append(mean + difference * (1 - beta))
            # Nesterov's momentum looks ahead: it is the running mean after taking this gradient in twice.
            nesterov = mean + difference * (1 - beta * beta)
            parts += [self._step(kernel, nesterov, rate), after]
        return ops.concatenate(parts, axis=1), Momenta(tuple(means), moments)

    def without_momentum(self, memory: Momenta) -> Momenta:
        means = tuple(map(ops.zeros_like, memory.of_kernels))
        return Momenta(means, self.adam.without_momentum(memory.of_others))

    def _split(self, flat: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """Cuts flat weights into the hidden kernels, and the stretches before, between and after them."""
        sizes = []
        done = 0
        for start, rows, columns in self.kernels:
            sizes += [start - done, rows * columns]
            done = start + rows * columns
        parts = backend.split(flat, [*sizes, ops.shape(flat)[1] - done])
        return parts[1::2], parts[::2]

    def _step(self, kernel: Kernel, momentum: Tensor, rate: PerNetwork) -> Tensor:
        """Gives one kernel's step, flattened again."""
        networks = momentum.shape[0]
        length = rate * self.kernel_rate * as_float(larger(kernel.rows, kernel.columns)) ** 0.5
        matrices = ops.reshape(momentum, (networks, kernel.rows, kernel.columns))
        return ops.reshape(orthogonalize(matrices, -length, self.iterations), (networks, -1))


def orthogonalize(matrices: KernelShaped, length: PerNetwork, iterations: int) -> KernelShaped:
    """Brings the singular values of each matrix M near `length`, by computing M (MᵀM)^(−1/2).

    The iteration runs on the Gram matrix MᵀM of the shorter side, so a tall M takes part in only two
    products. In a graph that serves all tables the number of rows is unknown, and M is taken to be tall.
    """
    _, rows, columns = matrices.shape
    if rows is not None and rows < columns:
        return _transposed(orthogonalize(_transposed(matrices), length, iterations))
    return matrices @ backend.fused(_inverse_root)(_transposed(matrices) @ matrices, length, iterations)


def _inverse_root(gram: Tensor, length: PerNetwork, iterations: int) -> Tensor:
    """Approximates `length` times the inverse square root of a Gram matrix."""
    identity = ops.eye(gram.shape[1], dtype=gram.dtype)
    # The iteration needs eigenvalues of at most 1. The Frobenius norm bounds them more tightly than the
    # trace, but its squares could overflow unless the matrix is divided by the trace first.
    trace = _sum(gram * identity) + 1e-24
    norm = trace * (ops.sqrt(_sum(ops.square(gram / trace))) + 1e-6)
    gram /= norm
    product = None
    for linear, cubic, quintic in QUINTICS[-iterations:]:
        factor = linear * identity + cubic * gram + quintic * (gram @ gram)
        product = factor if product is None else product @ factor
        gram = factor @ gram @ factor
    return product * (ops.rsqrt(norm) * length[:, :, None])


def _sum(matrices: Tensor) -> Tensor:
    return ops.sum(matrices, axis=(1, 2), keepdims=True)


def _transposed(matrices: Tensor) -> Tensor:
    return ops.transpose(matrices, (0, 2, 1))
