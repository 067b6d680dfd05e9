import os
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

from . import kept_programs

T = TypeVar("T")

OutOfMemory: type[Exception] = tf.errors.ResourceExhaustedError

# Otherwise a session takes the threads of whatever ran first.
os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "1"

_is_interpreted = ContextVar("is_interpreted", default=False)


def has_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))


def has_spare_core() -> bool:
    """Whether a second program may run beside the first."""
    return not has_gpu() and tf.config.threading.get_intra_op_parallelism_threads() != 1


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
    traced = tf.function(function, jit_compile=True, autograph=False)
    programs: dict[str, tuple[Callable[..., list[Any]], T]] = {}

    def program(arguments: Any, specs: list[tf.TensorSpec]) -> tuple[Callable[..., list[Any]], T]:
        kept_programs.prune()
        graph = tf.Graph()
        inputs, outputs = _trace(graph, traced, arguments, specs)
        definition = kept_programs.named_by_content(graph.as_graph_def())
        input_names, output_names = (
            [each.name for each in tf.nest.flatten(end)] for end in (inputs, outputs)
        )

        def imported(*leaves: Any) -> list[Any]:
            return tf.import_graph_def(definition, dict(zip(input_names, leaves, strict=True)), output_names)

        structure = tf.nest.map_structure(lambda _: None, outputs)
        return tf.compat.v1.wrap_function(imported, specs), structure

    def call(*arguments: Any) -> T:
        leaves = [tf.convert_to_tensor(each) for each in tf.nest.flatten(arguments)]
        specs = [tf.TensorSpec(each.shape, each.dtype) for each in leaves]
        if (key := _signature(arguments, specs)) not in programs:
            programs[key] = program(arguments, specs)
        compiled, structure = programs[key]
        return tf.nest.pack_sequence_as(structure, kept_programs.despite_the_disk(lambda: compiled(*leaves)))

    return call


def interpret(
    function: Callable[..., T], shapes: Callable[..., Sequence[tuple[int | None, ...]]]
) -> Callable[..., T]:
    """Runs as a graph, without XLA. `shapes` gives that of each argument, with None for any length."""
    session = _session()
    traces: dict[str, tuple[list[Any], T]] = {}

    def trace(arguments: Any, specs: list[tf.TensorSpec]) -> tuple[list[Any], T]:
        kept_programs.prune()
        _is_interpreted.set(True)
        return _trace(session.graph, function, arguments, specs)

    def call(*arguments: Any) -> T:
        leaves = [np.asarray(memoryview(each)) for each in tf.nest.flatten(arguments)]
        specs = [*map(tf.TensorSpec, shapes(*arguments), (each.dtype for each in leaves))]
        if (key := _signature(arguments, specs)) not in traces:
            traces[key] = copy_context().run(trace, arguments, specs)
        inputs, outputs = traces[key]
        feed = dict(zip(inputs, leaves, strict=True))
        return kept_programs.despite_the_disk(lambda: session.run(outputs, feed))

    return call


def _signature(arguments: Any, specs: list[tf.TensorSpec]) -> str:
    return repr(tf.nest.pack_sequence_as(arguments, specs))


def _trace(
    graph: tf.Graph, function: Callable[..., T], arguments: Any, specs: list[tf.TensorSpec]
) -> tuple[list[Any], T]:
    """Adds the function to the graph, and gives its inputs and outputs there."""
    with graph.as_default():
        inputs = [tf.compat.v1.placeholder(spec.dtype, spec.shape) for spec in specs]
        return inputs, function(*tf.nest.pack_sequence_as(arguments, inputs))


@cache
def _session() -> tf.compat.v1.Session:
    """Its operations are too small to share out: each takes one core, and independent ones run side by side.

    Only a session can have threads of its own.
    """
    side_by_side = tf.config.threading.get_intra_op_parallelism_threads()
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=1, inter_op_parallelism_threads=side_by_side
    )
    return tf.compat.v1.Session(graph=tf.Graph(), config=config)


def fused(function: Callable[..., T]) -> Callable[..., T]:
    """Compiled by itself within an interpreted graph: for a formula whose shapes most tables share."""
    return _compiled_once(function) if _is_interpreted.get() else function


@cache
def _compiled_once(function: Callable[..., T]) -> Callable[..., T]:
    return tf.function(function, jit_compile=True, autograph=False)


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
