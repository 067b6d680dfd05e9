"""Random numbers as a hash of where they are used.

Nothing is consumed, so a resumed run draws what an unbroken one would. On a CPU this is also many times
faster than XLA's own generators. Keys are uint32, [K, 1].
"""

import math

import numpy as np

from ..core.tensors import Tensor, backend, ops

SHUFFLE_ROUNDS = 16


def _constant(value: int) -> Tensor:
    return ops.convert_to_tensor(np.uint32(value))


def _mix(bits: Tensor) -> Tensor:
    """Chris Wellons' lowbias32: each bit in flips each bit out half of the time."""
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits = ops.bitwise_xor(bits, ops.right_shift(bits, _constant(shift))) * _constant(factor)
    return ops.bitwise_xor(bits, ops.right_shift(bits, _constant(16)))


def derive(key: Tensor, number: Tensor) -> Tensor:
    """An independent key for each number."""
    return _mix(key + (ops.cast(number, "uint32") + _constant(1)) * _constant(0x9E3779B9))


def _top_bits(key: Tensor, shape: tuple[int, ...]) -> Tensor:
    bits = ops.right_shift(derive(key, ops.arange(math.prod(shape), dtype="int32")), _constant(9))
    return ops.reshape(ops.cast(bits, "int32"), (key.shape[0], *shape))


def uniform(key: Tensor, shape: tuple[int, ...], dtype: str) -> Tensor:
    """[K, *shape], strictly between -1 and 1."""
    return (ops.cast(_top_bits(key, shape), dtype) + 0.5) / 2**22 - 1


def normal(key: Tensor, shape: tuple[int, ...], dtype: str) -> Tensor:
    return ops.erfinv(uniform(key, shape, dtype)) * math.sqrt(2)


def shuffled(key: Tensor, positions: Tensor, count: Tensor) -> Tensor:
    """Where a random permutation of range(count) sends these positions, without ever listing it.

    This is the swap-or-not shuffle of Hoang, Morris and Rogaway (2012).
    """

    def swap_or_not(carry: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
        turn, places = carry
        secret = derive(key, turn)
        partners = ops.cast(ops.right_shift(secret, _constant(1)), "int32") % count - places
        partners = ops.where(partners < 0, partners + count, partners)
        swaps = ops.cast(derive(secret, ops.maximum(places, partners)), "int32") < 0
        return turn + 1, ops.where(swaps, partners, places)

    start = ops.zeros((), "int32"), ops.broadcast_to(positions, (key.shape[0], ops.shape(positions)[0]))
    return backend.while_loop(lambda carry: carry[0] < SHUFFLE_ROUNDS, swap_or_not, start)[1]
