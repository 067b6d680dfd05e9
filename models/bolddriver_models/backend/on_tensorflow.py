from collections.abc import Callable
from typing import Any, TypeVar

import tensorflow as tf

T = TypeVar("T")

OutOfMemory: type[Exception] = tf.errors.ResourceExhaustedError


def place(array: Any) -> Any:
    """Copy to the device now. TensorFlow would otherwise wait for the first use."""
    try:
        return tf.identity(array)
    except tf.errors.InternalError as failure:  # How it reports a copy that has no room.
        raise tf.errors.ResourceExhaustedError(None, None, failure.message) from failure


def jit(function: Callable[..., T]) -> Callable[..., T]:
    """Traces first, where XLA is not in sight, and compiles that trace.

    Under XLA `vectorized_map` makes a function of its own, and the gradient of a concatenation across that
    border turns the data into compile-time constants.
    """
    traced, programs = tf.function(function, autograph=False), dict[Any, Callable[..., T]]()

    def call(*arguments: Any) -> T:
        trace = traced.get_concrete_function(*arguments)
        if trace not in programs:
            programs[trace] = tf.function(lambda *each: trace(*each), jit_compile=True, autograph=False)
        return programs[trace](*arguments)

    return call


def grad(function: Callable[[Any], Any], at: Any) -> tuple[Any, Any]:
    """`function(at)`, and the gradient of its sum."""
    with tf.GradientTape() as tape:
        tape.watch(at)
        value = function(at)
    return value, tape.gradient(value, at, unconnected_gradients="zero")


def vmap(function: Callable[[Any], T], elements: Any) -> T:
    return tf.vectorized_map(function, elements, fallback_to_while_loop=False)


def while_loop(condition: Callable[[T], Any], body: Callable[[T], T], carry: T) -> T:
    return tf.while_loop(condition, lambda carry: [body(carry)], [carry])[0]


def cond(predicate: Any, then: Callable[[T], T], operand: T) -> T:
    return tf.cond(predicate, lambda: then(operand), lambda: operand)


def cholesky_solve(matrices: Any, vectors: Any) -> Any:
    """NaN where a matrix is not positive definite."""
    return tf.linalg.cholesky_solve(tf.linalg.cholesky(matrices), vectors[..., None])[..., 0]
