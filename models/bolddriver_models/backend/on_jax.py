"""For float64, set `KERAS_X64_MODE=explicit_x64` and `JAX_ENABLE_X64=1`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import keras

T = TypeVar("T")

OutOfMemory: type[Exception] = jax.errors.JaxRuntimeError


def has_gpu() -> bool:
    return jax.default_backend() == "gpu"


def has_spare_core() -> bool:
    return False


def can_interpret() -> bool:
    """JAX traces with known shapes only."""
    return False


def place(array: Any) -> Any:
    return keras.ops.convert_to_tensor(array, array.dtype.name)


def jit(function: Callable[..., T]) -> Callable[..., T]:
    return jax.jit(function)


def interpret(function: Callable[..., T], shapes: Any) -> Callable[..., T]:
    return function


def fused(function: Callable[..., T]) -> Callable[..., T]:
    return function


def grad(function: Callable[[Any], Any], at: Any) -> tuple[Any, Any]:
    value, pull_back = jax.vjp(function, at)
    return value, pull_back(jax.numpy.ones_like(value))[0]


def split(rows: Any, sizes: Sequence[Any]) -> list[Any]:
    return list(jax.lax.split(rows, sizes, axis=1))


def take(values: Any, places: Any, axis: int = 0) -> Any:
    return jax.numpy.take(values, places, axis=axis, mode="clip")


def while_loop(condition: Callable[[T], Any], body: Callable[[T], T], carry: T) -> T:
    return jax.lax.while_loop(condition, body, carry)


def cond(predicate: Any, then: Callable[[T], T], operand: T) -> T:
    return jax.lax.cond(predicate, then, lambda operand: operand, operand)


def cholesky_solve(matrices: Any, vectors: Any) -> Any:
    factors = jax.numpy.linalg.cholesky(matrices)
    return jax.scipy.linalg.cho_solve((factors, True), vectors[..., None])[..., 0]
