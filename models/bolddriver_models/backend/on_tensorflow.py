import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import keras
import numpy as np
import tensorflow as tf

T = TypeVar("T")

OutOfMemory: type[Exception] = tf.errors.ResourceExhaustedError

# Otherwise a session takes the threads of whatever ran first.
os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "1"

_is_interpreted = ContextVar("is_interpreted", default=False)


def has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


def can_interpret() -> bool:
    """A GPU would wait for the host at every operation."""
    return not has_gpu()


def place(array: Any) -> Any:
    """Copy to the device now. TensorFlow would otherwise wait for the first use."""
    try:
        return tf.identity(array)
    except tf.errors.InternalError as failure:  # How it reports a copy that has no room.
        raise tf.errors.ResourceExhaustedError(None, None, failure.message) from failure


def jit(function: Callable[..., T]) -> Callable[..., T]:
    return tf.function(function, jit_compile=True, autograph=False)


def interpret(
    function: Callable[..., T], shapes: Callable[..., Sequence[tuple[int | None, ...]]]
) -> Callable[..., T]:
    """Runs as a graph, without XLA. `shapes` gives that of each argument, with None for any length."""
    session = _session()
    traces: dict[tuple[tf.TensorSpec, ...], tuple[list[Any], T]] = {}

    def trace(arguments: Any, specs: Sequence[tf.TensorSpec]) -> tuple[list[Any], T]:
        _is_interpreted.set(True)
        with session.graph.as_default():
            inputs = [tf.compat.v1.placeholder(spec.dtype, spec.shape) for spec in specs]
            return inputs, function(*keras.tree.pack_sequence_as(arguments, inputs))

    def call(*arguments: Any) -> T:
        leaves = [np.asarray(memoryview(each)) for each in keras.tree.flatten(arguments)]
        specs = tuple(map(tf.TensorSpec, shapes(*arguments), (each.dtype for each in leaves)))
        if specs not in traces:
            traces[specs] = copy_context().run(trace, arguments, specs)
        inputs, outputs = traces[specs]
        return session.run(outputs, dict(zip(inputs, leaves, strict=True)))

    return call


@cache
def _session() -> tf.compat.v1.Session:
    """Its operations are too small to share out: each takes one core, and independent ones run side by side.

    Only a session can have threads of its own.
    """
    return tf.compat.v1.Session(
        graph=tf.Graph(), config=tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1)
    )


def fused(function: Callable[..., T]) -> Callable[..., T]:
    """Compiled by itself within an interpreted graph: for a formula whose shapes most tables share."""
    return _compiled_once(function) if _is_interpreted.get() else function


_compiled_once = cache(jit)


def grad(function: Callable[[Any], Any], at: Any) -> tuple[Any, Any]:
    """`function(at)`, and the gradient of its sum."""
    with tf.GradientTape() as tape:
        tape.watch(at)
        value = function(at)
    return value, tape.gradient(value, at, unconnected_gradients="zero")


def split(rows: Any, sizes: Sequence[Any]) -> list[Any]:
    """Each row into parts of these sizes, which may be tensors."""
    return tf.split(rows, list(sizes), axis=1)


def take(values: Any, places: Any, axis: int = 0) -> Any:
    """Without the operations that `keras.ops.take` spends on negative places."""
    return tf.gather(values, places, axis=axis)


def while_loop(condition: Callable[[T], Any], body: Callable[[T], T], carry: T) -> T:
    return tf.while_loop(condition, lambda carry: [body(carry)], [carry])[0]


def cond(predicate: Any, then: Callable[[T], T], operand: T) -> T:
    return tf.cond(predicate, lambda: then(operand), lambda: operand)


def cholesky_solve(matrices: Any, vectors: Any) -> Any:
    """NaN where a matrix is not positive definite."""
    return tf.linalg.cholesky_solve(tf.linalg.cholesky(matrices), vectors[..., None])[..., 0]
