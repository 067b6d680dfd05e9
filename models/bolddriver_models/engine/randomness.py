"""Random numbers as a hash of where they are used.

Nothing is consumed, so a resumed run draws what an unbroken one would. On a CPU this is also many times
faster than XLA's own generators. Keys are uint32, [K, 1].
"""

import math

import numpy as np
from keras import ops

from ..backend import Tensor

SHUFFLE_ROUNDS = 12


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


def shuffle_keys(key: Tensor, count: int) -> tuple[Tensor, Tensor]:
    keys = derive(key, ops.arange(SHUFFLE_ROUNDS, dtype="int32"))
    pivots = ops.cast(ops.right_shift(_mix(keys), _constant(1)), "int32") % count
    return keys, pivots


def shuffled(positions: Tensor, count: int, keys: Tensor, pivots: Tensor) -> Tensor:
    """Where a random permutation of range(count) sends these positions, without ever listing it.

    This is the swap-or-not shuffle of Hoang, Morris and Rogaway (2012).
    """
    for turn in range(SHUFFLE_ROUNDS):
        partners = pivots[:, turn : turn + 1] - positions
        partners = ops.where(partners < 0, partners + count, partners)
        coin = ops.bitwise_xor(ops.cast(ops.maximum(positions, partners), "uint32"), keys[:, turn : turn + 1])
        coin *= _constant(0x7FEB352D)
        coin = ops.bitwise_xor(coin, ops.right_shift(coin, _constant(15))) * _constant(0x846CA68B)
        positions = ops.where(ops.cast(coin, "int32") < 0, partners, positions)
    return positions
