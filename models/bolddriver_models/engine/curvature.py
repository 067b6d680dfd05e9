"""The objective's matrices of second derivatives, with a row and a column for each weight.

Newton's method takes the exact Hessian. Levenberg-Marquardt and Bayesian networks take the Gauss-Newton
approximation of it.

A backward pass gives one gradient for each network, and a matrix needs many gradients. So both functions make
copies of each network, which the engine treats as further networks. Each copy is given another row of the
data, or another column of the matrix, and one backward pass serves them all. That works because
`backend.grad` gives a function's value and the gradient of its sum, and no copy affects another's value.
"""

from keras import ops

from .. import backend
from ..core.shapes import Matrices, Weights
from ..core.tensors import Tensor, count_parts
from .batches import Chunk, add_up
from .objective import BatchObjective

HESSIAN_COLUMNS_AT_ONCE = 32
"""How many columns of the Hessian one pass computes."""
JACOBIAN_CELLS = 2**21
"""About how many entries of the Jacobian are held at once."""


class CurvedObjective(BatchObjective):
    """An objective that also gives its Hessian, and the Gauss-Newton approximation of it."""

    def gauss_newton(self, weights: Weights) -> Matrices:
        """Give JᵀJ, averaged over the rows, plus the curvature of the L2 penalty.

        J holds the gradient of each output in each row, *whitened*: scaled by the square root of the loss's
        expected curvature, so that JᵀJ takes that curvature into account. There is one copy of a network for
        each row. A chunk's `shares` are its rows' weights in the average.
        """
        networks, size = weights.shape
        outputs = self.network.architecture.outputs
        zero = ops.zeros((networks, size, size), weights.dtype)

        def over_rows(chunk: Chunk) -> Tensor:
            rows, width = chunk.features.shape[1:]
            features = ops.reshape(ops.broadcast_to(chunk.features, (networks, rows, width)), (-1, 1, width))

            def over_one(output: Tensor) -> Tensor:
                def whitened(copies: Tensor) -> Tensor:
                    values = self.loss.whitened(self.network.logits(copies, features))
                    return values * ops.one_hot(output, outputs, dtype=weights.dtype)

                _, slopes = backend.grad(whitened, _copy(weights, rows))
                jacobian = ops.reshape(slopes, (networks, rows, size))
                shares = chunk.shares
                if self.loss.several_targets:  # A row that lacks this target tells nothing of its curvature.
                    is_gap = ops.isnan(ops.take(chunk.targets, output, axis=2))
                    shares *= ops.cast(ops.logical_not(is_gap), weights.dtype)
                return ops.einsum("krp,krq->kpq", jacobian * shares[:, :, None], jacobian)

            return add_up(over_one, outputs, zero)

        return self.batch.sum(over_rows, zero, max(16, JACOBIAN_CELLS // (networks * size))) + self._l2()

    def hessian(self, weights: Weights) -> Matrices:
        """Give the exact second derivatives, a block of columns at a time.

        Column i is the gradient of the i-th part of the gradient. There is one copy of a network for each
        column of the block.
        """
        networks, size = weights.shape
        width = min(size, HESSIAN_COLUMNS_AT_ONCE)
        copies = _copy(weights, width)

        def fill(turn: Tensor, matrix: Tensor) -> Tensor:
            first = turn * width
            axes = ops.one_hot(first + ops.arange(width, dtype="int32"), size, dtype=weights.dtype)
            axes = ops.tile(axes, (networks, 1))

            def over_rows(chunk: Chunk) -> Tensor:
                # A first axis of length 1 is shared by all networks, and broadcasts over the copies too.
                features, targets, shares = (
                    each if each.shape[0] == 1 else _copy(each, width) for each in chunk[:3]
                )
                copied = Chunk(features, targets, shares, chunk.start)

                def slopes(at: Tensor) -> Tensor:
                    return backend.grad(lambda at: self.chunk_loss(at, copied), at)[1] * axes

                return backend.grad(slopes, copies)[1]

            block = self.batch.sum(over_rows, ops.zeros_like(copies), self.chunk_rows(networks * width))
            block = ops.reshape(block, (networks, width, size))
            return ops.slice_update(matrix, ops.stack([0, first, 0]), block)

        # The blocks must be of one width, so the last may run past `size`. Its spare part is cut off.
        blocks = count_parts(size, width)
        empty = ops.zeros((networks, blocks * width, size), weights.dtype)
        return ops.fori_loop(0, blocks, fill, empty)[:, :size] + self._l2()

    def _l2(self) -> Matrices:
        """Give the Hessian of the L2 penalty, which is diagonal.

        The penalty multiplies each weight by its entry in `penalty_gains`, which is 0 for a bias.
        """
        diagonal = self.penalty.l2 / self.batch.rows.count * self.network.penalty_gains**2
        return diagonal[:, None] * ops.eye(self.network.architecture.size, dtype=diagonal.dtype)


def _copy(tensor: Tensor, times: int) -> Tensor:
    """Repeat each network's part of a tensor along the first axis, as in `a a a b b b`."""
    networks, *rest = tensor.shape
    return ops.reshape(ops.broadcast_to(tensor[:, None], (networks, times, *rest)), (-1, *rest))
