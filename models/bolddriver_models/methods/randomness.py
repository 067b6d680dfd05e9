"""Random numbers that are a hash of where they are used.

An ordinary generator has a state that every draw advances, which a checkpoint would have to save. Here a
*key* is derived from the seed, the epoch, the step and so on, and the numbers are a pure function of that
key, as in JAX. So a resumed run draws just what an unbroken one would. On a CPU this is also many times
faster than XLA's own generators.

A key is one uint32 for each network.
"""

import math
from typing import Annotated

import numpy as np

from ..core.shapes import PerNetwork, Scalar
from ..core.tensors import Tensor, ops

SHUFFLE_ROUNDS = 16
"""Each round moves half of the rows, so after 16 a row has stayed put by accident once in 65,536 times."""


def _constant(value: int) -> Tensor:
    return ops.convert_to_tensor(np.uint32(value))


def _mix(bits: Tensor) -> Tensor:
    """Scrambles 32 bits by Chris Wellons' lowbias32 hash, whose shifts and factors these are.

    A change to any input bit flips each output bit half of the time.
    """
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B)):
        bits = ops.bitwise_xor(bits, ops.right_shift(bits, _constant(shift))) * _constant(factor)
    return ops.bitwise_xor(bits, ops.right_shift(bits, _constant(16)))


def derive(key: PerNetwork, number: Tensor) -> Tensor:
    """Derives an independent key from `key` for each `number`."""
    # The factor is 2³² over the golden ratio, which spreads consecutive numbers far apart.
    return _mix(key + (ops.cast(number, "uint32") + _constant(1)) * _constant(0x9E3779B9))


def _top_bits(key: PerNetwork, shape: tuple[int, ...]) -> Tensor:
    """Draws whole numbers of 23 bits, which float32 holds exactly."""
    bits = ops.right_shift(derive(key, ops.arange(math.prod(shape), dtype="int32")), _constant(9))
    return ops.reshape(ops.cast(bits, "int32"), (key.shape[0], *shape))


def uniform(key: PerNetwork, shape: tuple[int, ...], dtype: str) -> Tensor:
    """Draws an array of this shape for each network, with values strictly between -1 and 1."""
    return (ops.cast(_top_bits(key, shape), dtype) + 0.5) / 2**22 - 1


def normal(key: PerNetwork, shape: tuple[int, ...], dtype: str) -> Tensor:
    """Draws an array of this shape for each network, from the standard normal distribution."""
    return ops.erfinv(uniform(key, shape, dtype)) * math.sqrt(2)


def shuffled(
    key: PerNetwork, positions: Annotated[Tensor, "positions"], count: Scalar
) -> Annotated[Tensor, "networks positions"]:
    """Tells where a random permutation of `range(count)` sends these positions, without ever listing it.

    This is the swap-or-not shuffle of Hoang, Morris and Rogaway (2012). Each round pairs every position with
    a partner, and a coin that both share decides whether they swap. It needs no sorting, and `count` may be a
    tensor.
    """

    def swap_or_not(turn: Scalar, places: Tensor) -> Tensor:
        secret = derive(key, turn)
        # Two places are partners if they add up to this round's random number, modulo `count`.
        partners = ops.cast(ops.right_shift(secret, _constant(1)), "int32") % count - places
        partners = ops.where(partners < 0, partners + count, partners)
        # The coin is the sign bit of a hash of the pair's larger place, so both see the same one.
        swaps = ops.cast(derive(secret, ops.maximum(places, partners)), "int32") < 0
        return ops.where(swaps, partners, places)

    start = ops.broadcast_to(positions, (key.shape[0], ops.shape(positions)[0]))
    return ops.fori_loop(0, SHUFFLE_ROUNDS, swap_or_not, start)
