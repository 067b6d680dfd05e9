"""The objective's matrices of second derivatives, [K, P, P].

Both lay copies of the weights along the K axis, so that one backward pass gives many rows of a matrix.
"""

from keras import ops

from .. import backend
from ..backend import Tensor
from .batches import Chunk, add_up
from .objective import Objective

COLUMNS_AT_ONCE = 32
JACOBIAN_CELLS = 2**21


def gauss_newton(objective: Objective, weights: Tensor) -> Tensor:
    """The mean over rows and outputs of the outer products of their gradients."""
    networks, size = weights.shape
    outputs, zero = objective.network.architecture.outputs, ops.zeros((networks, size, size), weights.dtype)

    def over_rows(chunk: Chunk) -> Tensor:
        rows, width = chunk.features.shape[1:]
        features = ops.reshape(ops.broadcast_to(chunk.features, (networks, rows, width)), (-1, 1, width))

        def over_one(output: Tensor) -> Tensor:
            def whitened(copies: Tensor) -> Tensor:
                values = objective.loss.whitened(objective.network.logits(copies, features))
                return values * ops.one_hot(output, outputs, dtype=weights.dtype)

            jacobian = ops.reshape(backend.grad(whitened, _copy(weights, rows))[1], (networks, rows, size))
            return ops.einsum("krp,krq->kpq", jacobian * chunk.shares[:, :, None], jacobian)

        return add_up(over_one, outputs, zero)

    return objective.batch.sum(over_rows, zero, max(16, JACOBIAN_CELLS // (networks * size))) + _l2(objective)


def hessian(objective: Objective, weights: Tensor) -> Tensor:
    networks, size = weights.shape
    width = min(size, COLUMNS_AT_ONCE)
    copies, blocks = _copy(weights, width), -(-size // width)

    def fill(carry: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        first, matrix = carry
        axes = ops.one_hot(first + ops.arange(width, dtype="int32"), size, dtype=weights.dtype)
        axes = ops.tile(axes, (networks, 1))

        def over_rows(chunk: Chunk) -> Tensor:
            features, targets, shares = (
                each if each.shape[0] == 1 else _copy(each, width) for each in chunk[:3]
            )
            copied = Chunk(features, targets, shares, chunk.start)

            def slopes(at: Tensor) -> Tensor:
                return backend.grad(lambda at: objective.chunk_loss(at, copied), at)[1] * axes

            return backend.grad(slopes, copies)[1]

        block = objective.batch.sum(over_rows, ops.zeros_like(copies), objective.chunk_rows(networks * width))
        corner = ops.stack([0, first, 0])
        return first + width, ops.slice_update(matrix, corner, ops.reshape(block, (networks, width, size)))

    empty = ops.zeros((), "int32"), ops.zeros((networks, blocks * width, size), weights.dtype)
    return backend.while_loop(lambda carry: carry[0] < size, fill, empty)[1][:, :size] + _l2(objective)


def _copy(tensor: Tensor, times: int) -> Tensor:
    """Each network's part, `times` in a row."""
    networks, *rest = tensor.shape
    return ops.reshape(ops.broadcast_to(tensor[:, None], (networks, times, *rest)), (-1, *rest))


def _l2(objective: Objective) -> Tensor:
    network = objective.network
    diagonal = objective.regularization.l2 / objective.batch.rows.count * network.penalised**2
    return diagonal[:, None] * ops.eye(network.size, dtype=diagonal.dtype)
