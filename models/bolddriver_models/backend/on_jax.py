"""For float64, set `KERAS_X64_MODE=explicit_x64` and `JAX_ENABLE_X64=1`."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import keras

T = TypeVar("T")

OutOfMemory: type[Exception] = jax.errors.JaxRuntimeError


def place(array: Any) -> Any:
    return keras.ops.convert_to_tensor(array, array.dtype.name)


def jit(function: Callable[..., T]) -> Callable[..., T]:
    return jax.jit(function)


def grad(function: Callable[[Any], Any], at: Any) -> tuple[Any, Any]:
    value, pull_back = jax.vjp(function, at)
    return value, pull_back(jax.numpy.ones_like(value))[0]


def vmap(function: Callable[[Any], T], elements: Any) -> T:
    return jax.vmap(function)(elements)


def while_loop(condition: Callable[[T], Any], body: Callable[[T], T], carry: T) -> T:
    return jax.lax.while_loop(condition, body, carry)


def cond(predicate: Any, then: Callable[[T], T], operand: T) -> T:
    return jax.lax.cond(predicate, then, lambda operand: operand, operand)


def cholesky_solve(matrices: Any, vectors: Any) -> Any:
    factors = jax.numpy.linalg.cholesky(matrices)
    return jax.scipy.linalg.cho_solve((factors, True), vectors[..., None])[..., 0]
