"""Runs formulas that are written on `ops` with NumPy, in place of Keras.

A finished network is evaluated many times on few rows, where a NumPy call costs a hundredth of TensorFlow's
and needs no compiling. "Host" means the CPU's own memory, as opposed to a device's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from .tensors import using

Array = NDArray[Any]

SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805


class NumpyOps:
    """NumPy under the names of `keras.ops`. Only what it lacks, or names differently, is defined here."""

    cast = staticmethod(np.astype)
    sigmoid = staticmethod(special.expit)

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def elu(self, values: Array, alpha: float = 1.0) -> Array:
        return np.where(values > 0, values, alpha * np.expm1(values))

    def gelu(self, values: Array, approximate: bool) -> Array:
        assert not approximate
        return values * special.ndtr(values)

    def mod(self, integers: Array, divisor: int) -> Array:
        """Gives the remainders. NumPy vectorises the division by one integer, but not its `mod`."""
        return integers - integers // divisor * divisor

    def relu(self, values: Array) -> Array:
        return np.maximum(values, 0)

    def selu(self, values: Array) -> Array:
        return SELU_SCALE * self.elu(values, SELU_ALPHA)

    def silu(self, values: Array) -> Array:
        return values * special.expit(values)

    def softmax(self, values: Array) -> Array:
        return special.softmax(values, axis=-1)

    def softplus(self, values: Array) -> Array:
        return np.logaddexp(values, 0)

    def softsign(self, values: Array) -> Array:
        return values / (1 + np.abs(values))


@contextmanager
def on_host() -> Iterator[None]:
    """Makes `ops` take and give NumPy arrays within the block. Overflow raises no warning, as on a device."""
    with using(NumpyOps()), np.errstate(all="ignore"):
        yield
